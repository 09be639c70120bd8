"""A glTF file's JSON, and the bytes that it points to."""

import base64
import struct
import warnings
from pathlib import Path
from urllib.parse import unquote, unquote_to_bytes

import msgspec
import numpy as np

from pellucid.errors import Notice, SceneError
from pellucid.formats.libraries import decoding, error_context
from pellucid.formats.read.files import SideFiles, as_text, read_file
from pellucid.formats.read.gltf.compression import decode_meshopt
from pellucid.formats.read.gltf.material_schema import MaterialExtensions
from pellucid.formats.read.gltf.schema import ByteRange, Gltf, Header, pick
from pellucid.formats.read.limits import MemoryBudget

SUPPORTED_EXTENSIONS = {
    *(each.encode_name for each in msgspec.structs.fields(MaterialExtensions)),
    "EXT_mesh_gpu_instancing",
    "EXT_meshopt_compression",
    "EXT_texture_avif",
    "EXT_texture_webp",
    "KHR_draco_mesh_compression",
    "KHR_lights_punctual",
    "KHR_materials_variants",
    "KHR_mesh_quantization",
    "KHR_meshopt_compression",
    "KHR_node_visibility",
    "KHR_texture_basisu",
    "KHR_texture_transform",
    "KHR_xmp",  # These two hold metadata, which no picture depends on.
    "KHR_xmp_json_ld",
}
GLB_HEADER = struct.Struct("<4sII")
CHUNK_HEADER = struct.Struct("<I4s")


class Document:
    """A parsed `.gltf` or `.glb` file. Buffers are read, and decompressed, when first asked for."""

    def __init__(self, path: Path, root: Path | None) -> None:
        data = memoryview(read_file(path))
        json, self._binary_chunk = _split_glb(data) if data[:4] == b"glTF" else (data, None)
        self.gltf = _parse(as_text(json))
        self.budget = MemoryBudget()
        self.arrays: dict[object, np.ndarray] = {}  # Accessors that were read, since many are shared.
        self._side_files = SideFiles(path, root)
        self._buffers: dict[int, memoryview] = {}
        self._views: dict[int, memoryview] = {}

    def view(self, index: int) -> memoryview:
        """The bytes of a buffer view."""
        if index not in self._views:
            view = pick(self.gltf.buffer_views, index, "buffer view")
            meshopt = view.extensions.meshopt or view.extensions.older_meshopt
            with error_context(f"buffer view {index}"):
                data = self._bytes_in(meshopt or view)
                self._views[index] = decode_meshopt(data, meshopt, self.budget) if meshopt else data
        return self._views[index]

    def read_uri(self, uri: str) -> bytes:
        """The contents of a data URI or a side file."""
        if uri[:5].lower() == "data:":
            media_type, _, payload = uri.partition(",")
            with decoding("the data URI"):
                data = unquote_to_bytes(payload)
                return base64.b64decode(data + b"==") if media_type.endswith(";base64") else data
        # Exporters that do not escape names leave a file called "50%25.png" spelt just so.
        name = unquote(uri)
        data = self._side_files.read(uri if name != uri and self._side_files.has(uri) else name)
        self.budget.spend(repr(name), len(data))
        return data

    def _bytes_in(self, where: ByteRange) -> memoryview:
        data, end = self._buffer(where.buffer), where.byte_offset + where.byte_length
        if end > len(data):
            raise SceneError(f"it ends at byte {end:,}, but buffer {where.buffer} has only {len(data):,}")
        return data[where.byte_offset : end]

    def _buffer(self, index: int) -> memoryview:
        if index not in self._buffers:
            uri = pick(self.gltf.buffers, index, "buffer").uri
            if uri:
                self._buffers[index] = memoryview(self.read_uri(uri))
            elif index == 0 and self._binary_chunk is not None:
                self._buffers[index] = self._binary_chunk
            else:
                raise SceneError(f"buffer {index} has no data")
        return self._buffers[index]


def _split_glb(data: memoryview) -> tuple[memoryview, memoryview | None]:
    if len(data) < GLB_HEADER.size:
        raise SceneError("the file is truncated inside its header")
    _, version, length = GLB_HEADER.unpack_from(data)
    if version != 2:
        raise SceneError(f"it is GLB version {version}, and only version 2 can be read")
    if length > len(data):
        raise SceneError(f"the file is truncated: it has {len(data):,} of its {length:,} bytes")
    chunks: list[tuple[bytes, memoryview]] = []
    start = GLB_HEADER.size
    while len(chunks) < 2 and start + CHUNK_HEADER.size <= length:
        size, kind = CHUNK_HEADER.unpack_from(data, start)
        start += CHUNK_HEADER.size + size
        if start > len(data):
            raise SceneError(f"the file is truncated: chunk {len(chunks)} runs past its end")
        chunks.append((kind, data[start - size : start]))
    by_kind = dict(chunks)
    if b"JSON" not in by_kind:
        raise SceneError("it has no JSON chunk")
    return by_kind[b"JSON"], by_kind.get(b"BIN\0")


def _parse(text: str) -> Gltf:
    try:
        _check_header(msgspec.json.decode(text, type=Header))
        return msgspec.json.decode(text, type=Gltf, strict=False)  # Not strict, since 1.0 is a valid index.
    except (msgspec.DecodeError, RecursionError) as error:
        raise SceneError(f"it is not valid glTF: {error}") from None


def _check_header(header: Header) -> None:
    if str(header.asset.version).split(".")[0] != "2":
        raise SceneError(f"it is glTF version {header.asset.version!r}, and only version 2 can be read")
    if required := sorted(set(header.extensions_required) - SUPPORTED_EXTENSIONS):
        raise SceneError(f"it requires the unsupported extension {', '.join(map(repr, required))}")
    for name in sorted(set(header.extensions_used) - SUPPORTED_EXTENSIONS):
        warnings.warn(f"the optional extension {name!r} is not supported, and was ignored", Notice, stacklevel=2)

"""Mitsuba 3 as a contender. It reads no glTF, so it is handed the meshes of a loaded scene."""

import os
from ctypes.util import find_library
from time import perf_counter
from typing import Any

import mitsuba_oidn as oidn
import numpy as np

import pellucid
from benchmarks.method import Image, Job
from pellucid.rendering.view import choose_camera

# Dr.Jit reads this as it is imported. Older versions of LLVM crash it.
if llvm := find_library("LLVM-19"):
    os.environ.setdefault("DRJIT_LIBLLVM_PATH", llvm)

import drjit as dr
import mitsuba as mi

PATH_TRACER = {"type": "path", "max_depth": 64, "rr_depth": 16}
GUIDED = {"type": "aov", "aovs": "albedo:albedo,normal:sh_normal", "color": PATH_TRACER}


class Mitsuba:
    """Its path tracer, with the sampler and depths that suit glass best."""

    def __init__(self, job: Job) -> None:
        mi.set_variant("cuda_ad_rgb" if job.device == "cuda" else "llvm_ad_rgb")
        dr.set_thread_count(job.threads)
        dr.set_flag(dr.JitFlag.KernelHistory, True)
        self._denoiser = None  # It then runs on the GPU that has the picture.
        if job.device == "cpu":
            self._denoiser = oidn.Device(oidn.DeviceType.CPU)
            self._denoiser.num_threads = job.threads
        self._scene = mi.load_dict(_describe(pellucid.load(job.scene), job))
        self._integrators = {False: mi.load_dict(PATH_TRACER), True: mi.load_dict(GUIDED)}

    def render(self, samples: int, denoise: bool, seed: int) -> tuple[Image, float]:
        dr.kernel_history_clear()
        start = perf_counter()
        tensor = mi.render(self._scene, integrator=self._integrators[denoise], spp=samples, seed=seed)
        if denoise:
            color, albedo, normal = tensor[..., :3], tensor[..., -6:-3], tensor[..., -3:]
            tensor = oidn.denoise(color, albedo, normal, hdr=True, device=self._denoiser)
        image = np.array(tensor)
        seconds = perf_counter() - start
        # Each sample count has a kernel of its own, and long renders are not repeated.
        return image, seconds - sum(kernel.get("backend_time", 0) for kernel in dr.kernel_history()) / 1000

    def converged(self, samples: int) -> Image:
        return self.render(samples, False, seed=0)[0]

    def close(self) -> None:
        del self._scene
        dr.flush_malloc_cache()


def _describe(scene: pellucid.Scene, job: Job) -> dict[str, Any]:
    if scene.lights:
        raise pellucid.SceneError("punctual lights are not handed to Mitsuba: light the scene with emitters")
    camera = choose_camera(scene, pellucid.Settings(size=job.size))
    sensor = {
        "type": "perspective",
        "fov": camera.fov,
        "fov_axis": "y",
        "near_clip": max(camera.near, 1e-4),
        "to_world": mi.ScalarTransform4f(camera.transform @ np.diag([-1, 1, -1, 1])),  # Mitsuba looks down +Z.
        "sampler": {"type": "multijitter"},
        "film": {"type": "hdrfilm", "width": job.size[0], "height": job.size[1], "rfilter": {"type": "box"}},
    }
    parts = [(each, slot) for each in scene.objects for slot in np.unique(_slots(each.mesh))]
    meshes = {f"mesh{index}": _mesh(*part) for index, part in enumerate(parts)}
    sky = {"sky": {"type": "constant", "radiance": _rgb(job.env)}} if any(job.env) else {}
    return {"type": "scene", "sensor": sensor, **sky, **meshes}


def _slots(mesh: pellucid.Mesh) -> np.ndarray:
    return np.zeros(len(mesh.triangles), int) if mesh.slots is None else mesh.slots


def _mesh(placed: pellucid.Object, slot: int) -> Any:
    source, material, linear = placed.mesh, placed.materials[slot], placed.transform[:3, :3]
    triangles = source.triangles[_slots(source) == slot, :: 1 if np.linalg.det(linear) > 0 else -1]
    properties = mi.Properties()
    properties["bsdf"] = mi.load_dict(_bsdf(material))
    if any(material.emission):
        properties["emitter"] = mi.load_dict({"type": "area", "radiance": _rgb(material.emission)})
    smooth = source.normals is not None
    mesh = mi.Mesh(placed.name, len(source.positions), len(triangles), properties, has_vertex_normals=smooth)
    buffers = mi.traverse(mesh)
    buffers["vertex_positions"] = np.float32(source.positions @ linear.T + placed.transform[:3, 3]).ravel()
    buffers["faces"] = np.uint32(triangles).ravel()
    buffers.update()
    if smooth:  # Only now, because new positions make Mitsuba work out normals of its own.
        normals = source.normals @ np.linalg.inv(linear)
        buffers["vertex_normals"] = np.float32(normals / np.linalg.norm(normals, axis=1, keepdims=True)).ravel()
        buffers.update()
    return mesh


def _bsdf(material: pellucid.Material) -> dict[str, Any]:
    """Exact for clear smooth glass, white mirrors, matte surfaces and emitters. The rest is the nearest match."""
    color = _rgb(material.base_color)
    if material.transmission == 1 and material.metallic == 0 and material.roughness == 0:
        tint = _rgb(np.power(material.base_color, 0.5 if material.solid else 1))
        kind = "dielectric" if material.solid else "thindielectric"
        return {"type": kind, "int_ior": material.ior, "ext_ior": 1.0, "specular_transmittance": tint}
    lambertian = material.specular == material.metallic == material.transmission == 0
    # A black mirror spares Mitsuba the shadow rays that a black matte surface would cast for nothing.
    if (material.metallic == 1 and material.roughness == 0) or (lambertian and not any(material.base_color)):
        return {"type": "twosided", "bsdf": {"type": "conductor", "specular_reflectance": color}}
    if lambertian:
        return {"type": "twosided", "bsdf": {"type": "diffuse", "reflectance": color}}
    principled = {
        "type": "principled",
        "base_color": color,
        "metallic": material.metallic,
        "roughness": material.roughness,
        "eta": material.ior,
    }
    if material.transmission:
        return principled | {"spec_trans": material.transmission}
    return {"type": "twosided", "bsdf": principled}


def _rgb(value: Any) -> dict[str, Any]:
    return {"type": "rgb", "value": [float(each) for each in value]}

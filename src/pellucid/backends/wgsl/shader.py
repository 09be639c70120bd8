"""A whole compute shader, from the text of the LLVM function `entry(job, counter, chunk, first, end)`."""

from pellucid.backends.wgsl.arithmetic import compute
from pellucid.backends.wgsl.flow import drop_unreachable
from pellucid.backends.wgsl.memory import MemoryWriter
from pellucid.backends.wgsl.parse import Instruction, parse_function
from pellucid.backends.wgsl.prelude import prelude_for
from pellucid.backends.wgsl.spaces import ON_CHIP, find_spaces
from pellucid.backends.wgsl.structure import Structurer
from pellucid.backends.wgsl.values import Code
from pellucid.dsl import intrinsics

ARGUMENTS = ("counter", "chunk", "first", "end")  # The words that come before the job in the uniform buffer.

_SHADER = """{enable}struct Launch {{ {arguments}, job: array<vec4<u32>, {job_quads}> }}
@group(0) @binding(0) var<uniform> launch: Launch;
@group(0) @binding(1) var<storage, read_write> words: array<u32>;
@group(0) @binding(2) var<storage, read_write> quads: array<vec4<u32>>;
@group(0) @binding(3) var<storage, read_write> atomics: array<atomic<u32>>;
var<private> place: vec3<u32>;
var<workgroup> claimed: u32;
{shared}
{prelude}
fn run_kernel() {{
{body}
}}
@compute @workgroup_size({block})
fn main(@builtin(global_invocation_id) id: vec3<u32>, @builtin(num_workgroups) blocks: vec3<u32>) {{
place = vec3(id.x, blocks.x * {block}u, id.x % {block}u);
{call}
}}
"""
# WebGPU does not tell how many threads run at once, so some start when the work is done. They leave before they clear
# their local arrays, as WGSL has them do.
_IF_WORK_IS_LEFT = """if place.z == 0u { claimed = atomicLoad(&atomics[launch.counter >> 2u]); }
if workgroupUniformLoad(&claimed) < launch.end { run_kernel(); }"""


def to_wgsl(function: str, job_size: int, workgroup: int) -> str:
    """The shader for a function whose job has so many bytes, with so many threads in a workgroup."""
    blocks, code = parse_function(function), Code()
    drop_unreachable(blocks)
    used = {text for block in blocks.values() for each in block for _, text in each.operands}
    spaces = find_spaces(blocks)
    memory = MemoryWriter(code, spaces, used)
    code.values = {"%job": ["0u"]} | {f"%{name}": [f"launch.{name}"] for name in ARGUMENTS}
    for name, size in spaces.sizes.items():
        code.line(f"var {name}: array<u32, {size // 4}>;")

    def write(each: Instruction) -> None:
        code.values[each.name] = memory.write(each) if memory.handles(each) else compute(code, each)

    Structurer(blocks, code, write).write()
    body = "\n".join(filter(None, code.lines))
    prelude, shared = (
        prelude_for(body),
        f"var<workgroup> {ON_CHIP}: array<vec2<u32>, {intrinsics.ON_CHIP * workgroup}>;",
    )
    return _SHADER.format(
        enable="enable f16;\n" * ("f16" in prelude),
        arguments=", ".join(f"{name}: u32" for name in ARGUMENTS),
        job_quads=max(job_size // 16, 1),
        shared=shared * (ON_CHIP in spaces.of.values()),
        prelude=prelude,
        body=body,
        block=workgroup,
        call=_IF_WORK_IS_LEFT if "%counter" in used else "run_kernel();",
    )

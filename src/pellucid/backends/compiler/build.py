"""From a kernel function to LLVM bitcode, and from there to machine code, PTX or WGSL."""

from functools import cache
from typing import Any, get_type_hints

import llvmlite.binding as llvm
from llvmlite import ir

from pellucid.backends.target import Target
from pellucid.backends.wgsl import shader
from pellucid.dsl.intrinsics import ON_CHIP
from pellucid.dsl.language import RECORD_ALIGNMENT, Kernel, Work
from pellucid.kernel.features import INSTANCES, LIT

ENTRY = "entry"
# For each thread. Fewer raise occupancy, which hides memory latency, until shading spills too many.
GPU_REGISTERS, GPU_REGISTERS_IF_INSTANCED, GPU_REGISTERS_IF_LIT = 96, 128, 168
# Threads. Small blocks waste the fewest registers, but with LIT all that fit on a multiprocessor shade together.
GPU_BLOCK, GPU_BLOCK_IF_LIT = 64, 384


@cache
def _unit(target: Target) -> Any:
    from pellucid.backends.compiler.pipeline import Unit  # Numba is slow to import, and cached kernels need none of it.

    return Unit(target)


def gpu_block(features: int) -> int:
    """How many threads a block of this variant has."""
    return GPU_BLOCK_IF_LIT if features & LIT else GPU_BLOCK


def translate(kernel: Kernel, target: Target) -> bytes:
    """Bitcode that serves every variant of a kernel, with the function `body(job, work)`."""
    from pellucid.backends.compiler.types import BYTE_POINTER, Reference

    unit = _unit(target)
    recipe = unit.operation(kernel).recipe(Reference(_job_type(kernel), True), Reference(Work, False))
    signature = ir.FunctionType(ir.VoidType(), [BYTE_POINTER] * 2)
    body = ir.Function(unit.module, signature, unit.module.get_unique_name("body"))
    body.attributes.add("alwaysinline")
    builder = ir.IRBuilder(body.append_basic_block())
    recipe.emit(builder, *body.args)
    builder.ret_void()

    module = llvm.parse_assembly(str(unit.module), llvm.create_context())
    module.get_function(body.name).name = "kernel_body"
    _keep_only(module, "kernel_body")
    passes = llvm.create_new_module_pass_manager()
    passes.add_global_dead_code_eliminate_pass()
    passes.add_sroa_pass()
    passes.add_simplify_cfg_pass()
    passes.run(module, llvm.create_pass_builder(machine(target), llvm.create_pipeline_tuning_options(0)))
    return module.as_bitcode()


def specialise(bitcode: bytes, kernel: Kernel, target: Target, features: int) -> bytes:
    """An object file, PTX or WGSL for one variant, with the function `entry(job, counter, chunk, first, end)`."""
    context = llvm.create_context()
    module = llvm.parse_assembly(_entry(kernel, target, features), context)
    module.link_in(llvm.parse_bitcode(bitcode, context))
    _keep_only(module, ENTRY)
    generator = machine(target)
    module.triple, module.data_layout = target.triple, str(generator.target_data)
    options = llvm.create_pipeline_tuning_options(2)
    options.loop_vectorization = options.slp_vectorization = options.loop_interleaving = False
    builder = llvm.create_pass_builder(generator, options)
    # Inlining everything first lets the optimiser see each line once, with the features known.
    flatten = llvm.create_new_module_pass_manager()
    flatten.add_ipsccp_pass()
    flatten.add_simplify_cfg_pass()
    flatten.add_global_dead_code_eliminate_pass()
    flatten.add_always_inliner_pass()
    flatten.run(module, builder)
    builder = llvm.create_pass_builder(generator, options)
    builder.getModulePassManager().run(module, builder)
    if target.is_wgsl:
        loops = llvm.create_new_module_pass_manager()
        loops.add_loop_simplify_pass()
        loops.add_lcssa_pass()
        loops.run(module, llvm.create_pass_builder(generator, options))
        function, job_size = str(module.get_function(ENTRY)), _job_type(kernel).dtype.itemsize
        return shader.to_wgsl(function, job_size, target.workgroup(features)).encode()
    return generator.emit_assembly(module).encode() if target.is_gpu else generator.emit_object(module)


def machine(target: Target) -> llvm.TargetMachine:
    """LLVM's code generator for a target."""
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    family = llvm.Target.from_triple(target.triple)
    if target.is_gpu:
        return family.create_target_machine(target.processor, target.features, opt=3, codemodel="default")
    relocation = "static" if family.name.startswith("x86") else "default"  # What LLVM's JIT loader handles.
    return family.create_target_machine(target.processor, target.features, opt=3, reloc=relocation, jit=True)


def _job_type(kernel: Kernel) -> Any:
    return next(iter(get_type_hints(kernel).values()))


def _keep_only(module: llvm.ModuleRef, exported: str) -> None:
    for each in *module.functions, *module.global_variables:
        if each.name != exported and not each.is_declaration:
            each.linkage = "internal"


def _entry(kernel: Kernel, target: Target, features: int) -> str:
    if target.is_wgsl:
        job, convention, shared = "noalias", "", f"@block = constant i32 {target.workgroup(features)}"
        attributes = 'convergent "no-jump-tables"="true" "no-builtins"'
    elif target.is_gpu:
        # The job travels by value, so that the GPU reads it from its constant cache.
        job = f"byval([{_job_type(kernel).dtype.itemsize} x i8]) align {RECORD_ALIGNMENT}"
        convention, block = "ptx_kernel", gpu_block(features)
        shared = f"@block = constant i32 {block}\n@on_chip = addrspace(3) global [{ON_CHIP * block} x i64] undef"
        registers = GPU_REGISTERS_IF_INSTANCED if features & INSTANCES else GPU_REGISTERS
        registers = GPU_REGISTERS_IF_LIT if features & LIT else registers
        attributes = f'"denormal-fp-math-f32"="preserve-sign" "nvvm.maxnreg"="{registers}"'
    else:
        job, convention, shared = "noalias", "", ""
        attributes = '"min-legal-vector-width"="512"'
    work = ["ptr %counter", "i32 %chunk", "i32 %end", "i32 %first", "i32 %first"]
    stores = "\n".join(
        f"%at{offset} = getelementptr i8, ptr %work, i32 {offset}\nstore {value}, ptr %at{offset}"
        for value, (_, offset) in zip(work, Work.fields.values(), strict=True)
    )
    parameters = f"ptr {job} %job, ptr %counter, i32 %chunk, i32 %first, i32 %end"
    return f"""
        @features = constant i32 {features}
        {shared}
        declare void @kernel_body(ptr, ptr)
        define {convention} void @{ENTRY}({parameters}) nounwind {attributes} {{
        start:
            %work = alloca [{Work.dtype.itemsize} x i8], align {RECORD_ALIGNMENT}
            {stores}
            call void @kernel_body(ptr %job, ptr %work)
            ret void
        }}"""

"""Runs MLIR text on NumPy values. Of ours it uses the parser, the float16 helpers and softmax."""

import ctypes

import llvmlite.binding as llvm
import numpy as np

import dialects  # noqa: F401
import ir
from ir.symbols import symbols_of
from ir.types import ComplexType, FloatType, MemRefType
from pydsl.dispatch.linker import part_ir
from support.upstream import UPSTREAM_LOWERING, mlir_opt, runner_library, upstream


def _dtype(type, unsigned):
    if isinstance(type, ComplexType):
        return np.dtype(f"c{type.element.width // 4}")
    if isinstance(type, FloatType):
        return np.dtype(f"f{type.width // 8}")
    return np.dtype(bool if type.width == 1 else f"{'u' if unsigned else 'i'}{type.width // 8}")


def _descriptor(rank):
    """A memref as upstream's C interface lays it out."""
    words = [(name, "i8") for name in ("allocated", "aligned", "offset")]
    return np.dtype([*words, ("sizes", "i8", (rank,)), ("strides", "i8", (rank,))], align=True)


def _describe(array):
    strides = [stride // array.itemsize for stride in array.strides]
    fields = (array.ctypes.data, array.ctypes.data, 0, array.shape, strides)
    return np.array(fields, _descriptor(array.ndim))


def _copy_out(descriptor, dtype):
    address = int(descriptor["aligned"]) + int(descriptor["offset"]) * dtype.itemsize
    if 0 in descriptor["sizes"]:
        return np.empty(descriptor["sizes"], dtype)
    first = np.frombuffer((ctypes.c_char * dtype.itemsize).from_address(address), dtype)
    strides = descriptor["strides"] * dtype.itemsize
    return np.lib.stride_tricks.as_strided(first, descriptor["sizes"], strides).copy()


def call_upstream(text, name, *args):
    """The results of a function, as a list. A failed assertion aborts the process."""
    if "linalg.softmax" in text:  # No pass of mlir-opt lowers it.
        ir.run_passes(module := ir.parse(text), "linalg-decompose")
        text = ir.to_text(module)
    text = mlir_opt(text, UPSTREAM_LOWERING[0], "--llvm-request-c-wrappers")
    function = symbols_of(ir.parse(text))[name]
    signature = function.function_type
    lowered = upstream("mlir-translate", mlir_opt(text, *UPSTREAM_LOWERING), "--mlir-to-llvmir")
    if "@memrefCopy" in lowered:
        llvm.load_library_permanently(runner_library())
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_default_triple()
    machine = target.create_target_machine(features=llvm.get_host_cpu_features().flatten())
    module = llvm.parse_assembly(lowered)
    if "half" in lowered:
        # LLVM may call helpers for float16 that the process lacks, and MCJIT then calls null.
        module.link_in(llvm.parse_assembly(part_ir("half", target.triple)))
    engine = llvm.create_mcjit_compiler(module, machine)
    engine.finalize_object()

    marks = function.res_attrs or [{}] * len(signature.results)
    elements = [
        _dtype(type.element if isinstance(type, MemRefType) else type, "pydsl.unsigned" in mark)
        for type, mark in zip(signature.results, marks, strict=True)
    ]
    slots = [
        _descriptor(type.rank) if isinstance(type, MemRefType) else element
        for type, element in zip(signature.results, elements, strict=True)
    ]
    results = np.zeros((), np.dtype([(f"r{i}", slot) for i, slot in enumerate(slots)], align=True))
    passed = [
        _describe(value).ctypes.data_as(ctypes.c_void_p)
        if isinstance(type, MemRefType)
        else np.ctypeslib.as_ctypes_type(_dtype(type, False))(value)
        for type, value in zip(signature.inputs, args, strict=True)
    ]
    address = engine.get_function_address(f"_mlir_ciface_{name}")
    if len(slots) == 1 and slots[0].kind in "biuf":
        returned = ctypes.CFUNCTYPE(np.ctypeslib.as_ctypes_type(slots[0]))(address)(*passed)
        return [slots[0].type(returned)]
    ctypes.CFUNCTYPE(None)(address)(
        *[results.ctypes.data_as(ctypes.c_void_p)][: len(slots)], *passed
    )
    return [
        _copy_out(results[f"r{i}"], element) if slot.names else results[f"r{i}"][()]
        for i, (slot, element) in enumerate(zip(slots, elements, strict=True))
    ]

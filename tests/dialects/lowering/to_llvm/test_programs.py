"""Programs print the same through our lowering and translation as through upstream's."""

import ctypes
import re
from pathlib import Path

import llvmlite.binding
import pytest

import dialects  # noqa: F401
import ir
from dialects.llvm.export import to_llvm_ir
from support.upstream import UPSTREAM_LOWERING, mlir_opt, run_upstream, runner_library

PROGRAMS = sorted((Path(__file__).parent / "programs").glob("*.mlir"))
ON_BUFFERS = [flag for flag in UPSTREAM_LOWERING if "bufferize" not in flag]


def run_llvm_ir(text):
    llvmlite.binding.initialize_native_target()
    llvmlite.binding.initialize_native_asmprinter()
    llvmlite.binding.parse_assembly(text).verify()
    support = ctypes.CDLL(runner_library())
    builder = llvmlite.binding.JITLibraryBuilder().add_ir(text).add_current_process()
    for name in re.findall(r"declare void @(print\w+)", text):
        builder.import_symbol(name, ctypes.cast(getattr(support, name), ctypes.c_void_p).value)
    engine = llvmlite.binding.create_lljit_compiler()
    library = builder.export_symbol("main").link(engine, "program")
    ctypes.CFUNCTYPE(None)(library["main"])()
    ctypes.CDLL(None).fflush(None)


@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.stem)
def test_program(path, capfd):
    source = path.read_text(encoding="utf-8")
    expected = run_upstream(mlir_opt(source, "--expand-realloc", "--memref-expand", *ON_BUFFERS))
    module = ir.parse(source)
    ir.run_passes(module, "convert-scf-to-cf,convert-to-llvm")
    assert run_upstream(str(module)) == expected
    run_llvm_ir(to_llvm_ir(module))
    assert capfd.readouterr().out == expected

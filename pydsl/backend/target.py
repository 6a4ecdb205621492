"""From LLVM IR to machine code, through llvmlite, which is imported only when that is needed."""

from __future__ import annotations

import contextlib
import functools
import os
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from pydsl import system
from pydsl.system import targets

Effort = Literal["full", "tidy"]
"""`full` optimises and vectorises loops. `tidy` suits code that is already as it should run."""

_setting_options = threading.Lock()


class Code(NamedTuple):
    """An object file, and the family of each routine that it calls."""

    image: bytes
    routines: dict[str, str]
    warnings: Sequence[tuple[str, int, str]] = ()
    """What to tell the user when it is loaded: a file, a line and a message."""


@functools.cache
def is_profiling() -> bool:
    """Whether code is to have line tables, and be made known to `perf` and to debuggers."""
    return os.environ.get("PYDSL_PROFILE") == "1"


@functools.cache
def llvm() -> Any:
    import llvmlite.binding

    llvmlite.binding.initialize_native_target()
    llvmlite.binding.initialize_native_asmprinter()
    return llvmlite.binding


@dataclass(frozen=True)
class CpuTarget:
    """A kind of processor, in LLVM's terms."""

    triple: str
    cpu: str = ""
    features: str = ""
    level: int = 2
    """How hard the code generator works. At 0 it takes a sixth of the time."""

    @property
    def has_fma(self) -> bool:
        """Whether a multiplication and an addition with one rounding is an instruction."""
        return self.triple.startswith(("aarch64", "arm64")) or "+fma" in self.features.split(",")

    @property
    def isa(self) -> str:
        """The widest vector instructions that the processor has, as the passes name them."""
        features = set(self.features.split(","))
        if self.triple.startswith(("aarch64", "arm64")):
            return "neon"
        if features >= {"+avx512f", "+avx512bw", "+avx512dq", "+avx512vl"}:
            return "avx512"
        if "+avx2" in features:
            return "avx2"
        return "sse" if self.triple.startswith("x86_64") else "scalar"

    @functools.cached_property
    def machine(self) -> Any:
        return (
            llvm()
            .Target.from_triple(self.triple)
            .create_target_machine(
                self.cpu, self.features, self.level, **targets.code_model(self.triple)
            )
        )

    def optimize(self, text: str, effort: Effort = "full") -> Any:
        """The llvmlite module for some LLVM IR, ready for code generation."""
        binding = llvm()
        module = self._parse(text)
        module.triple = self.triple
        module.data_layout = str(self.machine.target_data)
        module.verify()
        tuning = binding.create_pipeline_tuning_options(speed_level=2)
        tuning.loop_vectorization = tuning.loop_interleaving = tuning.slp_vectorization = True
        builder = binding.create_pass_builder(self.machine, tuning)
        if effort == "full":
            passes = builder.getModulePassManager()
        else:
            passes = binding.create_new_module_pass_manager()
            passes.add_always_inliner_pass()
            passes.add_sroa_pass()
            passes.add_simplify_cfg_pass()
            # With its test at the top, a loop that carries many values copies them all each time.
            passes.add_loop_rotate_pass()
        # A test of overlap for a whole nest fails whenever it works on two rows of one matrix.
        with _without("hoist-runtime-checks"):
            run_once(passes, module, builder)
        return module

    def _parse(self, text: str) -> Any:
        """The module, with shims for the C functions that the target's system lacks."""
        context = llvm().create_context()
        module = llvm().parse_assembly(text, context)
        names, shims = targets.shims(self.triple)
        lacking = (
            [f for f in module.functions if f.is_declaration and f.name in names] if names else []
        )
        for function in lacking:
            function.name = targets.SHIM_PREFIX + function.name
        if renamed := [function.name for function in lacking]:
            module.link_in(llvm().parse_assembly(shims, context))
            for name in renamed:
                module.get_function(name).linkage = "internal"
        return module

    def object_code(self, text: str, effort: Effort = "full") -> bytes:
        return self.emit_object(self.optimize(text, effort))

    def emit_object(self, module: Any) -> bytes:
        with self._keeping_selects():
            return bytes(self.machine.emit_object(module))

    def assembly(self, text: str, effort: Effort = "full") -> str:
        module = self.optimize(text, effort)
        with self._keeping_selects():
            return str(self.machine.emit_assembly(module))

    def _keeping_selects(self) -> contextlib.AbstractContextManager[None]:
        """On x86, LLVM turns a `min` or `max` that a loop waits for into a branch on the data."""
        is_x86 = self.triple.startswith("x86_64")
        return _without("x86-cmov-converter") if is_x86 else contextlib.nullcontext()


def run_once(passes: Any, module: Any, builder: Any) -> None:
    """Run a pass manager and free it, which llvmlite does not: it inherits an empty `_dispose`."""
    try:
        passes.run(module, builder)
    finally:
        llvm().newpassmanagers.NewPassManager._dispose(passes)
        passes.detach()


@contextlib.contextmanager
def _without(option: str) -> Iterator[None]:
    """LLVM's options are process-wide, so each is put back for others who use llvmlite."""
    with _setting_options:
        llvm().set_option("", f"-{option}=false")
        try:
            yield
        finally:
            llvm().set_option("", f"-{option}=true")


def is_c_function(name: str) -> bool:
    """Whether code in this process can call a C function of that name."""
    return bool(system.c_function(name)) or name in targets.shims(host().triple)[0]


@functools.cache
def host() -> CpuTarget:
    binding = llvm()
    try:
        features = binding.get_host_cpu_features().flatten()
    except RuntimeError:
        features = ""
    triple = targets.for_jit(binding.get_process_triple())
    return CpuTarget(triple, binding.get_host_cpu_name(), features)

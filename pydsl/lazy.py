"""Every module of this package that is loaded by its name, and what makes it load.

The layers contract cannot see these imports, so a test holds them to it instead.
"""

from __future__ import annotations

import importlib
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

NAMES = {
    # A public name loads on first use, so that `pydsl opt` needs no NumPy.
    "api.autotune": "autotune",
    "api.emit": "emit",
    "api.from_source": "from_source",
    "api.jit": "jit",
    "api.kernel": "Kernel compile",
    "api.threads": "set_num_threads",
    "runtime.pool": "get_num_threads",
    "errors": "CompileError PerformanceWarning",
    "language.annotations": "Array Const Tensor",
    "language.extensions": "implements intrinsic",
    "language.interpreted": "interpreted",
    "language.ranges": "affine_range pndindex prange static_range",
    "language.schedule": "Schedule",
    "language.types": "c64 c128 f16 f32 f64 i8 i16 i32 i64 u8 u16 u32 u64",
    "language.vectors": "Vector",
}

PASSES = {
    "pydsl-avoid-scatters": "passes.avoid_scatters",
    "pydsl-bind-foreign": "passes.bind_foreign",
    "pydsl-branch-wraps": "passes.branch_wraps",
    "pydsl-convert-to-llvm": "backend.lowering",
    "pydsl-free-buffers": "passes.free_buffers",
    "pydsl-hoist-checks": "passes.hoist_checks",
    "pydsl-insert-polls": "passes.insert_polls",
    "pydsl-lower-try": "passes.lower_try",
    "pydsl-outline-parallel": "passes.outline_parallel",
    "pydsl-prange-to-parallel": "passes.prange_to_parallel",
    "pydsl-schedule": "passes.schedule",
}

LATE_RULES = (
    *("library.routines", "library.arrays.einsum", "library.foreign.pointers"),
    *("library.routines.rare", "library.delegated.table"),
)
"""These load in turn while a use of NumPy finds no rule. So they add rules, but override none."""

FOREIGN_RULES = {
    ("_ctypes.", "ctypes."): "library.foreign.with_ctypes",
    ("_cffi_backend.", "cffi."): "library.foreign.with_cffi",
    ("numba.",): "library.foreign.with_numba",
    ("numba.typed.",): "library.foreign.numba_typed",
    ("numpy.ufunc",): "library.foreign.ufuncs",
    ("numpy.vectorize",): "library.foreign.vectorize",
    ("pydsl.api.jit.",): "library.foreign.with_jit",
    ("numpy.random.", "random."): "library.random",
}
"""These load when a kernel uses something whose full name, or whose class's, starts so."""

DATATYPES = {("numpy.random.", "random."): "datatypes.random"}
"""These load when an instance is met of a class whose full name starts so."""

FAMILIES = {
    "datatypes.lists": "builtins.list builtins.tuple collections.deque",
    "datatypes.dicts": "builtins.dict collections.defaultdict collections.Counter "
    "collections.OrderedDict pydsl.datatypes.dicts.Buckets",
    "datatypes.bytearrays": "builtins.bytearray",
    "datatypes.sets": "builtins.set builtins.frozenset",
    "datatypes.caches": "functools._lru_cache_wrapper",
}
"""The folder that says how each class lies in a box. It loads when a box of the class is met."""
INSTANCES = "datatypes.objects"
"""That of any other class that is written in Python."""
BOX_RULES = (
    "datatypes.strings.rules",
    "datatypes.hashing",
    "datatypes.lists.rules",
    "library.arrays.lists",
    "datatypes.objects.rules",
    "datatypes.dicts.rules",
    "datatypes.sets.rules",
    "datatypes.bytearrays.rules",
    "datatypes.caches.rules",
    "datatypes.iterators.rules",
    "datatypes.functions.rules",
)
"""These load when a kernel is translated with boxes, because it was refused without."""

RECORDS, RECORD_RULES = "datatypes.records", "library.records"
"""The type and the rules of structured arrays. They load when a structured dtype is met."""

COMMANDS = {name: f"cli.{name}" for name in ("emit", "opt", "run", "build", "explore", "cache")}

MOVED = {
    # Pickles name the modules of the release that wrote them.
    "annotations": "language.annotations",
    "executable": "api.jit",
    "extensions": "language.extensions",
    "generated": "api.from_source",
    "intrinsics": "language.extensions",
    "kernel": "api.kernel",
    "parallel": "language.ranges",
    "pickling": "api.pickling",
    "program": "language.options",
    "ranges": "language.ranges",
    "schedule": "language.schedule",
    "settings": "language.options",
    "specialization": "api.specialization",
    "tuning": "api.autotune",
    "types": "language.types",
    "vectors": "language.vectors",
}
DISSOLVED = "analysis checking classes codegen comparison conventions loading remarks source "
DISSOLVED += "stretch typeof version"
"""Nothing stored comes from these, but cloudpickle imports one whose name a function mentions."""


def load(module: str) -> ModuleType:
    return importlib.import_module(f"{__package__}.{module}")


def family_module(cls: type) -> str | None:
    name = f"{cls.__module__}.{cls.__qualname__}"
    return next((module for module, names in FAMILIES.items() if name in names.split()), None)


def public(name: str) -> object:
    for module, names in NAMES.items():
        if name in names.split():
            try:
                return getattr(load(module), name)
            except AttributeError as error:
                # `from pydsl import name` would take this for a missing name, and drop it.
                raise ImportError(f"{__package__}.{name} failed to load: {error}") from error
    raise AttributeError(f"module '{__package__}' has no attribute '{name}'")


class _FormerModules:
    """Finds and loads a module that has moved, as one that forwards to its successor."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        package, _, last = name.partition(".")
        is_former = package == __package__ and (last in MOVED or last in DISSOLVED.split())
        return ModuleSpec(name, self) if is_former else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        successor = MOVED.get(module.__name__.partition(".")[2])
        members = vars(load(successor)) if successor else {}
        vars(module).update(members | vars(module), __getattr__=public)


sys.meta_path.append(_FormerModules())

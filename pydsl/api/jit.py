"""`pydsl.jit`: any supported MLIR, as functions that take and give NumPy values."""

from __future__ import annotations

import inspect
from collections.abc import Sequence
from typing import Any

import ir
from dialects import func, llvm
from dialects.analysis.aliasing import Aliases
from dialects.analysis.calls import CallGraph
from dialects.py.attributes import DISJOINT, UNSIGNED
from ir import types as mlir
from ir.attributes import UNIT, Attribute
from ir.builtin import Module
from pydsl import driver
from pydsl.api.llvm_functions import python_name, wrap_llvm_functions
from pydsl.backend.engine import Loaded
from pydsl.backend.target import is_c_function
from pydsl.dispatch import linker
from pydsl.dispatch.binding import Binder
from pydsl.dispatch.plans import Callee, Check, PlanTable, PlanWriter, dispatcher
from pydsl.dispatch.vectorcall import Forwarder, with_vectorcall
from pydsl.language import typeof
from pydsl.language.captures import Address
from pydsl.language.kernels import JitFunctionBase
from pydsl.language.types import SCALAR_NAMES, ArrayType, Bundle, Constant, Scalar, Type
from pydsl.pipeline import Pipeline
from pydsl.runtime import pool, runner_library
from pydsl.runtime.abi import ENTRY_SUFFIX, SYMBOL_PREFIX
from pydsl.runtime.locking import compiling, needs_stack
from pydsl.runtime.runner_utils import dtype_name
from pydsl.runtime.sites import Reporter
from pydsl.runtime.steps import Overlap


@needs_stack
def jit(module: Module | str, /, *, threads: int | None = None) -> Executable:
    """Compile a module, or its text. The result's attributes are the module's public functions."""
    if isinstance(module, str):
        with compiling:
            return Executable(ir.parse(module), threads)
    if isinstance(module, Module):
        ir.verify(module)
        return Executable(module.clone(), threads)
    hint = "; for a Python function, use `@pydsl.compile`" if callable(module) else ""
    raise TypeError(f"jit takes an MLIR module or its text, not {type(module).__name__}{hint}")


class Executable:
    """A compiled module. `executable[name]` gives a function whose name is no identifier."""

    def __init__(self, module: Module, threads: int | None = None) -> None:
        threads = None if threads is None else pool.checked_count(threads)
        wrap_llvm_functions(module)
        program = _Program(module, threads)
        self._functions = {python_name(f): JitFunction(program, f) for f in program.functions}

    def __getitem__(self, name: str) -> JitFunction:
        return self._functions[name]

    def __getattr__(self, name: str) -> JitFunction:
        functions: dict[str, JitFunction] = vars(self).get("_functions", {})
        if name not in functions:
            known = ", ".join(functions) or "none"
            raise AttributeError(f"the module has no public function @{name} (it has: {known})")
        return functions[name]

    def __dir__(self) -> list[str]:
        return list(self._functions)

    def __repr__(self) -> str:
        return f"<executable with {', '.join(self._functions) or 'no functions'}>"


class _Program:
    """The code of a module. That for overlapping arguments is compiled only if it is needed."""

    def __init__(self, module: Module, threads: int | None) -> None:
        self.module = module
        self.threads = threads
        self.graph = CallGraph(module)
        defined = self.graph.functions.values()
        self.functions = [f for f in defined if f.sym_visibility != "private"]
        self.aliases = Aliases(module)
        # A second copy of the code would have its own copy of any variable.
        self.has_state = any(
            op.name in ("memref.global", "llvm.mlir.global") and "constant" not in op.properties
            for op in module.children()
        )
        self._loaded: dict[int, Loaded] = {}
        self.load(Overlap.NONE)

    def load(self, overlap: int) -> Loaded:
        overlap = Overlap.ADDRESSES if self.has_state else overlap
        with compiling:
            if overlap not in self._loaded:
                pipeline = Pipeline(threaded=self.threads != 1)
                pipeline = pipeline.unoptimized() if overlap == Overlap.FILE else pipeline
                code = driver.lower(lambda: self._copy(overlap != Overlap.NONE), pipeline).code()
                symbols = [_symbol(f) for f in self.functions if _can_call(f)]
                self._loaded[overlap] = linker.load(code, symbols, _imports(self.module))
            return self._loaded[overlap]

    def _copy(self, overlapping: bool) -> Module:
        module = self.module.clone()
        for op in module.children():
            if isinstance(op, func.Func) and op.body.blocks and op.sym_visibility != "private":
                apart = not overlapping and not self.graph.is_used(op.sym_name)
                op.set_attribute(DISJOINT, UNIT if apart else None)
        return module


def _imports(module: Module) -> dict[str, int]:
    """The functions of upstream's runner that the module declares in the llvm dialect."""
    declared = {op.sym_name for op in module.find(llvm.Func) if not op.body.blocks}
    found = {name: address for name in declared if (address := runner_library.address_of(name))}
    missing = {name for name in declared - found.keys() if not is_c_function(name)}
    for call in module.find(llvm.Call) if missing else ():
        if call.callee in missing and not str(call.callee).startswith("llvm."):
            raise call.error(f"calls @{call.callee}, which has no body and is no function of C")
    return found


def _symbol(function: func.Func) -> str:
    return SYMBOL_PREFIX + function.sym_name + ENTRY_SUFFIX


def python_types(
    types: Sequence[mlir.Type], attributes: Sequence[dict[str, Attribute]] | None
) -> list[Scalar | ArrayType]:
    """How values of these types look from Python. Raises `TypeError` if they cannot cross."""
    found: list[Scalar | ArrayType] = []
    for position, type in enumerate(types):
        element = mlir.element_type(type)
        name = "int64" if element is mlir.index else dtype_name(str(element))
        is_array = isinstance(type, mlir.MemRefType | mlir.TensorType)
        if name is None or (type is not element and not is_array):
            raise TypeError(f"Python has no value of type {type}")
        if attributes and UNSIGNED in attributes[position] and name.startswith("int"):
            name = f"u{name}"
        scalar = SCALAR_NAMES[name]
        if isinstance(type, mlir.MemRefType | mlir.TensorType):
            tensor = isinstance(type, mlir.TensorType)
            found.append(ArrayType(scalar.dtype, type.shape, tensor=tensor))
        else:
            native = name in ("np.bool", "int64", "float64", "complex128")
            found.append(Scalar(scalar.dtype, python=native))
    return found


def _can_call(function: func.Func) -> bool:
    try:
        python_types([*function.function_type.inputs, *function.function_type.results], None)
    except TypeError:
        return False
    return "llvm.readnone" not in function.attributes


@with_vectorcall
class JitFunction(Forwarder, JitFunctionBase):
    """One function of an `Executable`. A memref argument is used in place, never copied."""

    def __init__(self, program: _Program, function: func.Func) -> None:
        self.__name__ = python_name(function)
        self._program = program
        self._function = function
        self._plans = PlanTable(self._call_slowly)
        self._forward_to_dispatcher(self._plans.function)

    def __repr__(self) -> str:
        return f"<function @{self.__name__}: {self._function.function_type}>"

    def _interface(self) -> tuple[list[Scalar | ArrayType], list[Scalar | ArrayType], set[int]]:
        """The types that it takes and gives, and the positions of the arguments that it writes."""
        function, signature = self._function, self._function.function_type
        try:
            takes = python_types(signature.inputs, function.arg_attrs)
            gives = python_types(signature.results, function.res_attrs)
        except TypeError as error:
            raise TypeError(f"{self.__name__}() cannot be called from Python: {error}") from None
        return takes, gives, self._program.aliases.written_arguments(function)

    def _signature(self) -> str:
        """All that a kernel which calls it may assume."""
        return f"{self!r} {self._interface() if _can_call(self._function) else ''}"

    def _address(self) -> Address:
        """The code for a kernel to call, whose arrays may overlap."""
        return Address(self._program.load(Overlap.ADDRESSES).addresses[_symbol(self._function)])

    def _call_slowly(self, /, *args: Any, **kwargs: Any) -> Any:
        function, program = self._function, self._program
        signature = function.function_type
        takes, gives, written = self._interface()
        declared = {f"arg{position}": type for position, type in enumerate(takes)}
        parameters = [inspect.Parameter(n, inspect.Parameter.POSITIONAL_ONLY) for n in declared]
        bound = Binder(self.__name__, declared).bind(inspect.Signature(parameters), args, kwargs)
        plan = PlanWriter()
        for position, (_, value, found) in enumerate(bound.arguments):
            subject = f"{self.__name__}(): `arg{position}`"
            check = _checker(subject, signature.inputs[position], found, position in written)
            plan.argument(position, value, found, check)
        result: Type = gives[0] if len(gives) == 1 else Bundle(tuple(gives))
        callee = Callee(
            lambda overlap: program.load(overlap).addresses[_symbol(function)],
            result if gives else Constant(None),
            [i in written for i, type in enumerate(takes) if isinstance(type, ArrayType)],
            Reporter(self.__name__, linker.address_of),
            program.threads,
        )
        ready = plan.finish(len(args), (), callee)
        with compiling:
            self._plans.add(bound.form(), ready)
        return dispatcher([ready])(*args)


def _checker(subject: str, wanted: mlir.Type, found: Type, written: bool) -> Check:
    """Refuse an argument's type, or give what checks its strides where the type does not tell."""
    if isinstance(found, Constant):
        raise TypeError(f"{subject} must be {wanted}, not None")
    if not (isinstance(wanted, mlir.MemRefType) and isinstance(found, ArrayType)):
        return None
    if written and not found.writable:
        raise ValueError(f"{subject} is read-only, but the function writes to it")
    if wanted.layout is None:
        if found.layout != "C":
            raise TypeError(f"{subject} must be C-contiguous; pass `np.ascontiguousarray(...)`")
        return None
    strides, offset = wanted.strides_and_offset()
    if offset:
        raise TypeError(f"{subject} has a fixed offset, which an array cannot have")
    if all(stride is None for stride in strides):
        return None

    def check(value: Any) -> Any:
        array = typeof.as_array(value)
        assert array is not None
        for stride, step, extent in zip(strides, array.strides, array.shape, strict=True):
            if stride is not None and extent > 1 and array.size and step != stride * array.itemsize:
                raise TypeError(
                    f"{subject} has strides {array.strides}, which do not suit {wanted}"
                )
        return array

    return check

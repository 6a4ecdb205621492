"""One translation from start to end, and the module that it leaves."""

from __future__ import annotations

import contextlib
import contextvars
import dataclasses
from collections.abc import Sequence
from dataclasses import replace
from types import FunctionType
from typing import TYPE_CHECKING, NamedTuple

from dialects import func, scf
from dialects.py.attributes import AFFINE, COLD, FOREIGN, POLLED, PY_FORM, UNSIGNED
from dialects.py.broadcast import NoTensorFormError
from ir import builder
from ir import types as mlir
from ir.attributes import UNIT, Attribute, StringAttr
from ir.builtin import Module
from ir.core import Op, Region
from ir.location import UNKNOWN, Location
from ir.support.deep import TooDeepError
from ir.symbols import symbols_of
from pydsl.errors import CompileError
from pydsl.frontend import assignments, comprehensions, context, lattice, limits, models  # noqa: F401
from pydsl.frontend.binding import python_function
from pydsl.frontend.calls import call_from_code
from pydsl.frontend.context import Form
from pydsl.frontend.flow import Types
from pydsl.frontend.functions import Functions, Instance
from pydsl.frontend.identity import returned_argument
from pydsl.frontend.outside import check_iteration, not_passed
from pydsl.frontend.registry import foreign_names, never_inlined, shared_functions
from pydsl.frontend.scopes import parameters
from pydsl.frontend.source import Source, definition_of, is_internal
from pydsl.frontend.string_arguments import MAX_STRINGS, StringUses, watching, with_fewest_modes
from pydsl.frontend.values import active_heap, is_made_function
from pydsl.frontend.varying import OutsideNumbers, with_fewest_constants
from pydsl.language.annotations import CONST, declared_types, signature_of
from pydsl.language.captures import Captures, Varying, is_container, raised_faults
from pydsl.language.options import Options
from pydsl.language.strings import loosened, strings_in
from pydsl.language.types import (
    ANY,
    NOT_PASSED,
    ArrayType,
    Bundle,
    Constant,
    Type,
    is_typed_container,
)
from pydsl.language.unions import VariantType

if TYPE_CHECKING:
    from pydsl.frontend.boxes.heap import Heap
    from pydsl.language.boxes import Form as BoxForm


class EntryPoint(NamedTuple):
    """A public function of the module, with one type for each of its parameters."""

    function: FunctionType
    types: tuple[Type, ...]
    options: Options


class Program(NamedTuple):
    """What the front end hands over: a module, and all that is needed to call it."""

    module: Module
    entry: str
    result: Type
    views: list[bool]
    """For each array in the result, whether it is sure to be a view."""
    captures: Captures
    outside_values: list[tuple[int, Type]]
    """The entry function's trailing arguments: the capture that finds each, and its type."""
    varying: list[int]
    """The captures of numbers on whose values the code does not depend."""
    bindings: dict[tuple[Location, str], list[str]]
    """The type that each assignment and parameter gave its variable, in words: several, if the
    function was compiled for several sets of types."""
    sources: list[Source]
    """Of the user's functions that were read, starting with the entry function."""
    forms: Sequence[BoxForm] = ()
    """Of the boxes that the entry function takes or gives, and of those inside them."""
    strings: frozenset[int] = frozenset()
    """The numbers of the string arguments that are run-time values."""


def translate(
    entries: Sequence[EntryPoint],
    fixed_results: bool = False,
    varying: Varying | None = None,
    on_tensors: bool = False,
) -> Program:
    """Compile functions into one module. The rest of the program describes the first.

    With `fixed_results` no entry returns a union, which only Python could take. Without
    `varying` the module stands alone: every number from outside is a constant, and `np.errstate`
    counts for nothing. With `on_tensors` the module has no memrefs, and each entry also returns
    the arrays that it may write.
    """
    if varying is not None:
        raises = raised_faults()
        entries = [e._replace(options=replace(e.options, raises=raises)) for e in entries]
    given = Bundle(tuple(type for entry in entries for type in entry.types))
    takes_containers = any(map(is_container, given.objects()))
    flags = {leaf.tensor for leaf in given.leaves() if isinstance(leaf, ArrayType)}

    choice, first = varying or Varying(), entries[0]

    def attempt(on_tensors: bool) -> Program:
        form = Form(on_tensors, has_tensors=True in flags)

        def without_boxes(uses: StringUses | None) -> Program | None:
            try:
                if not takes_containers:
                    return with_identities(
                        _with_fallback(entries, fixed_results, choice, form, None, uses)
                    )
            except CompileError:
                if on_tensors:
                    raise
            return None

        def with_identities(program: Program) -> Program:
            """Only boxes keep track of objects. What no box can hold is returned as copies."""
            if not (fixed_results or any(form)) and _may_repeat_an_object(program):
                with contextlib.suppress(CompileError):
                    return with_boxes(frozenset())
            return program

        def with_boxes(strings: frozenset[int]) -> Program:
            if on_tensors:
                message = "a list, a dict or another container has no tensor form"
                raise CompileError(message, definition_of(first.function), help="pass arrays")
            from pydsl.frontend.boxes.heap import Heap

            loose = [first._replace(types=loosened(first.types, strings)), *entries[1:]]
            program = _with_fallback(loose, fixed_results, choice, form, Heap())
            return program._replace(strings=strings)

        # Boxes are slower than values, and not every other form has them, so they come last.
        free = {} if on_tensors else _free_strings(first)
        if not free or (varying is not None and varying.is_final):
            fixed = choice.strings if choice.is_final else frozenset()
            return (None if fixed else without_boxes(None)) or with_boxes(fixed)
        if varying is None:
            return without_boxes(None) or with_fewest_modes(free, lambda _: None, with_boxes, True)
        return with_fewest_modes(free, without_boxes, with_boxes, bool(choice.strings))

    try:
        if flags == {True} and not on_tensors:
            # A kernel on `Tensor` arguments that has no tensor form still runs, in memory.
            with contextlib.suppress(NoTensorFormError, CompileError):
                return attempt(on_tensors=True)
        return attempt(on_tensors)
    except NoTensorFormError as error:
        raise CompileError(error.message, error.location) from None
    except TooDeepError as error:
        place = definition_of(entries[0].function)
        raise CompileError(str(error), place, help="split the function") from None


def _free_strings(entry: EntryPoint) -> dict[int, str]:
    """The strings among the arguments, by their numbers, but for those declared `Const`."""
    if not 0 < len(strings := strings_in(entry.types)) <= MAX_STRINGS:
        return {}
    declared = declared_types(entry.function)
    names = signature_of(entry.function, follow_wrapped=False).parameters
    owners = [n for n, type in zip(names, entry.types, strict=True) for _ in strings_in([type])]
    return {k: strings[k] for k, name in enumerate(owners) if declared.get(name) is not CONST}


def _with_fallback(
    entries: Sequence[EntryPoint],
    fixed_results: bool,
    varying: Varying,
    form: Form,
    heap: Heap | None,
    uses: StringUses | None = None,
) -> Program:
    """Where a number's class decides an array's dtype, the array is a variant. Code that cannot
    take one is translated again, to raise unless the dtype is that which the common type gives."""
    tried: list[Functions] = []

    def attempt(narrows: bool) -> Program:
        def once(numbers: OutsideNumbers) -> Program:
            tried.append(Functions(call_from_code, numbers, form, fixed_results, narrows))
            (scope := contextvars.Context()).run(watching.set, uses)
            return scope.run(_translate, entries, tried[-1], heap)

        return with_fewest_constants(varying, once if heap is None else heap.until_stable(once))

    def returns_variant() -> bool:
        results = [each.result for each in tried[-1].finished if each.is_entry and each.result]
        return any(isinstance(part, VariantType) for part in Bundle(tuple(results)).walk())

    try:
        program = attempt(narrows=False)
    except CompileError:
        if not tried[-1].has_split_types:
            raise
        return attempt(narrows=True)
    if fixed_results and tried[-1].has_split_types and returns_variant():
        narrowed = attempt(narrows=True)
        return program if returns_variant() else narrowed
    return program


def _translate(entries: Sequence[EntryPoint], functions: Functions, heap: Heap | None) -> Program:
    numbers, form = functions.numbers, functions.form
    active_heap.set(heap)
    functions.captures.index(entries[0].function)
    functions.captures.errstate = entries[0].options.raises
    context.active.set(context.BuildContext(entries[0].options, numbers, form))
    context.declared_symbols.set({})
    created: list[Op] = []
    limits.budget.set(limits.Budget(created))
    with builder.detached(UNKNOWN) as point:
        point.created = created
        instances = [_declare(functions, entry) for entry in entries]
        module = _assemble(functions, [*map(functions.compiled, instances)])
    # Drafts that were thrown away may still count as users of values that were kept.
    kept = set(module.walk())
    for op in created:
        if op not in kept:
            op.set_operands(())
    numbers.need_distances(module)
    bindings = _bindings(functions, module)
    if any(form):
        _convert_to_tensors(module, instances, form)
    if any(AFFINE in op.attributes for op in kept):
        from pydsl.frontend.affine_loops import raise_to_affine

        raise_to_affine(module)
    for instance in instances:
        _check_result(instance)
        if heap is None and not (functions.fixed_results or any(form)):
            _check_identities(instance, functions)
    first = instances[0]
    if heap and functions.captures.callouts:
        from pydsl.frontend.callouts import check_no_copies

        check_no_copies(module, first.outside_values)
    result = (first.result or Constant(None)).map(_laid_out)
    with builder.detached(first.function.location):
        forms = heap.forms(result, *first.outside_values.values()) if heap else []
    if any(map(is_made_function, Bundle((result, *forms)).walk())):
        raise CompileError(
            "a function or bound method that the kernel has made cannot be given to Python",
            first.function.location,
            help="give Python the object or the values from which it can make one",
        )
    _check_forms(forms, first)
    return Program(
        module,
        first.symbol,
        result,
        [
            flag
            for flag, leaf in zip(first.views, result.leaves(), strict=False)
            if isinstance(leaf, ArrayType)
        ],
        functions.captures,
        list(first.outside_values.items()),
        sorted(set(numbers.reads.values())),
        bindings,
        list(functions.sources.values()),
        forms,
    )


def _convert_to_tensors(module: Module, entries: list[Instance], form: Form) -> None:
    from dialects.lowering.tensorize import tensorize
    from pydsl.frontend.tensors import convert_boundary

    def flags(*types: Type) -> list[bool]:
        return [isinstance(leaf, ArrayType) and leaf.tensor for leaf in Bundle(types).leaves()]

    for entry in dict.fromkeys(entries) if form.has_tensors else ():
        arguments = flags(*entry.signature.values(), *entry.outside_values.values())
        convert_boundary(module, entry.symbol, arguments, flags(entry.result or Constant(None)))
    for loop in () if form.has_tensors else module.find(scf.For):
        loop.set_attribute(AFFINE, None)
    if form.on_tensors:
        tensorize(module)


def _laid_out(type: Type) -> Type:
    """Bufferization returns each tensor contiguous."""
    return replace(type, layout="C") if isinstance(type, ArrayType) and type.tensor else type


def _check_result(entry: Instance) -> None:
    """A dataclass instance must not come back without one of its attributes."""
    for part in entry.result.walk() if entry.result else ():
        if isinstance(part, Bundle) and NOT_PASSED in part.items:
            error = not_passed(part.cls, part.names[part.items.index(NOT_PASSED)])
            error.location = entry.function.location
            raise error


def _check_identities(entry: Instance, functions: Functions) -> None:
    """A dataclass argument that may be returned is needed as the object itself."""
    given = {type(thing) for thing in Bundle(tuple(entry.signature.values())).objects()}
    if entry.result is not None and any(map(dataclasses.is_dataclass, given)):
        ends = {each.symbol: each.body.terminator for each in functions.finished if each.body}
        returned = {symbol: end.operands for symbol, end in ends.items() if end is not None}
        if cls := returned_argument(entry.result, iter(returned[entry.symbol]), given, returned):
            raise CompileError(f"only a copy of this {cls.__name__} could be returned")


def _may_repeat_an_object(program: Program) -> bool:
    """Whether a list or an instance in the result may be another in it, or one from outside."""
    bundles = [part for part in program.result.walk() if isinstance(part, Bundle)]
    classes = [part.cls for part in bundles if not issubclass(part.cls, tuple)]
    found = {type(entry.value) for entry in program.captures.entries}
    return len(set(classes)) < len(classes) or not found.isdisjoint(classes)


def _check_forms(forms: Sequence[BoxForm], entry: Instance) -> None:
    """One of Numba's containers is a copy, which would be made before its box had been filled."""
    for part in Bundle(tuple(forms)).walk():
        if isinstance(part, Bundle) and is_typed_container(part.cls):
            raise CompileError(
                f"a typed `{part.cls.__name__}` cannot leave a kernel inside another container",
                entry.function.location,
                help="use a plain list or dict for it",
            )


def _bindings(functions: Functions, module: Module) -> dict[tuple[Location, str], list[str]]:
    """The variables' types, but not in functions that only a discarded draft called."""
    used = symbols_of(module)
    merged: dict[tuple[Location, str], list[str]] = {}
    for instance in functions.finished:
        for variable, type in instance.bindings.items() if instance.symbol in used else ():
            if type not in merged.setdefault(variable, []):
                merged[variable].append(type)
    return merged


def _declare(functions: Functions, entry: EntryPoint) -> Instance:
    """Extents are named as in a call's signature, so that a call can find this instance."""
    names: dict[object, str] = {}

    def rename(extent: int | str | None) -> int | str:
        if isinstance(extent, int):
            return extent
        prefix = ANY if (extent or "").startswith(ANY) else "n"
        is_anonymous = extent in (None, ANY)
        return names.setdefault(object() if is_anonymous else extent, f"{prefix}{len(names)}")

    original, types, options = entry
    for part in Bundle(types).walk():
        if isinstance(part, Bundle) and issubclass(part.cls, tuple):
            check_iteration(part.cls)
    function = python_function(original, with_defaults=False)
    pairs = zip(parameters(function.node), types, strict=True)
    signature: Types = {p.arg: lattice.map_extents(type, rename) for p, type in pairs}
    return functions.declare(function, signature, options, is_entry=True)


def _assemble(functions: Functions, entries: list[Instance]) -> Module:
    """A module of the entry functions and of those that they reach."""
    with builder.located(entries[0].function.location):
        module = Module()
    module.set_attribute(PY_FORM, UNIT)
    by_symbol = {instance.symbol: instance for instance in functions.finished}
    heap = active_heap.get()
    resumable = dict(heap.resumable) if heap else {}
    order = [entry.symbol for entry in dict.fromkeys(entries)]
    with module.body:
        for symbol in order:
            is_instance = symbol in by_symbol
            function = (
                _define(by_symbol[symbol]) if is_instance else builder.insert(resumable[symbol])
            )
            for op in function.walk():
                used = op.callee if isinstance(op, func.Call) else None
                used = op.value if isinstance(op, func.Constant) else used
                if (used in by_symbol or used in resumable) and used not in order:
                    order.append(used)
        for name, op in context.declared_symbols.get().items():
            if any(name == instance.symbol for instance in functions.finished):
                message = f"an intrinsic declares @{name}, which is also a compiled function's name"
                raise CompileError(message, op.location, help="rename one of them")
            builder.insert(op)
    return module


def _define(instance: Instance) -> func.Func:
    body = instance.body
    assert body is not None
    results = [] if instance.result is None else [instance.result]
    inputs = tuple(argument.type for argument in body.arguments)
    type = mlir.FunctionType(inputs, tuple(models.leaf_types(*results)))
    with builder.located(instance.function.location):
        op = func.Func(
            instance.symbol, type, None if instance.is_entry else "private", body=Region([body])
        )
    if (name := foreign_names.get(instance.function.outermost)) is not None:
        op.set_attribute(FOREIGN, StringAttr(name(*instance.signature.values())))
    op.no_inline = instance.function.outermost in never_inlined
    if (is_cold := shared_functions.get(instance.function.outermost)) is not None:
        op.no_inline = is_cold
        for loop in (*op.find(scf.For), *op.find(scf.While)):
            for mark in (POLLED, *[COLD] * is_cold) if is_internal(loop.location) else ():
                loop.set_attribute(mark, UNIT)
    if instance.is_entry:
        op.arg_attrs = _signedness(
            [*instance.signature.values(), *instance.outside_values.values()]
        )
        op.res_attrs = _signedness(results)
    return op


def _signedness(types: Sequence[Type]) -> list[dict[str, Attribute]] | None:
    unsigned = [leaf.dtype.kind == "u" for type in types for leaf in type.leaves()]
    return [{UNSIGNED: UNIT} if flag else {} for flag in unsigned] if any(unsigned) else None

"""Functions: one instance for each set of argument types, or an inlined body.

A function's result type is first assumed to be that it never returns. If a recursive call relied
on an assumption that the body then widens, the function is compiled again.
"""

from __future__ import annotations

import contextlib
import contextvars
import functools
import itertools
from collections.abc import Callable, Hashable, Iterator
from dataclasses import field, replace
from typing import Any

from dialects import func
from ir import builder
from ir.core import Block, Value
from ir.location import Location
from ir.support.records import record
from pydsl.errors import CompileError, short_path
from pydsl.frontend import context, facts, lattice, limits, members, models, registry
from pydsl.frontend.binding import convert_arguments
from pydsl.frontend.context import BuildContext, Form, current, inside, location
from pydsl.frontend.flow import Path, Types, name_value
from pydsl.frontend.frames import Cell, Closure, Frame, Variables, innermost
from pydsl.frontend.identity import is_view
from pydsl.frontend.iterables import Generated, kept, suspended
from pydsl.frontend.placeholders import boxable
from pydsl.frontend.raising import Unreachable
from pydsl.frontend.scopes import parameters, scope_of
from pydsl.frontend.source import Definition, Source, is_internal, is_ours
from pydsl.frontend.statements import run_function
from pydsl.frontend.unions import narrowing
from pydsl.frontend.values import (
    BoxValue,
    Conflict,
    Extent,
    Opaque,
    Symbolic,
    active_heap,
    describe,
    is_number,
    parts,
    type_of,
)
from pydsl.frontend.variables import make_cells, store
from pydsl.frontend.varying import OutsideNumbers
from pydsl.language import typeof
from pydsl.language.annotations import CONST, declared_types
from pydsl.language.captures import Address, is_instance
from pydsl.language.options import Options
from pydsl.language.strings import STR, loosened, strings_in
from pydsl.language.types import ANY, INT, ArrayType, BoxType, Bundle, Constant, Scalar, Type

MAX_CALL_DEPTH = 256
MAX_GROWTH = 64
"""How often a recursion may lengthen a sequence, before the translation with boxes takes over."""
_TRUSTING = Options(checks=False, wraps=False)


@record
class Instance:
    """A function, specialised for one signature: it becomes a `func.func`."""

    function: Closure
    signature: Types
    """The types of its parameters, and of the cells that it is handed besides."""
    options: Options
    symbol: str
    is_entry: bool = False
    result: Type | None = None
    """None if it never returns."""
    outside_values: dict[int, Type] = field(default_factory=dict)
    views: list[bool] = field(default_factory=list)
    """For each leaf of the result, whether it is sure to be a view."""
    body: Block | None = None
    bindings: dict[tuple[Location, str], str] = field(default_factory=dict)
    was_assumed: bool = False
    takes_addresses: bool = False
    error: CompileError | None = None


class Functions:
    """All the functions of one module."""

    def __init__(
        self,
        caller: Callable[..., Any],
        numbers: OutsideNumbers,
        form: Form,
        fixed_results: bool,
        narrows: bool,
    ) -> None:
        self.caller = caller
        self.fixed_results = fixed_results
        self.narrows = narrows
        """Whether a result whose type depends on a number's class is checked to have just one."""
        self.has_split_types = False
        """Whether there has been such a result."""
        self.form = form
        self.numbers = numbers
        self.captures = numbers.captures
        self.sources: dict[Definition, Source] = {}
        self.instances: dict[Hashable, Instance] = {}
        self.finished: list[Instance] = []
        self.building: list[Instance] = []
        self.stack: list[Closure] = []
        self._symbols: dict[str, int] = {}
        """The symbols in use, each with the last suffix that made it unique."""

    def call(
        self, function: Closure, arguments: dict[Any, Any], options: Options | None = None
    ) -> Any:
        """Call a user's function. With `options` it is a kernel, whose annotations take effect."""
        if options is not None:
            arguments = convert_arguments(function.outermost, arguments)
            options = replace(
                options, raises=current().options.raises, quiet=current().options.quiet
            )
        is_recursive = any(other.node is function.node for other in self.stack)
        if not is_ours(function.outermost):
            arguments = {name: kept(value) for name, value in arguments.items()}
        if scope_of(function.node).yields and not is_recursive:
            return self._generator(function, arguments)
        if current().inlines_calls and not is_recursive:
            return self.inline(function, arguments)
        if function.outermost in registry.routines and not function.is_nested:
            return self._outline(function, arguments, _TRUSTING, is_recursive=False)
        if function.outermost in registry.shared_functions and not function.is_nested:
            try:
                return self._outline(function, arguments, None, is_recursive)
            except CompileError as error:
                error.location = location() if is_internal(error.location) else error.location
                raise
        held = list(parts(tuple(arguments.values())))
        sees_cells = function.is_nested or any(isinstance(part, Closure) for part in held)
        is_helper = is_ours(function.outermost)
        is_helper &= not (is_recursive and function.outermost in registry.recursives)
        has_own_options = options not in (None, current().options)
        needs_caller = sees_cells or scope_of(function.node).has_functions
        needs_caller |= any(isinstance(part, Symbolic) and part.needs_inlining for part in held)
        # An address is a plain int, so it stays in the function that knows whose it is.
        needs_caller |= bool(current().exposed)
        if is_helper or (needs_caller and not is_recursive and not has_own_options):
            return self.inline(function, arguments)
        cells = _cells_for(function, held, self.stack) if sees_cells else {}
        try:
            return self._outline(function, cells | arguments, options, is_recursive)
        except CompileError:
            # Perhaps it needs one of these numbers at compile time, as an axis for instance.
            known = any(is_number(part) and not isinstance(part, Symbolic) for part in held)
            if is_recursive or has_own_options or not known:
                raise
        return self.inline(function, arguments)

    def _generator(self, function: Closure, arguments: dict[str, Any]) -> Any:
        from pydsl.frontend.generators import GeneratorCall

        running = functools.partial(self._running, called_at=location())
        return GeneratorCall(function, arguments, running, self.stack)

    def inline(self, function: Closure, arguments: dict[Any, Any]) -> Any:
        """Inline the body, so that it sees the caller's constants and cells."""
        if scope_of(function.node).yields:
            return self._generator(function, arguments)
        frame = Frame.start(function)
        if frame.is_ours and _follows_a_cycle(frame, arguments):
            return self._outline(function, arguments, None, is_recursive=True)
        with frame.entered():
            result = self._run(frame, arguments, location())
            if not any(isinstance(part, Closure | Generated) for part in parts(result)):
                inherited = set(function.cells.values())
                for cell in set(frame.cells.values()) - inherited:
                    frame.variables.pop(cell, None)
        return result

    def _run(self, frame: Frame, arguments: dict[str, Any], called_at: Location | None) -> Any:
        if frame.scope.yields:
            # A recursive generator cannot be inlined, so this function gives it suspended.
            return context.call(suspended, self._generator(frame.function, arguments), True)
        with self._running(frame, arguments, called_at):
            return run_function(frame)

    @contextlib.contextmanager
    def _running(
        self, frame: Frame, arguments: dict[str, Any], called_at: Location | None
    ) -> Iterator[None]:
        function = frame.function
        if len(self.stack) >= MAX_CALL_DEPTH:
            raise CompileError(
                f"calls nest more than {MAX_CALL_DEPTH} deep while compiling `{function.name}`",
                help="a recursive call needs arguments of the types that an earlier call had",
            )
        if not frame.is_ours:
            limits.budget.get().spend(limits.CALL_STEPS + len(self.stack))
            self.sources.setdefault(function.node, function.source)
        self.stack.append(function)
        try:
            make_cells(frame)
            for parameter in parameters(function.node):
                with builder.located(frame.location(parameter)):
                    store(frame, parameter.arg, arguments[parameter.arg])
            yield
        except CompileError as error:
            error.location = error.location or called_at or location()
            if not frame.is_ours:
                _add_note(error, function, arguments, called_at)
            raise
        finally:
            self.stack.pop()

    def _outline(
        self, function: Closure, values: Variables, options: Options | None, is_recursive: bool
    ) -> Any:
        extents: dict[str, Extent] = {}

        def name(extent: Extent) -> Any:
            if function.outermost in registry.routines:
                return _new_name(extent, extents)
            return _name(extent, extents, is_recursive)

        declared: dict[Any, Any] = {} if function.is_nested else declared_types(function.outermost)
        signature: Types = {}
        for key, value in values.items():
            type = type_of(value) if declared.get(key) is CONST else lattice.widen(type_of(value))
            if is_recursive:
                type = self._without_growing_strings(function, key, members.without_constants(type))
                type = self._without_growing_sequences(function, key, type)
                self._refuse_growing_closures(function, key, type)
            signature[key] = lattice.map_extents(type, name)
        instance = self.declare(function, signature, options or current().options)
        if is_recursive:
            self._limit_unrolling(function)
        result = self.compiled(instance, location()).result
        is_plain_call = not is_recursive and instance.options == current().options
        if instance.takes_addresses and is_plain_call and not instance.was_assumed:
            return self.inline(function, {k: v for k, v in values.items() if isinstance(k, str)})
        operands = Path(values).flatten(signature)
        for index, type in list(instance.outside_values.items()):
            outer = current().outside_value(index)
            is_one = isinstance(type, Scalar | ArrayType | BoxType)
            operands += [outer.value] if is_one else models.flatten(outer, type)
        op = func.Call(instance.symbol, operands, models.leaf_types(result) if result else [])
        if result is None:
            raise Unreachable
        if instance.body is not None:
            current().views.update(itertools.compress(op.results, instance.views))
        return models.unflatten(result, iter(op.results), extents)

    def _earlier_types(self, function: Closure, key: Hashable) -> list[Type]:
        """What the calls of a recursion that are under way have had for one parameter."""
        callers = (each for each in self.building if each.function.node is function.node)
        return [each.signature[key] for each in callers if key in each.signature]

    def _without_growing_strings(self, function: Closure, key: Any, type: Type) -> Type:
        """A string whose length changes in a recursion must not make a function for each value."""
        if function.outermost in registry.recursives:  # Its strings are the names of attributes.
            return type
        earlier = strings_in(self._earlier_types(function, key))
        lengths = {*map(len, earlier), *map(len, strings := strings_in([type]))}
        if len(lengths) > limits.MAX_FIXED and not active_heap.get():
            raise CompileError(f"`{function.name}` recurses over too many strings")
        is_growing = active_heap.get() and len(lengths) > len({*map(len, strings)})
        return loosened([type], range(len(strings)))[0] if is_growing else type

    def _without_growing_sequences(self, function: Closure, key: Hashable, type: Type) -> Type:
        """A sequence that each call makes longer is a box, or no version would be the last."""
        shorter = [
            each
            for each in self._earlier_types(function, key)
            if isinstance(each, Bundle)
            and isinstance(type, Bundle)
            and len(each.items) < len(type.items)
        ]
        if len(shorter) > MAX_GROWTH and not active_heap.get():
            raise CompileError(f"each call of `{function.name}` makes an argument longer")
        may_box = shorter and active_heap.get() and not is_ours(function.outermost)
        joined = lattice.join(shorter[-1], type) if may_box else type
        return type if isinstance(joined, Conflict) else joined

    def _refuse_growing_closures(self, function: Closure, key: Hashable, type: Type) -> None:
        """A closure that each call makes anew is packed in the next pass, and so has one type."""
        earlier = _closures_in(*self._earlier_types(function, key))
        for closure in _closures_in(type):
            if any(other.node is closure.node and other is not closure for other in earlier):
                if heap := active_heap.get():
                    heap.mark(closure.node)
                raise CompileError(f"each call of `{function.name}` passes on a new function")

    def _limit_unrolling(self, function: Closure) -> None:
        """Recursion over objects that are read in place compiles a function for each of them."""
        alike: dict[type, list[Type]] = {}
        for instance in self.instances.values():
            for part in (
                instance.signature.values() if instance.function.node is function.node else ()
            ):
                if isinstance(part, Constant) and is_instance(part.value):
                    alike.setdefault(type(part.value), []).append(part)
        for cls, types in alike.items():
            if len(set(types)) > limits.MAX_FIXED:
                functools.reduce(lattice.join, types)  # With a heap, this makes boxes of them.
                raise CompileError(f"`{function.name}` recurses over too many of {cls.__name__}")

    def declare(
        self, function: Closure, signature: Types, options: Options, is_entry: bool = False
    ) -> Instance:
        """The instance for these types, which need not be compiled yet."""
        identity = function if function.is_nested else function.outermost
        key = (identity, tuple(signature.items()), options)
        if key not in self.instances:
            symbol = self._new_symbol(function.name)
            self.instances[key] = Instance(function, signature, options, symbol, is_entry)
        return self.instances[key]

    def compiled(self, instance: Instance, called_at: Location | None = None) -> Instance:
        """Compile an instance, unless that is done or under way."""
        if instance.error is not None:
            raise instance.error
        if instance in self.building:
            instance.was_assumed = True
        elif instance.body is None:
            self._fixpoint(instance, called_at)
        return instance

    def _new_symbol(self, name: str) -> str:
        symbol = name
        while symbol in self._symbols:
            self._symbols[name] += 1
            symbol = f"{name}_{self._symbols[name]}"
        self._symbols[symbol] = 0
        return symbol

    def _fixpoint(self, instance: Instance, called_at: Location | None) -> None:
        earlier = len(self.finished)
        self.building.append(instance)
        try:
            for _ in range(MAX_CALL_DEPTH):
                assumed = instance.result, len(instance.outside_values)
                instance.was_assumed = False
                # A copied context keeps the caller's frame and build state apart.
                body = contextvars.copy_context().run(self._build, instance, called_at)
                found = instance.result, len(instance.outside_values)
                if not instance.was_assumed or found == assumed:
                    instance.body = body
                    self.finished.append(instance)
                    return
                self._forget_since(earlier)
            raise CompileError(f"the result type of `{instance.function.name}` does not converge")
        except CompileError as error:
            self._forget_since(earlier)
            instance.error = error
            raise
        finally:
            self.building.pop()

    def _forget_since(self, count: int) -> None:
        """Drop the bodies that may rest on a wrong assumption; their types stay, as guesses."""
        for dependent in self.finished[count:]:
            dependent.body = None
        del self.finished[count:]

    def _build(self, instance: Instance, called_at: Location | None) -> Block:
        function = instance.function
        if instance.is_entry and scope_of(function.node).yields:
            raise CompileError(
                f"`{function.name}` is a generator, so only another kernel can call it",
                function.location,
                help="return a list or an array of its items",
            )
        body = Block(models.leaf_types(*instance.signature.values()))
        own = BuildContext(instance.options, self.numbers, self.form)
        own.caller = lambda callee, args, kwargs: self.caller(self, callee, args, kwargs)
        own.body_of = self._body_of
        own.can_catch = bool(active_heap.get()) or not (self.fixed_results or any(self.form))
        own.bindings = instance.bindings = {}
        own.outside_value = self._outside_values(instance, body)
        context.active.set(own)
        frame = Frame.start(function)
        frame.caller = innermost.get(None)
        innermost.set(frame)
        with builder.located(function.location), inside(body):
            extents: dict[str, Extent] = {}
            incoming = iter(list(body.arguments))
            signature = instance.signature.items()
            if instance.is_entry and (heap := active_heap.get()):
                signature = {
                    key: heap.as_received(str(key), type) for key, type in signature
                }.items()
            values = {key: models.unflatten(type, incoming, extents) for key, type in signature}
            for index in list(instance.outside_values):
                own.outside_value(index)
            cells = {key: value for key, value in values.items() if isinstance(key, Cell)}
            arguments = {key: value for key, value in values.items() if isinstance(key, str)}
            frame.variables.update(cells.items())
            try:
                result = self._run(frame, arguments, called_at)
            except Unreachable as end:
                end.emit()
                func.Return([] if instance.result is None else models.undefined(instance.result))
                return body
            _check_cells_unchanged(frame, cells)
            instance.takes_addresses = bool(own.exposed)
            type = _widen_result(instance, result, extents, self.fixed_results)
            if instance.is_entry and self.fixed_results:
                narrowing.check_exact(result)
            leaves = models.flatten(result, type)
            instance.views = list(map(is_view, leaves))
            func.Return(boxable(type, leaves) if instance.is_entry else leaves)
        return body

    def _body_of(self, symbol: str) -> Block | None:
        return next((each.body for each in self.finished if each.symbol == symbol), None)

    def _outside_values(self, instance: Instance, body: Block) -> Callable[[int], Any]:
        """What makes each array, and each number that varies, a trailing argument."""
        values: dict[int, Any] = {}

        def argument_for(index: int) -> Any:
            if index not in values:
                _, _, name, found = self.captures.entries[index]
                heap, is_address = active_heap.get(), isinstance(found, Address)
                copy = STR if isinstance(found, str) else heap and heap.type_of_copy(found)
                type = INT if is_address else copy or typeof.type_of(found)
                if any(self.form) and isinstance(type, ArrayType):
                    self.captures.read("attribute", found, "shape")
                    fixed = ArrayType(type.dtype, found.shape, writable=False, tensor=True)
                    type = fixed if self.form.has_tensors else replace(type, shape=found.shape)
                type = instance.outside_values.setdefault(index, type)
                arguments = [body.add_argument(leaf) for leaf in models.leaf_types(type)]
                with builder.at_start(body):
                    values[index] = models.unflatten(type, iter(arguments))
                if isinstance(name, str):
                    name_value(arguments[0], "address" if is_address else name)
                if isinstance(type, Scalar) and not is_address:
                    self.numbers.reads[arguments[0]] = index
                    self.numbers.examples[arguments[0]] = found
            return values[index]

        return argument_for


def _cells_for(function: Closure, held: list[Any], stack: list[Closure]) -> Variables:
    """Those of a recursion's earlier calls would pile up. Only an argument could still use them."""
    shared: dict[Any, Any] = innermost.get().shared()
    nodes = [each.node for each in stack]
    cycle = nodes[nodes.index(function.node) :] if function.node in nodes else []
    earlier = {cell for cell in shared if isinstance(cell.site, tuple) and cell.site[0] in cycle}
    earlier -= set(function.cells.values())
    for part in held:
        if isinstance(part, Generated) or (
            isinstance(part, Closure) and not earlier.isdisjoint(part.cells.values())
        ):
            return shared
    return {cell: value for cell, value in shared.items() if cell not in earlier}


def _closures_in(*types: Type) -> list[Closure]:
    held = (part.value for type in types for part in type.walk() if isinstance(part, Constant))
    return [value for value in held if isinstance(value, Closure) and value.is_nested]


def _follows_a_cycle(frame: Frame, arguments: dict[str, Any]) -> bool:
    """Whether the library is back at the same boxes, as when it compares lists that hold lists."""
    given = arguments.values()
    symbolic = [value for value in given if isinstance(value, Symbolic | tuple | list)]
    if not (symbolic and all(isinstance(value, BoxValue) for value in symbolic)):
        return False
    frame.boxes = frame.function.node, *map(type_of, given)
    caller = innermost.get(None)
    while caller is not None and caller.is_ours and caller.boxes != frame.boxes:
        caller = caller.caller
    return caller is not None and caller.is_ours and not frame.function.is_nested


def _name(extent: Extent, names: dict[str, Extent], is_recursive: bool) -> Any:
    """How an argument's extent appears in a signature: equal ones get one name."""
    if isinstance(extent, int):
        # Recursion on a part of an array would otherwise make an instance for each length.
        return lattice.forget(extent) if is_recursive and extent != 1 else extent
    for name, other in names.items():
        if facts.same_extent(extent, other):
            return name
    return _new_name(extent, names, facts.may_be_one(extent))


def _new_name(extent: Extent, names: dict[str, Extent], may_be_one: bool = True) -> str:
    name = f"{ANY if may_be_one else 'n'}{len(names)}"
    names[name] = extent
    return name


def _widen_result(
    instance: Instance, result: Any, extents: dict[str, Extent], is_fixed: bool
) -> Type:
    def exported(extent: Extent) -> Any:
        if not isinstance(extent, Value):
            return extent
        names = (name for name, other in extents.items() if facts.same_extent(extent, other))
        return next(names, None) or lattice.forget(extent)

    name = instance.function.name
    if instance.is_entry and (heap := active_heap.get()):
        heap.keep_identities(result)
    for part in parts(result):
        lacks_leaves = isinstance(part, Symbolic) and not type_of(part).leaves()
        if isinstance(part, Closure) and (heap := active_heap.get()):
            heap.mark(part.node)
        if lacks_leaves or (instance.is_entry and isinstance(part, Opaque)):
            raise CompileError(
                f"`{name}` cannot return this {describe(part)}",
                location(),
                help="return numbers, arrays, enums, constants or tuples of them",
            )
    type = lattice.map_extents(type_of(result), exported)
    if instance.is_entry:
        type = lattice.widen(type).map(_as_new_array)
    if instance.result is not None:
        type = lattice.join(instance.result, type)
    if isinstance(type, Conflict):
        first, second = lattice.spell(type.first), lattice.spell(type.second)
        raise CompileError(f"`{name}` returns both {first} and {second}", location())
    if instance.is_entry and is_fixed:
        type = members.collapsed(type)
    elif instance.is_entry and not instance.was_assumed:
        # Only Python sees this result, and it may get the common type if that loses nothing.
        type = members.collapsed_if_lossless(type)
    instance.result = type
    return type


def _as_new_array(type: Type) -> Type:
    """A tensor is returned as a new array, so no flag need say whether it is writable."""
    if isinstance(type, ArrayType) and (type.tensor or current().on_tensors):
        return replace(type, writable=True)
    return type


def _check_cells_unchanged(frame: Frame, cells: dict[Cell, Any]) -> None:
    for cell, value in cells.items():
        if cell.volatile and frame.variables.get(cell) is not value:
            if (heap := active_heap.get()) and cell.site is not None:
                heap.mark(cell.site)
            raise CompileError(
                f"the recursive `{frame.function.name}` cannot assign the nonlocal `{cell.name}`",
                location(),
                help="return the value, or keep it in an array",
            )


def _add_note(
    error: CompileError, function: Closure, arguments: dict[str, Any], called_at: Location | None
) -> None:
    listed = ", ".join(f"{name}: {describe(value)}" for name, value in arguments.items())
    note = f"compiling {function.name}({listed})"
    if called_at is not None:
        note += f", called at {short_path(called_at.file)}:{called_at.line}"
    if note not in error.notes and len(error.notes) < 16:
        error.notes.append(note)

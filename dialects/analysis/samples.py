"""The elements that some sample iterations of a loop access, found by constant propagation.

A subscript that folds to a form over values from before the loop names an element. One that
depends on what the loop loads does not, and is left out.
"""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple, TypeVar

from typing_extensions import override

from dialects import arith, func, linalg, memref, py, scf
from dialects.analysis.accesses import BufferAccess, buffers
from dialects.analysis.aliasing import Aliases, Root
from dialects.analysis.conditions import alternatives, is_bounds_test
from dialects.analysis.intervals import Intervals
from dialects.analysis.linear_forms import Form, LinearForms
from dialects.analysis.views import ONE, ZERO, AxisRange, BaseSlice, Slices
from dialects.arith.casts import IntegerCast
from dialects.arith.elementwise import Elementwise
from ir.attributes import IntegerAttr
from ir.core import Op, Value
from ir.types import IndexType, IntegerType, MemRefType, i1, i64

SIZES = (12, 13, 720_720)
"""What a loop's size is taken to be: two to run in full, and one above the usual constants."""
MAX_STEPS = 48
"""Bounds the elements, inner iterations and calls that are looked at in one iteration."""
_ENDS = 8
"""How many iterations are sampled at each end of the loop."""
_POLYNOMIAL = (arith.AddI, arith.SubI, arith.MulI, arith.IndexCast)
T = TypeVar("T")


class Sample(NamedTuple):
    iteration: Form
    access: BufferAccess
    element: tuple[Value, tuple[Form, ...]]
    """A buffer from before the loop, and subscripts."""


def sample_runs(
    loop: scf.For, aliases: Aliases, watched: Collection[Root], distances: Iterable[int] = ()
) -> Iterator[Iterator[Sample]]:
    """Possible runs of a loop, each as its accesses to the `watched` memory.

    Each has iterations that are these `distances` apart.
    """
    numbers = _constants_in(loop)
    numbers += [n + distance for distance in sorted(distances) for n in (0, 3, *numbers)]
    for sizes in _sizes(loop):
        for guess in (False, True):
            run = _Run(loop, aliases, watched, guess)
            yield run.samples(_Scope(run, sizes, {}), numbers)
            if not run.has_guessed:
                break


def _sizes(loop: scf.For) -> list[dict[Value, Form]]:
    """Numbers for the one value that the bounds depend on. Several may be related, so get none."""
    inputs, seen, pending = [], set(), [loop.lower, loop.upper]
    while pending:
        if (value := pending.pop()) not in seen and value.constant is None:
            seen.add(value)
            if isinstance(value.owner, Elementwise) and all(map(_is_integer, value.owner.operands)):
                pending += value.owner.operands
            else:
                inputs.append(value)
    if len(inputs) != 1:
        return [{}]
    span = Intervals().of(inputs[0])
    sizes = dict.fromkeys(max(span.low, min(size, span.high)) for size in SIZES)
    return [{inputs[0]: Form.of(size)} for size in sizes]


def _constants_in(loop: scf.For) -> list[int]:
    """The iterations around these are sampled too: `i % 100` and `i > 100` change course there."""
    found = (arith.constant_value(value) for op in loop.body.walk() for value in op.operands)
    return sorted({abs(n) for n in found if isinstance(n, int) and abs(n) >= _ENDS})[:_ENDS]


def _sign(form: Form) -> int | None:
    """The sign, if all atoms are large and positive."""
    factors = [n for term, n in form.terms.items() if term] or [form.offset]
    signs = {(n > 0) - (n < 0) for n in factors}
    return signs.pop() if len(signs) == 1 else None


def _positions(count: Form, ends: int, near: Collection[int] = ()) -> list[Form]:
    """Some of the numbers below `count`: those at either end, and those `near` from either end."""
    if _sign(count) in (0, -1):
        return []
    if count.constant is None:
        # Two inner iterations are likely. More may not be, as in `a[2 * i + j]`.
        first = [*range(ends), *near]
        return [*map(Form.of, first), count - 1, *(count - 1 - n for n in near)]
    steps = [n for n in (*range(ends), *near) if n < count.offset]
    return [*dict.fromkeys([*map(Form.of, steps), *(count - 1 - n for n in steps)])]


class _Run:
    """One run of the loop, in which each condition that does not fold has the truth `guess`."""

    def __init__(
        self, loop: scf.For, aliases: Aliases, watched: Collection[Root], guess: bool
    ) -> None:
        self.loop, self._aliases, self._watched, self._guess = loop, aliases, watched, guess
        self.has_guessed = False
        self._around = set(loop.ancestors())
        self._calling = {op for op in self._around if isinstance(op, func.Func)}
        self._steps = 0

    def guess(self) -> bool:
        self.has_guessed = True
        return self._guess

    def is_fixed(self, *values: Value) -> bool:
        """Whether the values are defined before the loop."""
        owners = (value.block and value.block.parent_op for value in values)
        return all(owner in self._around and owner is not self.loop for owner in owners)

    def samples(self, scope: _Scope, numbers: list[int]) -> Iterator[Sample]:
        near = [n + shift for n in numbers for shift in (0, 1, 2)]
        for iteration in scope.iterations(self.loop, _ENDS, near):
            self._steps = MAX_STEPS
            inner = scope.child({self.loop.variable: iteration})
            for access, base, subscripts in self._visit(self.loop.body.blocks[0], inner):
                if all(self.is_fixed(*subscript.atoms) for subscript in subscripts):
                    yield Sample(iteration, access, (base, subscripts))

    def _visit(
        self, ops: Iterable[Op], scope: _Scope
    ) -> Iterator[tuple[BufferAccess, Value, tuple[Form, ...]]]:
        for op in ops:
            if self._steps <= 0:
                return
            if isinstance(op, scf.For):
                for iteration in self._within_budget(scope.iterations(op, 2)):
                    yield from self._visit(op.body.blocks[0], scope.child({op.variable: iteration}))
            elif isinstance(op, scf.If):
                for block in op.regions[not scope.holds(op.condition)].blocks:
                    yield from self._visit(block, scope)
            elif isinstance(op, func.Call):
                callee = self._aliases.functions.get(op.callee)
                if callee is not None and callee.body.blocks and callee not in self._calling:
                    self._steps -= 1
                    self._calling.add(callee)
                    yield from self._visit(callee.body.blocks[0], scope.called(op, callee))
                    self._calling.remove(callee)
            else:
                yield from self._elements(op, scope)
                for region in op.regions:
                    for block in region.blocks[:1]:
                        yield from self._visit(block, scope)

    def _elements(
        self, op: Op, scope: _Scope
    ) -> Iterator[tuple[BufferAccess, Value, tuple[Form, ...]]]:
        if not isinstance(op, memref.Load | memref.Store | memref.Copy | linalg.Structured):
            return
        for access in self._aliases.accesses(op):
            view = access.buffer
            if view is None or not access.kinds or not isinstance(view.type, MemRefType):
                continue
            if self.loop.contains(view) and not self._is_watched(view):
                continue
            base, ranges = scope.slices.of(view)
            if not self.is_fixed(base) or not self._is_watched(base):
                continue
            if access.is_scalar:
                self._steps -= 1
                if (subscripts := scope.slices.subscripts(view, access.indices)) is not None:
                    yield access, base, tuple(subscripts)
                continue
            axes = [scope.indices(base, axis, along) for axis, along in enumerate(ranges)]
            # The first elements and the last: a view of many axes must not use up the budget.
            elements = [*itertools.islice(itertools.product(*axes), MAX_STEPS // 6)]
            elements += itertools.product(*(indices[-1:] for indices in axes))
            for element in self._within_budget(dict.fromkeys(elements)):
                yield access, base, element

    def _is_watched(self, buffer: Value) -> bool:
        return not self._aliases.roots(buffer).isdisjoint(self._watched)

    def _within_budget(self, items: Iterable[T]) -> Iterator[T]:
        for item in items:
            if self._steps > 0:
                self._steps -= 1
                yield item


class _Scope(LinearForms):
    """The forms of values, given those of some loop variables and parameters."""

    def __init__(
        self, run: _Run, given: Mapping[Value, Form], views: Mapping[Value, BaseSlice]
    ) -> None:
        super().__init__()
        self._run, self._views = run, views
        self._known.update(given)
        self.slices = _ChosenSlices(self, run, views)

    def child(self, given: Mapping[Value, Form]) -> _Scope:
        return _Scope(self._run, {**self._known, **given}, self._views)

    def called(self, call: func.Call, callee: func.Func) -> _Scope:
        passed = dict(zip(callee.arguments, call.operands, strict=True))
        numbers = {p: self.form(v) for p, v in passed.items() if _is_integer(v)}
        ranked = [p for p in buffers(passed) if isinstance(p.type, MemRefType)]
        views = {parameter: self.slices.of(passed[parameter]) for parameter in ranked}
        return _Scope(self._run, {**self._known, **numbers}, {**self._views, **views})

    def iterations(self, loop: scf.For, ends: int, near: Collection[int] = ()) -> list[Form]:
        """Some of the values that a loop's variable takes."""
        lower, step = self.form(loop.lower), self.form(loop.step)
        count = self.form(loop.upper) - lower
        if step != ONE and _sign(count) not in (0, -1):
            if count.constant is None or not step.constant:
                return [lower + step * n for n in range(ends)]
            count = Form.of(-(-count.offset // step.offset))
        return [lower + step * n for n in _positions(count, ends, near)]

    def indices(self, base: Value, axis: int, along: AxisRange) -> list[Form]:
        """Some of the indices that a view takes along an axis of its base."""
        if along.axis is None:
            return [along.start]
        size = self._size(base, axis, along)
        positions = [ZERO, ONE] if size is None else _positions(size, 2)
        return [along.start + along.step * n for n in positions]

    def holds(self, condition: Value) -> bool:
        known = 1 if is_bounds_test(condition) else self.form(condition).constant
        return self._run.guess() if known is None else bool(known)

    @override
    def can_expand(self, op: Op) -> bool:
        return True

    @override
    def expand(self, value: Value) -> Form:
        op = value.owner
        if isinstance(op, memref.Dim):
            return self._extent(op)
        if isinstance(op, py.WrapIndex):
            position = self.form(op.position)
            return position + self.form(op.extent) if _sign(position) == -1 else position
        if not _is_integer(value):
            return Form.of(value)
        if isinstance(op, _POLYNOMIAL) and LinearForms.can_expand(self, op):
            return super().expand(value)
        if isinstance(op, Elementwise) and (number := self._folded(op)) is not None:
            return Form.of(number)
        is_fixed = self._run.is_fixed(value)
        if sides := alternatives(value):
            assert isinstance(op, Op)
            if not is_fixed or self.form(op.operands[0]).constant is not None:
                return self.form(sides[not self.holds(op.operands[0])])
        elif isinstance(op, arith.MinSI | arith.MaxSI) and not is_fixed:
            return self._extreme(op)
        elif isinstance(op, arith.CmpI) and not is_fixed:
            return Form.of(int(self._compare(op)))
        elif not is_fixed and (rest := self._small_remainder(op)) is not None:
            return Form.of(rest)
        elif isinstance(op, IntegerCast) and op.operands[0].type is not i1:
            return self.form(op.operands[0])
        return super().expand(value)

    def _folded(self, op: Elementwise) -> int | None:
        forms = [self.form(operand) for operand in op.operands]
        if len(op.results) != 1 or any(form.constant is None for form in forms):
            return None
        pairs = zip(forms, op.operands, strict=True)
        found = op.evaluate(*(IntegerAttr(form.offset, value.type) for form, value in pairs))
        return found.value if isinstance(found, IntegerAttr) else None

    def _small_remainder(self, op: object) -> int | None:
        """As of a parity. Values from before the loop are taken for multiples of the divisor."""
        if not isinstance(op, arith.RemSI | arith.RemUI | arith.AndI) or op.lhs.type is i1:
            return None
        divisor = (self.form(op.rhs).constant or -1) + isinstance(op, arith.AndI)
        dividend = self.form(op.lhs)
        is_small = divisor in ((2, 4) if isinstance(op, arith.AndI) else (2, 3, 4))
        return (
            dividend.offset % divisor if is_small and self._run.is_fixed(*dividend.atoms) else None
        )

    def _compare(self, op: arith.CmpI) -> bool:
        gap = self.form(op.lhs) - self.form(op.rhs)
        sign = _sign(gap)
        if sign is None and op.predicate in ("eq", "ne"):
            sign = 1
        if sign is None or not op.signed or not self._run.is_fixed(*gap.atoms):
            return self._run.guess()
        return op.evaluate(IntegerAttr(sign, i64), IntegerAttr(0, i64)) == IntegerAttr(1, i1)

    def _extreme(self, op: arith.MinSI | arith.MaxSI) -> Form:
        left, right = self.form(op.lhs), self.form(op.rhs)
        if self._run.is_fixed(*left.atoms, *right.atoms):
            if (sign := _sign(left - right)) is not None:
                return left if (sign < 0) == isinstance(op, arith.MinSI) else right
            # Most iterations do not reach a limit.
            for limit, other in ((op.lhs, right), (op.rhs, left)):
                if self._run.is_fixed(limit) or isinstance(limit.owner, memref.Dim):
                    return other
        return Form.of(op.result)

    def _extent(self, op: memref.Dim) -> Form:
        if op.axis is not None and not self._run.is_fixed(op.result):
            base, ranges = self.slices.of(op.source)
            for axis, along in enumerate(ranges):
                if along.axis == op.axis and not along.is_broadcast:
                    return self._size(base, axis, along) or Form.of(op.result)
        return Form.of(op.result)

    def _size(self, base: Value, axis: int, along: AxisRange) -> Form | None:
        if (size := along.size) is not None or (size := memref.type_of(base).shape[axis]):
            return self.form(size)
        dims = (op.result for op in base.users if isinstance(op, memref.Dim) and op.axis == axis)
        return next(map(self.form, filter(self._run.is_fixed, dims)), None)


class _ChosenSlices(Slices):
    """Also looks through a choice between two views that is made in the loop."""

    def __init__(self, scope: _Scope, run: _Run, known: Mapping[Value, BaseSlice]) -> None:
        super().__init__(scope)
        self._scope, self._run = scope, run
        self._known.update(known)

    @override
    def _through(self, view: Value) -> BaseSlice | None:
        if (sides := alternatives(view)) and not self._run.is_fixed(view):
            assert isinstance(view.owner, Op)
            return self.of(sides[not self._scope.holds(view.owner.operands[0])])
        return super()._through(view)


def _is_integer(value: Value) -> bool:
    return isinstance(value.type, IntegerType | IndexType)

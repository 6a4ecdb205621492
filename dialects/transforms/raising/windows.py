"""`linalg-raise-loops`: a loop that accumulates shifted slices becomes a loop of its generic.

So `for i in range(3): out += w[i] * x[i : i + n]` is one op, which reads `x[d0 + d1]`.
"""

from __future__ import annotations

from typing import Any, NamedTuple

from dialects import arith, linalg, scf, tensor
from dialects.analysis.linear_forms import Form, LinearForms, build_form
from dialects.linalg.structured import shape_of
from dialects.shaped import mixed
from dialects.shaped.mixed import Index
from ir import builder
from ir.affine import AffineConstant, AffineDim, AffineExpr, AffineMap
from ir.analysis.effects import has_no_effects
from ir.core import Op, Value, clone_ops, used_from_above
from ir.passes.licm import hoist_invariants
from ir.passes.manager import register_pass
from ir.types import index

_COMBINERS = (arith.AddF, arith.AddI, arith.MaximumF, arith.MinimumF, arith.MaxSI, arith.MinSI)


class _Update(NamedTuple):
    """An op that combines one term with each element of a total."""

    op: linalg.Structured
    total: Value
    """The argument of its body that is the total so far."""


class _Axis(NamedTuple):
    """The part of a tensor's axis that all iterations together read, and the index into it."""

    offset: Form
    size: Index
    stride: Index
    place: AffineExpr | None
    """None for an axis of which every iteration reads the same one position."""


class _Read(NamedTuple):
    source: Value
    axes: list[_Axis]


@register_pass("linalg-raise-loops")
def raise_loops(root: Op) -> None:
    """Make each such `scf.for` on tensors, if its trip count is known, a reduction loop."""
    for loop in reversed(root.find(scf.For)):
        is_counted = loop.variable.type is index and arith.constant_int(loop.step) == 1
        count = loop.trip_count if is_counted and len(loop.results) == 1 else None
        if count and (update := _update_in(loop)) is not None and has_no_effects(loop):
            _Raiser(loop, count, update).run()


def _update_in(loop: scf.For) -> _Update | None:
    carried, op = loop.carried[0], loop.yielded[0].owner
    if not isinstance(op, linalg.Generic) or len(op.results) != 1 or op.parent_op is not loop:
        return None
    pairs = zip(op.body.arguments, op.operands, strict=True)
    totals = [argument for argument, value in pairs if value is carried and argument.is_used]
    if len(totals) != 1 or any(user is not op for user in carried.users):
        return None
    total, step = totals[0], op.yielded[0].owner
    if not isinstance(step, _COMBINERS) or total.users != [step] or step.lhs is step.rhs:
        return None
    if op.indexing_maps[total.index] is not op.output_maps[0] or len(step.result.users) > 1:
        return None
    is_new = op.output_maps[0].is_permutation and not op.reads(len(op.inputs))
    if total is not op.output_arguments[0] and not is_new:
        return None
    return _inner_sum(op, step, total) or _Update(op, total)


def _inner_sum(op: linalg.Generic, step: Op, total: Value) -> _Update | None:
    """In `out += a @ b`, the product can add to `out` rather than to zeros."""
    (term,) = [value for value in step.operands if value is not total]
    if term.owner is not op.body or not isinstance(step, arith.AddF | arith.AddI):
        return None
    inner = op.operands[term.index].owner
    if not isinstance(inner, linalg.Structured) or inner.parent is not op.parent:
        return None
    maps = op.indexing_maps[term.index], op.output_maps[0]
    if len(inner.results) != 1 or not all(map.is_identity for map in maps):
        return None
    fill, last, partial = inner.outputs[0].owner, inner.yielded[0].owner, inner.output_arguments[0]
    is_sum = type(last) is type(step) and partial.users == [last]
    from_zero = isinstance(fill, linalg.Fill) and arith.constant_value(fill.inputs[0]) == 0
    return _Update(inner, partial) if is_sum and from_zero else None


class _Raiser:
    """The new loop comes before the op's other reductions, which keeps the order of the terms."""

    def __init__(self, loop: scf.For, count: int, update: _Update) -> None:
        self.loop, self.count, (self.op, self.total) = loop, count, update
        self.forms = LinearForms()
        kinds = self.op.iterator_types
        self.position = len(kinds) if self.op.is_parallel else kinds.index(linalg.REDUCTION)
        self.rank = len(kinds) + 1
        others = [n for n in range(self.rank) if n != self.position]
        self.old_point = AffineMap.projection(self.rank, others)

    def run(self) -> None:
        hoist_invariants(self.loop)
        op, reads = self.op, dict[Value, _Read | None]()
        for value, map, element in zip(op.inputs, op.input_maps, op.input_arguments, strict=True):
            if element.is_used and element is not self.total:
                reads[element] = self._read(value, map)
        for value in filter(self.loop.contains, used_from_above(op)):
            reads[value] = self._read_element(value.owner)
        found = {element: read for element, read in reads.items() if read is not None}
        if len(found) < len(reads) or op.index_ops():
            return
        windows = self._windows(found)
        if windows is not None:
            with builder.before(self.loop):
                self.loop.replace(self._build(found, windows).results)

    def _windows(self, reads: dict[Value, _Read]) -> dict[int, int] | None:
        """The extents of the loops that no operand gives."""
        given = {axis.place for read in reads.values() for axis in read.axes}
        given.update(self.op.output_maps[0].compose(self.old_point).results)
        extents = list(self.op.static_extents())
        extents.insert(self.position, self.count)
        lacking = [loop for loop in range(self.rank) if AffineDim(loop) not in given]
        windows = {loop: extent for loop in lacking if (extent := extents[loop]) is not None}
        return windows if len(windows) == len(lacking) else None

    def _read(self, value: Value, map: AffineMap) -> _Read | None:
        indices, op = map.compose(self.old_point).results, value.owner
        if not self.loop.contains(value):
            return _Read(value, [_Axis(Form.of(0), 0, 0, each) for each in indices])
        if not isinstance(op, tensor.ExtractSlice):
            return None
        kept = iter(indices)
        places = [None if axis in op.dropped else next(kept) for axis in range(len(op.mixed_sizes))]
        parts = zip(op.mixed_offsets, op.mixed_sizes, op.mixed_strides, places, strict=True)
        return self._slice(op.source, [self._axis(*part) for part in parts])

    def _read_element(self, op: object) -> _Read | None:
        if not isinstance(op, tensor.Extract):
            return None
        return self._slice(op.source, [self._axis(at, 1, 1, None) for at in op.indices])

    def _slice(self, source: Value, axes: list[_Axis | None]) -> _Read | None:
        known = [axis for axis in axes if axis is not None]
        if len(known) < len(axes) or self.loop.contains(source):
            return None
        # A loop that would run out of bounds is valid text, but such a slice is not.
        for (offset, size, stride, _), extent in zip(known, shape_of(source), strict=True):
            last = first = offset.constant or 0
            if isinstance(size, int) and isinstance(stride, int):
                last += (size - 1) * stride
            if first < 0 or (extent is not None and last >= extent):
                return None
        return _Read(source, known)

    def _axis(self, at: Index, size: Index, stride: Index, old: AffineExpr | None) -> _Axis | None:
        line = self.forms.form(at).split(self.loop.variable)
        if line is None or (shift := line[0].constant) is None or shift < 0:
            return None
        if any(map(self.loop.contains, [*line[1].atoms, *mixed.dynamic_part([size, stride])])):
            return None
        offset = line[1] + self.forms.form(self.loop.lower) * shift
        if not shift:
            return _Axis(offset, size, stride, old)
        new = AffineDim(self.position)
        if old is None:
            return _Axis(offset, self.count, shift, new)
        if not isinstance(size, int) or not isinstance(stride, int) or min(size, stride) < 1:
            return None
        if size > 1 and isinstance(old, AffineConstant):
            return None
        span = (size - 1) * stride + (self.count - 1) * shift + 1
        return _Axis(offset, span, 1, old * stride + new * shift)

    def _build(self, reads: dict[Value, _Read], windows: dict[int, int]) -> linalg.Generic:
        op, inputs, maps = self.op, [], []
        for element, (source, axes) in reads.items():
            is_whole = element.owner is op.body and source is op.operands[element.index]
            inputs.append(source if is_whole else _build_slice(source, axes))
            maps.append(AffineMap(self.rank, 0, [a.place for a in axes if a.place is not None]))
        if windows:
            inputs.append(tensor.empty(list(windows.values()), self.total.type))
            maps.append(AffineMap.projection(self.rank, list(windows)))
        maps.append(op.output_maps[0].compose(self.old_point))
        kinds = list(op.iterator_types)
        kinds.insert(self.position, linalg.REDUCTION)

        def body(*elements: Value) -> Value:
            mapping: dict[Any, Any] = dict(zip(reads, elements, strict=False))
            mapping[self.total] = elements[-1]
            clone_ops(list(op.body)[:-1], mapping)
            result: Value = mapping[op.yielded[0]]
            return result

        return linalg.generic(inputs, self.loop.inits, maps, kinds, body)


def _build_slice(source: Value, axes: list[_Axis]) -> Value:
    offsets: list[Index] = [
        axis.offset.offset if axis.offset.constant is not None else build_form(axis.offset).value
        for axis in axes
    ]
    sizes, strides = [axis.size for axis in axes], [axis.stride for axis in axes]
    dropped = [number for number, axis in enumerate(axes) if axis.place is None]
    return tensor.extract_slice(source, offsets, sizes, strides, dropped)

"""`linalg-specialize-generic-ops`: give a generic the name of the op that does the same."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from dialects import arith, linalg, tensor
from dialects.linalg import catalog
from dialects.linalg.families import Pooling, Windowed
from dialects.linalg.named import Indexed, Product
from dialects.linalg.structured import element_of
from dialects.shaped import mixed
from ir import builder
from ir.affine import AffineDim, AffineMap
from ir.analysis.polynomials import from_affine
from ir.core import Op
from ir.passes.manager import register_pass
from ir.types import TensorType, i1

_NAMED: list[type[Indexed]] = [
    *(linalg.Dot, linalg.Matvec, linalg.Vecmat, linalg.Matmul, linalg.BatchMatmul),
    *(cls for cls in vars(catalog).values() if hasattr(cls, "signature")),
]
_POOLED_BY: dict[type[Op], str] = {
    arith.AddF: "add",
    arith.AddI: "add",
    arith.MaximumF: "max_signed",
    arith.MaxSI: "max_signed",
    arith.MinimumF: "min_signed",
    arith.MinSI: "min_signed",
}


@register_pass("linalg-specialize-generic-ops")
def specialize(root: Op) -> None:
    """Name the fills, transposes, broadcasts, products, convolutions and poolings on tensors."""
    for op in root.find(linalg.Generic):
        if len(op.results) == 1:
            with builder.before(op):
                named = _as_copy(op) if op.is_parallel else _as_reduction(op)
            if named is not None:
                named.result.name = op.result.name
                op.replace(named.results)


def _as_copy(op: linalg.Generic) -> Op | None:
    (element,), (output,) = op.yielded, op.outputs
    if op.body.first is not op.body.last or not op.output_maps[0].is_identity:
        return None
    if element.owner is not op.body:
        return linalg.fill(element, output)
    source, map = op.operands[element.index], op.indexing_maps[element.index]
    if not isinstance(source.type, TensorType) or not map.is_projected_permutation:
        return None
    axes, shape = list(map.positions or ()), tensor.type_of(output).shape
    if map.is_identity or source.type.shape != tuple(shape[axis] for axis in axes):
        return None
    if map.is_permutation:
        return linalg.Transpose(source, output, [axes.index(n) for n in range(len(axes))])
    added = [axis for axis in range(len(shape)) if axis not in axes]
    return linalg.Broadcast(source, output, added) if axes == sorted(axes) else None


def _as_reduction(op: linalg.Generic) -> Op | None:
    types = {element_of(value) for value in op.operands}
    if len(op.inputs) != 2 or len(types) > 1 or i1 in types:
        return None
    reduced = [loop for loop, kind in enumerate(op.iterator_types) if kind == linalg.REDUCTION]
    for cls, order in _candidates(op):
        inputs = [op.inputs[n] for n in order]
        maps = [*(op.indexing_maps[n] for n in order), op.output_maps[0]]
        if is_pooling := issubclass(cls, Pooling):
            maps[1] = AffineMap.projection(op.loop_count, reduced)
        if (steps := _match(cls, maps, op.iterator_types)) is not None:
            if is_pooling:
                extents = mixed.with_constants(op.extents())
                inputs[1] = tensor.empty([extents[loop] for loop in reduced], *types)
            return cls(inputs, op.outputs, **steps)
    return None


def _candidates(op: linalg.Generic) -> Iterator[tuple[type[Indexed], tuple[int, int]]]:
    """The named ops that have this body, each with the order in which it takes the inputs."""
    (a, b, total), steps = op.body.arguments, list(op.body)[:-1]
    if not steps or op.yielded[0].owner is not steps[-1]:
        return
    match steps:
        case [arith.MulF() | arith.MulI() as product, arith.AddF() | arith.AddI() as last]:
            if {*product.operands} == {a, b} and {*last.operands} == {product.result, total}:
                for cls in _NAMED:
                    if issubclass(cls, Product):
                        yield from ((cls, (0, 1)), (cls, (1, 0)))
        case [last] if {*last.operands} in ({a, total}, {b, total}):
            for cls in _NAMED:
                if issubclass(cls, Pooling) and cls.function == _POOLED_BY.get(type(last)):
                    yield cls, (0, 1) if a.is_used else (1, 0)


def _match(
    cls: type[Indexed], maps: Sequence[AffineMap], kinds: Sequence[str]
) -> dict[str, Any] | None:
    """The strides and dilations with which a named op has these maps, up to the order of loops."""
    usual = cls.signature.maps()
    ranks = [[len(map.results) for map in each] for each in (usual, maps)]
    if ranks[0] != ranks[1] or usual[0].dim_count != len(kinds):
        return None
    pairs = [
        pair
        for own, given in zip(usual, maps, strict=True)
        for pair in zip(own.results, given.results, strict=True)
    ]
    renamed = {own: given for own, given in pairs if isinstance(own, AffineDim)}
    loops = [renamed[AffineDim(n)] for n in range(len(kinds))]
    point = AffineMap(len(kinds), 0, loops)
    if not point.is_permutation:
        return None
    if [kinds[n] for n in point.positions or ()] != list(cls.signature.iterator_types):
        return None
    steps: dict[str, list[int]] = {linalg.PARALLEL: [], linalg.REDUCTION: []}
    for own, given in pairs:
        for loop in () if isinstance(own, AffineDim) else from_affine(own).atoms:
            assert isinstance(loop, AffineDim)
            kind = cls.signature.iterator_types[loop.position]
            steps[kind].append(from_affine(given).coefficient(renamed[loop]))
    strides, dilations = map(tuple, steps.values())
    if min((*strides, *dilations), default=1) < 1:
        return None
    is_windowed = issubclass(cls, Windowed)
    own_maps = cls.signature.maps(strides, dilations) if is_windowed else usual
    for own_map, given_map in zip(own_maps, maps, strict=True):
        if [*map(from_affine, own_map.compose(point).results)] != [
            *map(from_affine, given_map.results)
        ]:
            return None
    return {"strides": strides, "dilations": dilations} if is_windowed else {}

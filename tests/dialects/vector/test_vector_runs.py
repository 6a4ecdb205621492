"""The higher-level vector ops, run natively after `lower-vector`, against NumPy."""

import itertools
import random
from pathlib import Path

import numpy as np
import pytest

import ir
import pydsl
from support.comparison import assert_same
from support.upstream import UPSTREAM_LOWERING, mlir_opt, run_upstream

rng = np.random.default_rng(0)
ELEMENTS = {"float64": "f64", "int32": "i32", "int8": "i8", "bool": "i1"}


def numbers(*shape, dtype=np.float64):
    return np.asarray(rng.integers(-9, 10, shape), dtype)


def bits(*shape):
    return rng.random(shape) < 0.6


def spelled(array, container="vector"):
    extents = "".join(f"{extent}x" for extent in array.shape)
    return f"{container}<{extents}{ELEMENTS[array.dtype.name]}>"


def place(name, array):
    return f"%{name}_buffer[{', '.join(['%zero'] * array.ndim)}]"


class Batch:
    """Cases that are compiled together. Each computes `%result` from arrays held as vectors."""

    def __init__(self):
        self.functions, self.calls = [], []

    def add(self, body, expected, **arrays):
        """In `body`, `$name` is the type of `%name`. The one called `array` stays a memref."""
        expected = np.asarray(expected)
        arrays["result"] = np.zeros_like(expected)
        parameters, lines, types = [], ["%zero = arith.constant 0 : index"], {}
        for name, array in arrays.items():
            buffer, element = spelled(array, "memref"), ELEMENTS[array.dtype.name]
            parameters.append(f"%{name}_buffer: {buffer}")
            types[name] = buffer if name == "array" else spelled(array) if array.ndim else element
            if name in ("array", "result"):
                continue
            if array.ndim:
                lines.append(f"%{name}_padding = ub.poison : {element}")
                read = f"vector.transfer_read {place(name, array)}, %{name}_padding"
                lines.append(f"%{name} = {read} : {buffer}, {types[name]}")
            else:
                lines.append(f"%{name} = memref.load {place(name, array)} : {buffer}")
        for name, type in types.items():
            body = body.replace(f"${name}", type)
        target, buffer = place("result", expected), spelled(expected, "memref")
        if expected.ndim:
            end = f"vector.transfer_write %result, {target} : {types['result']}, {buffer}"
        else:
            end = f"memref.store %result, {target} : {buffer}"
        header = f"func.func @f{len(self.calls)}({', '.join(parameters)}) {{"
        self.functions.append("\n".join([header, *lines, body, end, "return }"]))
        self.calls.append((list(arrays.values()), expected))

    def check(self):
        module = pydsl.jit("\n".join(self.functions))
        for number, (arguments, expected) in enumerate(self.calls):
            getattr(module, f"f{number}")(*arguments)
            assert_same(arguments[-1], expected, self.functions[number])


@pytest.fixture
def batch():
    return Batch()


def masked(op, passthru=""):
    return f"%result = vector.mask %mask{passthru} {{ {op} }} : $mask -> $result"


class Transfer:
    """A random transfer: each axis of its vector runs along an axis of the array, or repeats."""

    def __init__(self, choose, may_repeat):
        self.array = numbers(3, 4, 5)
        self.start = [choose.randrange(extent) for extent in self.array.shape]
        self.along = choose.sample([0, 1, 2, *[None] * 2 * may_repeat], choose.randint(1, 3))
        self.shape = [choose.randint(1, 3) for _ in self.along]
        self.order = [self.along.index(axis) for axis in range(3) if axis in self.along]
        self.mask = bits(*[self.shape[own] for own in self.order] or [1])
        self.masking = choose.choice(["none", "operand", "region"])

    def lanes(self):
        """Each position of the vector, its place in the array or None, and its mask."""
        for position in itertools.product(*map(range, self.shape)):
            index = list(self.start)
            for own in self.order:
                index[self.along[own]] += position[own]
            inside = all(np.less(index, self.array.shape))
            bit = self.mask[tuple(position[own] for own in self.order) or 0]
            yield position, tuple(index) if inside else None, bit or self.masking == "none"

    def text(self, op, operands, types):
        constants = "".join(
            f"%i{n} = arith.constant {i} : index\n" for n, i in enumerate(self.start)
        )
        results = ", ".join("0" if axis is None else f"d{axis}" for axis in self.along)
        mask = ", %mask" if self.masking == "operand" else ""
        layout = f"{{permutation_map = affine_map<(d0, d1, d2) -> ({results})>}}"
        return constants, f"{op} %array_buffer[%i0, %i1, %i2]{operands}{mask} {layout} : {types}"


def test_reads(batch):
    choose = random.Random(1)
    for _ in range(20):
        case = Transfer(choose, may_repeat=True)
        passthru = numbers(*case.shape) + 0.25
        expected = passthru.copy() if case.masking == "region" else np.full(case.shape, 0.5)
        for position, index, selected in case.lanes():
            if selected:
                expected[position] = 0.5 if index is None else case.array[index]
        constants, op = case.text("vector.transfer_read", ", %padding", "$array, $result")
        body = masked(op, ", %passthru") if case.masking == "region" else f"%result = {op}"
        others = {"padding": np.array(0.5), "mask": case.mask, "passthru": passthru}
        batch.add(constants + body, expected, array=case.array, **others)
    batch.check()


def test_writes(batch):
    choose, written = random.Random(2), []
    for _ in range(14):
        case = Transfer(choose, may_repeat=False)
        value, expected = numbers(*case.shape) + 0.5, case.array.copy()
        for position, index, selected in case.lanes():
            if selected and index is not None:
                expected[index] = value[position]
        constants, op = case.text("vector.transfer_write %value,", "", "$value, $array")
        body = f"vector.mask %mask {{ {op} }} : $mask" if case.masking == "region" else op
        body += "\n%result = arith.constant 0.0 : f64"
        batch.add(constants + body, 0.0, array=case.array, value=value, mask=case.mask)
        written.append((case.array, expected))
    batch.check()
    for array, expected in written:
        assert_same(array, expected)


def test_masked_load_of_several_rows(batch):
    array, mask, rest = numbers(3, 4), bits(2, 3), numbers(2, 3) + 0.5
    body = (
        "%result = vector.maskedload %array_buffer[%zero, %zero], %mask, %rest"
        " : $array, $mask, $rest into $result"
    )
    batch.add(body, np.where(mask, array[:2, :3], rest), array=array, mask=mask, rest=rest)
    batch.check()


def test_gathers(batch):
    array, at, rest = numbers(8), np.array([6, 0, 3, 3], np.int32), numbers(4) + 0.5
    own, mask = np.array([1, 1, 0, 1], bool), np.array([1, 0, 1, 1], bool)
    op = (
        "vector.gather %array_buffer[%zero] [%at], %own, %rest"
        " : $array, $at, $own, $rest into $rest"
    )
    arrays = {"array": array, "at": at, "own": own, "rest": rest, "mask": mask}
    batch.add(f"%result = {op}", np.where(own, array[at], rest), **arrays)
    batch.add(masked(op), np.where(own & mask, array[at], rest), **arrays)
    batch.check()


def contraction(subscripts):
    operands = subscripts.replace("->", ",").split(",")
    loops = sorted(set("".join(operands)))
    maps = ", ".join(
        f"affine_map<({', '.join(loops)}) -> ({', '.join(each)})>" for each in operands
    )
    kinds = ", ".join('"parallel"' if loop in operands[2] else '"reduction"' for loop in loops)
    traits = f"{{indexing_maps = [{maps}], iterator_types = [{kinds}]}}"
    return loops, operands, f"vector.contract {traits} %a, %b, %start : $a, $b into $result"


def test_contractions(batch):
    extents = {"b": 2, "i": 3, "j": 4, "k": 2, "l": 3}
    for subscripts in ("k,k->", "ki,k->i", "ik,kj->ji", "bik,bjk->bij", "ikl,lk->i"):
        loops, operands, op = contraction(subscripts)
        a, b, start = (numbers(*[extents[loop] for loop in each]) for each in operands)
        batch.add(f"%result = {op}", start + np.einsum(subscripts, a, b), a=a, b=b, start=start)
        mask = bits(*[extents[loop] for loop in loops])
        expected = start + np.einsum(f"{''.join(loops)},{subscripts}", mask, a, b)
        batch.add(masked(op), expected, a=a, b=b, start=start, mask=mask)
    a, b = numbers(2, 3, dtype=np.int8) * 12, numbers(3, 2, dtype=np.int8) * 12
    start = numbers(2, 2, dtype=np.int32)
    op = contraction("ik,kj->ij")[2]
    batch.add(f"%result = {op}", start + a.astype(np.int32) @ b, a=a, b=b, start=start)
    batch.check()


def test_outer_products(batch):
    a, b, start, mask = numbers(2), numbers(3), numbers(2, 3), bits(2, 3)
    batch.add("%result = vector.outerproduct %a, %b : $a, $b", np.outer(a, b), a=a, b=b)
    batch.add("%result = vector.outerproduct %a, %b : $a, $b", a * 3, a=a, b=np.array(3.0))
    op = "vector.outerproduct %a, %b, %start {kind = #vector.kind<maximumf>} : $a, $b"
    expected = np.where(mask, np.maximum(np.outer(a, b), start), start)
    batch.add(masked(op), expected, a=a, b=b, start=start, mask=mask)
    batch.check()


KINDS = {
    "add": (np.add, np.float64),
    "mul": (np.multiply, np.int32),
    "minimumf": (np.minimum, np.float64),
    "maxnumf": (np.fmax, np.float64),
    "minsi": (np.minimum, np.int8),
    "maxsi": (np.maximum, np.int8),
    "and": (np.bitwise_and, np.int32),
    "xor": (np.bitwise_xor, np.int32),
}


def test_masked_reductions(batch):
    for (kind, (ufunc, dtype)), axes in zip(
        KINDS.items(), itertools.cycle([(0,), (0, 2), (0, 1, 2)])
    ):
        a, mask = numbers(2, 3, 2, dtype=dtype), bits(2, 3, 2)
        start = np.full_like(a.sum(axes), 3, dtype)
        expected = ufunc.reduce(a, axes, dtype, initial=3, where=mask)
        op = f"vector.multi_reduction <{kind}>, %a, %start {list(axes)} : $a to $result"
        batch.add(masked(op), expected, a=a, start=start, mask=mask)
    a, mask = numbers(5), bits(5)
    batch.add(masked("vector.reduction <add>, %a : $a into f64"), a[mask].sum(), a=a, mask=mask)
    batch.check()


def test_scans(batch):
    a, start = numbers(2, 4), numbers(2)
    op = "vector.scan <add>, %a, %start {{inclusive = {}, reduction_dim = 1}} : $a, $start"
    exclusive = np.column_stack([start, a[:, :-1]]).cumsum(1)
    batch.add("%result, %last = " + op.format("true"), a.cumsum(1), a=a, start=start)
    batch.add("%result, %last = " + op.format("false"), exclusive, a=a, start=start)
    batch.add("%all, %result = " + op.format("false"), exclusive[:, -1], a=a, start=start)
    batch.check()


def rearranged(choose, a):
    """A random op on `%in`, which holds `a`, and the array that it gives."""
    depth = choose.randint(1, a.ndim) if a.ndim else 0
    position = [choose.randrange(extent) for extent in a.shape[:depth]]
    match choose.choice(["broadcast", "extract", "insert", "transpose", "cast"]) if depth else "":
        case "extract":
            return f"vector.extract %in{position} : $out from $in", np.asarray(a[tuple(position)])
        case "insert":
            changed, position = a.copy(), position + [0] * (a.ndim - depth)
            changed[tuple(position)] = 0.5
            return f"vector.insert %half, %in{position} : f64 into $in", changed
        case "transpose":
            order = choose.sample(range(a.ndim), a.ndim)
            return f"vector.transpose %in, {order} : $in to $out", a.transpose(order)
        case "cast":
            return "vector.shape_cast %in : $in to $out", a.reshape(a.shape[::-1])
    shape = [2] * (a.ndim < 3) + [choose.choice([1, 3]) if n == 1 else n for n in a.shape]
    return "vector.broadcast %in : $in to $out", np.broadcast_to(a, shape)


def test_chains_of_rearrangements_keep_their_meaning(batch):
    """The pipeline canonicalizes, so this tries the patterns that look through such ops."""
    choose = random.Random(3)
    for _ in range(40):
        value = start = numbers(*choose.choice([(2, 1), (1, 3), (2, 3)]))
        name, lines = "%start", ["%half = arith.constant 0.5 : f64"]
        for new_name in ("%a", "%b", "%c", "%result"):
            op, new = rearranged(choose, value)
            for key, array in (("$in", value), ("$out", new)):
                op = op.replace(key, spelled(array) if array.ndim else "f64")
            lines.append(f"{new_name} = {op.replace('%in', name)}")
            name, value = new_name, new
        batch.add("\n".join(lines), value.copy(), start=start)
    batch.check()


def test_program_prints_as_under_upstreams_passes():
    source = (Path(__file__).parent / "program.mlir").read_text()
    first = "--lower-vector-multi-reduction", "--lower-vector-mask", "--convert-vector-to-scf"
    expected = run_upstream(mlir_opt(source, *first, *UPSTREAM_LOWERING))
    module = ir.parse(source)
    ir.run_passes(module, "convert-linalg-to-loops,lower-vector,convert-scf-to-cf,convert-to-llvm")
    assert len(expected.splitlines()) == 7
    assert run_upstream(str(module)) == expected


@pytest.mark.parametrize(("shape", "reason"), [("2x[4]", "scalable"), ("512x512", "more than")])
def test_vectors_that_cannot_be_unrolled_are_refused(shape, reason):
    module = ir.parse(f"""
    func.func @f(%a: memref<?x?xf32>, %v: vector<{shape}xf32>, %i: index) {{
      vector.transfer_write %v, %a[%i, %i] : vector<{shape}xf32>, memref<?x?xf32>
      return
    }}""")
    with pytest.raises(ir.IRError, match=f"3:7: .*transfer_write.*{reason}"):
        ir.run_passes(module, "lower-vector")

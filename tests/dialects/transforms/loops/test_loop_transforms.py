"""The transformations of `scf.for` loops, and their legality queries."""

import itertools
import random

import pytest

import ir
from dialects import arith, func, memref, scf
from dialects.analysis.aliasing import Aliases
from dialects.hints import LOOP_HINTS
from dialects.transforms.loops.distribute import distribute, distribution_obstacles
from dialects.transforms.loops.fuse import fuse, fusion_obstacles
from dialects.transforms.loops.hints import set_hints
from dialects.transforms.loops.interchange import interchange, interchange_obstacles
from dialects.transforms.loops.jam import Jam
from dialects.transforms.loops.legality import parallel_obstacles
from dialects.transforms.loops.tile import tile, tiling_obstacles
from dialects.transforms.loops.versioning import version

GRID = "memref<?x?xindex>"


def program(body, noalias=True):
    """A function of two grids, and its loops from the top of the text down."""
    mark = "{llvm.noalias}" * noalias
    module = ir.parse(f"""
        func.func @f(%a: {GRID} {mark}, %b: {GRID} {mark}, %n: index, %ok: i1) {{
          %c1 = arith.constant 1 : index
          %c3 = arith.constant 3 : index
          {body}
          return
        }}""")
    return module, module.find(scf.For)


def loop(variable, body, upper="%n", step="%c1"):
    return f"scf.for %{variable} = %c1 to {upper} step {step} {{\n{body}\n}}\n"


def update(target, source, rows=0, columns=0):
    """`target[i, j] = 3 * source[i + rows, j + columns] + j`"""
    return f"""
        %rows = arith.constant {rows} : index
        %columns = arith.constant {columns} : index
        %row = arith.addi %i, %rows : index
        %column = arith.addi %j, %columns : index
        %x = memref.load %{source}[%row, %column] : {GRID}
        %y = arith.muli %x, %c3 : index
        %z = arith.addi %y, %j : index
        memref.store %z, %{target}[%i, %j] : {GRID}"""


def run(module, n=6, ok=True):
    """Interpret the function, and give its grids."""
    grids = [{(i, j): k + 9 * i + j for i in range(9) for j in range(9)} for k in (0, 100)]
    (function,) = module.find(func.Func)
    values = dict(zip(function.arguments, [*grids, n, ok], strict=True))

    def execute(block):
        for op in block:
            operands = [values[value] for value in op.operands]
            match op:
                case scf.For():
                    for values[op.variable] in range(*operands):
                        execute(op.body.entry)
                case scf.If():
                    for taken in op.regions[0 if operands[0] else 1].blocks:
                        execute(taken)
                case memref.Load():
                    values[op.result] = operands[0][tuple(operands[1:])]
                case memref.Store():
                    operands[1][tuple(operands[2:])] = operands[0]
                case arith.Constant():
                    values[op.result] = arith.constant_value(op.result)
                case arith.CmpI(predicate="slt"):
                    values[op.result] = operands[0] < operands[1]
                case arith.Select():
                    values[op.result] = operands[1] if operands[0] else operands[2]
                case arith.IntegerBinary():
                    values[op.result] = type(op).compute(*operands)
                case _ if op.name == "cf.assert":
                    if not operands[0]:
                        raise ValueError
                case _:
                    assert op is block.last

    ir.verify(module)
    execute(function.body.entry)
    return grids


def reasons(module, query, *arguments, **options):
    """The messages of a query, which must leave the module as it is."""
    before = ir.to_text(module)
    messages = [error.message for error in query(*arguments, Aliases(module), **options)]
    assert ir.to_text(module) == before
    return messages


SHIFTS = list(itertools.product((-1, 0, 1), repeat=2))


@pytest.mark.parametrize(("rows", "columns"), SHIFTS)
def test_interchange_is_refused_exactly_when_it_changes_the_result(rows, columns):
    module, (i, j) = program(loop("i", loop("j", update("a", "a", rows, columns))))
    expected, refusals = run(module), reasons(module, interchange_obstacles, [j, i])
    new = interchange([j, i])
    assert new[i].parent_op is new[j]
    assert bool(refusals) == (run(module) != expected) == (rows * columns < 0)


@pytest.mark.parametrize(("rows", "columns"), SHIFTS)
def test_fusion_is_refused_exactly_when_it_changes_the_result(rows, columns):
    bodies = update("a", "a"), update("b", "a", rows, columns)
    module, (first, _, second, _) = program("".join(loop("i", loop("j", b)) for b in bodies))
    expected, refusals = run(module), reasons(module, fusion_obstacles, first, second)
    fuse(first, second)
    assert len(module.find(scf.For)) == 3
    assert bool(refusals) == (run(module) != expected) == (rows > 0)


@pytest.mark.parametrize(("rows", "columns"), SHIFTS)
def test_a_loop_is_parallel_unless_it_carries_a_dependence(rows, columns):
    module, (i, j) = program(loop("i", loop("j", update("a", "a", rows, columns))))
    assert bool(reasons(module, parallel_obstacles, i)) == (rows != 0)
    assert bool(reasons(module, parallel_obstacles, j)) == (rows == 0 and columns != 0)


@pytest.mark.parametrize("rows", [1, 2, 3])
def test_a_distance_must_be_a_multiple_of_the_step(rows):
    module, (i, _) = program(loop("i", loop("j", update("a", "a", rows)), step="%c3"))
    assert bool(reasons(module, parallel_obstacles, i)) == (rows == 3)


@pytest.mark.parametrize("step", ["%c1", "%c3"])
def test_tiles_are_independent_unless_they_overlap(step):
    points = loop("i", loop("j", update("a", "a")), upper="%end").replace("%c1", "%t", 1)
    module, (t, *_) = program(loop("t", f"%end = arith.addi %t, %c3 : index\n{points}", step=step))
    assert bool(reasons(module, parallel_obstacles, t)) == (step == "%c1")


@pytest.mark.parametrize("upper", ["%i", "%n"])
def test_the_rows_of_a_triangle_may_be_mirrored_at_once(upper):
    mirror = f"\nmemref.store %z, %a[%j, %i] : {GRID}"
    module, (i, _) = program(loop("i", loop("j", update("a", "a") + mirror, upper=upper)))
    assert bool(reasons(module, parallel_obstacles, i)) == (upper == "%n")


@pytest.mark.parametrize("lower", ["%i", "%c1"])
def test_subscripts_whose_ranges_are_apart_never_meet(lower):
    body = f"%x = memref.load %a[%i, %k] : {GRID}\nmemref.store %x, %a[%i, %j] : {GRID}"
    columns = loop("j", loop("k", body, upper="%i")).replace("%c1", lower, 1)
    module, (_, j, _) = program(loop("i", columns))
    assert bool(reasons(module, parallel_obstacles, j)) == (lower == "%c1")


def test_arguments_may_overlap_unless_they_are_noalias():
    for noalias in (True, False):
        module, (i, _) = program(loop("i", loop("j", update("a", "b", 1))), noalias)
        assert bool(reasons(module, parallel_obstacles, i)) != noalias


def test_an_op_with_unknown_effects_keeps_its_order():
    module, (i,) = program(loop("i", "vector.print %i : index"))
    assert "running iterations at once" in reasons(module, parallel_obstacles, i)[0]


@pytest.mark.parametrize(
    ("step", "size", "n"), [*itertools.product(("%c1", "%c3"), (2, 4), (0, 8))]
)
def test_tiling_keeps_the_iterations(step, size, n):
    module, (i, _) = program(loop("i", loop("j", update("a", "a", -1, 1)), step=step))
    expected = run(module, n)
    assert not any(tiling_obstacles(i))
    assert tile(i, size) is i.parent_op
    assert run(module, n) == expected


def test_a_loop_with_an_unknown_step_is_not_tiled():
    _, (i,) = program(loop("i", "", step="%n"))
    assert any(tiling_obstacles(i))


@pytest.mark.parametrize("seed", range(20))
def test_a_legal_order_of_tiles_keeps_the_result(seed):
    rng = random.Random(seed)
    module, (i, j) = program(loop("i", loop("j", update("a", "a", *rng.choice(SHIFTS)))))
    expected, tiles = run(module), {tile(i, 2): i, tile(j, 3): j}
    assert not reasons(module, interchange_obstacles, [i.parent_op, i, j.parent_op, j], tiles=tiles)
    order = rng.sample([*tiles], 2) + rng.sample([i, j], 2)
    if not reasons(module, interchange_obstacles, order, tiles=tiles):
        interchange(order, tiles)
    assert run(module) == expected


def test_a_range_cannot_leave_the_loop_that_it_depends_on():
    module, (i, j) = program(loop("i", loop("j", update("a", "b"), upper="%i")))
    (reason,) = reasons(module, interchange_obstacles, [j, i])
    assert "the range of this loop depends on" in reason


def test_an_invariant_check_is_hoisted_and_fails_only_if_the_loop_runs():
    module, (i, j) = program(loop("i", 'cf.assert %ok, "no"\n' + loop("j", update("a", "b"))))
    expected = run(module)
    assert not reasons(module, interchange_obstacles, [j, i])
    interchange([j, i])
    assert run(module) == expected
    run(module, n=1, ok=False)
    with pytest.raises(ValueError):
        run(module, ok=False)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (f"memref.store %i, %b[%i, %i] : {GRID}\n", ""),
        ('%small = arith.cmpi slt, %i, %c3 : index\ncf.assert %small, "no"\n', ""),
        ("", 'cf.assert %ok, "no"'),
    ],
)
def test_other_statements_between_the_loops_forbid_an_interchange(before, after):
    module, (i, j) = program(loop("i", before + loop("j", update("a", "a")) + after))
    assert "lies between the loops" in reasons(module, interchange_obstacles, [j, i])[0]


def test_fusion_needs_neighbours_with_one_range():
    store = f"memref.store %n, %b[%n, %n] : {GRID}\n"
    module, (a, b, c) = program(loop("i", "") + loop("i", "", "%c3") + store + loop("i", "", "%c3"))
    assert "same range" in reasons(module, fusion_obstacles, a, b)[0]
    assert "does not follow" in reasons(module, fusion_obstacles, b, a)[0]
    assert "lies between" in reasons(module, fusion_obstacles, b, c)[0]
    assert "not directly inside" in reasons(module, interchange_obstacles, [b, a])[0]


def test_a_vector_hint_names_its_width():
    _, (_, j) = program(loop("i", loop("j", update("a", "b"))))
    set_hints(j, vectorize=4)
    assert "width = 4" in str(j.attributes[LOOP_HINTS])


@pytest.mark.parametrize(("rows", "columns"), SHIFTS)
def test_a_jam_is_refused_exactly_when_it_changes_the_result(rows, columns):
    module, (i, _) = program(loop("i", loop("j", update("a", "a", rows, columns))))
    expected, jam = run(module), Jam(i, Aliases(module))
    refusals = list(jam.obstacles())
    assert len(jam.apply(3).find(scf.For)) == 2
    assert bool(refusals) == (run(module) != expected) == (rows * columns < 0)


@pytest.mark.parametrize("is_before", [True, False])
@pytest.mark.parametrize("rows", [-1, 0, 1])
def test_distribution_is_refused_exactly_when_it_changes_the_result(rows, is_before):
    store = f"memref.store %n, %a[%i, %c3] : {GRID}\n"
    inner = loop("j", update("b", "a", rows))
    module, band = program(loop("i", store + inner if is_before else inner + store))
    expected, refusals = run(module), reasons(module, distribution_obstacles, band)
    distribute(band, Aliases(module))
    assert not reasons(module, interchange_obstacles, band[::-1])
    assert bool(refusals) == (run(module) != expected) == (rows == (1 if is_before else -1))


def test_both_versions_of_a_loop_do_its_work():
    module, (i, _) = program(loop("i", loop("j", update("a", "b"))))
    expected = run(module)
    choice = version(i, module.find(func.Func)[0].arguments[3])
    assert i.parent is choice.then_region.entry
    assert run(module, ok=True) == run(module, ok=False) == expected

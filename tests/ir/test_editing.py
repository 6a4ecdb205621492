"""Changing, walking, copying and comparing IR."""

import copy
import pickle
import random

import pytest

import ir
from ir import builder
from ir.analysis.dominance import DominatorTree
from ir.attributes import IntegerAttr
from ir.core import UnregisteredOp, used_from_above
from ir.types import i8
from support import demo_dialect as demo

TEXT = """
%a = demo.constant 1 : i8
"t.outer"() ({
^entry(%x: i8):
  %b = demo.add %a, %x : i8
  demo.fork(%b) ^next : i8
^next:
  demo.scope { %c = add %b, %b : i8 }
  demo.end
}) : () -> ()
"""


def names(ops):
    return " ".join(op.name.partition(".")[2] for op in ops)


def test_walks():
    module = ir.parse(TEXT, True)
    assert names(module.walk()) == "module constant outer add fork scope add end end"
    assert names(module.walk_post()) == "constant add fork add end scope end outer module"


def test_uses_follow_every_change():
    a, b = ir.Block([i8, i8]).arguments
    twice, once = demo.Add(a, a), demo.Add(a, b)
    assert (a.users, b.only_user) == ([twice, once], once)
    a.replace_uses(b, where=lambda op: op is twice)
    assert (twice.operands, a.users) == ((b, b), [once])
    twice.lhs = once.result
    with pytest.raises(ir.IRError, match="still uses it"):
        once.erase()
    twice.erase()
    once.erase()
    assert not a.is_used and not b.is_used


def test_a_block_agrees_with_a_list_under_random_edits():
    generator, block, model = random.Random(0), ir.Block(), []
    for _ in range(2000):
        place = generator.randint(0, len(model))
        if place < len(model) and generator.random() < 0.4:
            model.pop(place).erase()
        else:
            op = demo.End.create()
            block.insert(op, model[place] if place < len(model) else None)
            model.insert(place, op)
        if model:
            i, j = generator.choices(range(len(model)), k=2)
            assert model[i].is_before(model[j]) == (i < j)
    assert list(block) == model == list(reversed(block))[::-1]


def test_insertion_points_nest():
    module = ir.Module()
    with module.body:
        one = demo.Constant(IntegerAttr(1, i8))
        with builder.before(one):
            demo.Options(0, 0)
        demo.Add(one.result, one.result)
    assert names(module.children()) == "options constant add"
    ir.verify(module)


@pytest.mark.parametrize(
    "duplicate", [ir.Module.clone, copy.deepcopy, lambda module: pickle.loads(pickle.dumps(module))]
)
def test_copies_are_equivalent_and_independent(duplicate):
    module = ir.parse(TEXT, True)
    twin = duplicate(module)
    assert ir.equivalent(module, twin)
    assert ir.to_text(twin, locations=True) == ir.to_text(module, locations=True)
    add = twin.find(demo.Add)[0]
    add.set_operands(add.operands[::-1])
    assert not ir.equivalent(module, twin)


def test_values_used_from_above():
    constant, outer = ir.parse(TEXT, True).children()
    assert used_from_above(outer) == [constant.result]


def test_a_broken_op_still_prints():
    (value,) = ir.Block([i8]).arguments
    assert str(demo.Slice.create([value])) == '"demo.slice"(<<UNKNOWN SSA VALUE>>) : (i8) -> ()'


def test_dominance_agrees_with_its_definition():
    generator = random.Random(1)
    for _ in range(100):
        region = ir.Region(ir.Block() for _ in range(8))
        for block in region.blocks:
            targets = generator.sample(region.blocks[1:], generator.randint(0, 2))
            block.append(UnregisteredOp.named("t.br").create(successors=targets))
        tree = DominatorTree(region)
        for removed in region.blocks:
            reached = [region.entry] if removed is not region.entry else []
            for block in reached:
                reached += {*block.successors} - {removed, *reached}
            for block in region.blocks:
                assert tree.dominates(removed, block) == (block not in reached)

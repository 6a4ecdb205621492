"""Random programs give the same results after our passes as before.

Both versions are lowered by upstream's passes and run natively, so nothing of ours is the oracle.
"""

import ctypes
import functools
import itertools
import random

import llvmlite.binding as llvm
import pytest

import ir
from dialects import arith, func, math, scf
from ir.builtin import Module
from ir.types import FunctionType, i1, i8, i32, i64, index
from support.upstream import upstream_llvm_ir

SEEDS = range(25)
INPUTS = list(itertools.product([0, 1, -1, 7, -(2**63)], [0, 3, -128, 2**40 + 1]))
TYPES = [i1, i1, i8, i32, i64, i64, index]
NUMBERS = [0, 0, 1, 1, -1, -1, 2, 3, 127, -128]
TOTAL = [
    *(arith.AddI, arith.SubI, arith.MulI, arith.AndI, arith.OrI, arith.XOrI) * 2,
    *(arith.MaxSI, arith.MaxUI, arith.MinSI, arith.MinUI),
]
BY_CONSTANT = [
    *(arith.DivSI, arith.DivUI, arith.RemSI, arith.RemUI, arith.FloorDivSI),
    *(arith.CeilDivSI, arith.CeilDivUI, arith.ShLI, arith.ShRSI, arith.ShRUI),
]
PREDICATES = ["eq", "ne", "eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"]


class Writer:
    """Writes one function of two integers. It favours reusing values, as patterns need."""

    def __init__(self, seed, callees):
        self.random = random.Random(seed)
        self.callees = callees
        self.values = []
        self.depth = 0

    def function(self, name, visibility):
        function = func.Func(name, FunctionType([i64, i64], [i64]), visibility)
        with function.body:
            self.values = list(function.arguments)
            self.statements(8)
            total = arith.constant(0, i64)
            for value in [value for value in self.values if self.chance(0.5)]:
                scaled = arith.MulI(total, arith.constant(1_000_003, i64)).result
                total = arith.AddI(scaled, arith.resize(value, i64)).result
            func.Return([total])

    def chance(self, probability):
        return self.random.random() < probability

    def pick(self, type):
        fitting = [value for value in self.values if value.type is type]
        if self.chance(0.2):
            return arith.constant(self.random.choice(NUMBERS), type)
        if fitting:
            return self.random.choice(fitting[-self.random.choice([1, 3, 99]) :])
        source = self.random.choice(self.values)
        return arith.resize(source, type, signed=self.chance(0.5))

    def some(self):
        return [self.pick(self.random.choice(TYPES)) for _ in range(self.random.randrange(4))]

    def statements(self, count):
        for _ in range(count):
            nested = [self.branch, self.branch, self.counted, self.conditional, self.switch]
            is_nested = self.depth < 2 and self.chance(0.3)
            self.values += self.random.choice(nested)() if is_nested else self.plain().results

    def plain(self):
        choice, type = self.random.choice, self.random.choice(TYPES)
        match self.random.randrange(9):
            case 0:
                return arith.CmpI(choice(PREDICATES), self.pick(type), self.pick(type))
            case 1:
                return arith.Select(self.pick(i1), self.pick(type), self.pick(type))
            case 2:
                return arith.XOrI(self.pick(i1), arith.constant(1, i1))
            case 3 if type is not i1:
                return choice(BY_CONSTANT)(self.pick(type), arith.constant(choice([1, 3]), type))
            case 4:
                middle = arith.resize(self.pick(type), choice(TYPES), signed=self.chance(0.5))
                final = arith.resize(middle, choice(TYPES), signed=self.chance(0.5))
                return arith.OrI(final, final)
            case 5 if self.callees:
                return func.Call(choice(self.callees), [self.pick(i64), self.pick(i64)], [i64])
            case 6 if type in (i8, i32):
                extended = [arith.AddUIExtended, arith.MulSIExtended, arith.MulUIExtended]
                return choice(extended)(self.pick(type), self.pick(type))
            case 7 if type in (i8, i32):
                counts = [math.CtPop, math.CountLeadingZeros, math.CountTrailingZeros, math.AbsI]
                return choice(counts)(self.pick(type))
        return choice(TOTAL)(self.pick(type), self.pick(type))

    def block(self, arguments, like):
        """Fill a block, and give values with the types of `like`, often the arguments again."""
        outer, self.values = self.values, [*self.values, *arguments]
        self.depth += 1
        self.statements(self.random.randrange(5))
        given = [self.pick(value.type) for value in like]
        self.values, self.depth = outer, self.depth - 1
        return given

    def branch(self):
        condition, results = self.pick(i1), []
        for _ in range(self.random.choice([1, 1, 2, 3])):
            arm = functools.partial(self.block, results, self.some())
            results = [*results, *scf.if_else(condition, arm, arm)]
        return results

    def switch(self):
        like = self.some()
        # Upstream's lowering drops the high half of the flag.
        flag = arith.resize(self.pick(i32), index)
        op = scf.IndexSwitch(flag, [0, -1, 3], [value.type for value in like])
        for region in op.regions:
            with region:
                scf.Yield(self.block([], like))
        return op.results

    def counted(self):
        upper = arith.AndI(self.pick(index), arith.constant(3, index)).result
        lower, step = (arith.constant(self.random.randint(n, 2), index) for n in (0, 1))
        inits = self.some()
        return scf.for_loop(lower, upper, step, inits, lambda *given: self.block(given, inits))

    def conditional(self):
        """A while loop, often with its body guarded in the first region. A counter ends it."""
        inits, passed = self.some(), self.some()
        limit, one = arith.constant(4, i32), arith.constant(1, i32)
        loop = scf.While([one, *inits], [i32, *(value.type for value in passed)])
        with loop.before as before:
            counter = before.arguments[0]
            flag, *values = self.block(before.arguments, [arith.constant(0, i1), *passed])
            more = arith.AndI(arith.CmpI("slt", counter, limit).result, flag).result
            if self.chance(0.6):
                body = functools.partial(self.block, before.arguments, passed)
                values = scf.if_else(more, body, lambda: values)
            scf.Condition(more, [counter, *values])
        with loop.after as after:
            following = arith.AddI(after.arguments[0], one).result
            scf.Yield([following, *self.block(after.arguments, inits)])
        return loop.results


@functools.cache
def original():
    module = Module()
    with module.body:
        for seed in SEEDS:
            Writer(f"helper {seed}", []).function(f"helper{seed}", "private")
            Writer(seed, [f"helper{seed}"]).function(f"f{seed}", None)
    return str(module)


@functools.cache
def results_of(text):
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    machine = llvm.Target.from_default_triple().create_target_machine(opt=0)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(upstream_llvm_ir(text)), machine)
    signature = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64, ctypes.c_int64)
    functions = {seed: signature(engine.get_function_address(f"f{seed}")) for seed in SEEDS}
    return {seed: [function(*pair) for pair in INPUTS] for seed, function in functions.items()}


@pytest.mark.parametrize(
    "pipeline",
    [
        "inline,canonicalize,cse,canonicalize",
        "sccp,loop-invariant-code-motion,arith-expand",
        "convert-scf-to-cf,inline,sccp,canonicalize",
    ],
)
def test_passes_keep_results(pipeline):
    module = ir.parse(original())
    ir.run_passes(module, pipeline)
    assert results_of(str(module)) == results_of(original())

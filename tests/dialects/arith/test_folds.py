"""Constant folding against two oracles: upstream's folder for integers, NumPy for floats."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ir
from dialects import arith, func, math
from ir.attributes import FloatAttr
from ir.builder import detached
from ir.builtin import Module
from ir.rewrite import fold_op
from ir.types import FunctionType, IntegerType, VectorType, f16, f32, f64, i8, i64
from support.comparison import assert_same
from support.upstream import mlir_opt

i4 = IntegerType(4)
EDGES = [0, 1, -1, 2, 3, -3, 7, -8]
BINARY = [
    cls
    for cls in vars(arith).values()
    if isinstance(cls, type) and issubclass(cls, arith.IntegerBinary)
    if cls is not arith.IntegerBinary
]
PREDICATES = ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"]


def integer_ops():
    for x in EDGES:
        a = arith.constant(x, i4)
        yield from (cls(a, i8) for cls in (arith.ExtSI, arith.ExtUI))
        yield from (cls(a, f16) for cls in (arith.SIToFP, arith.UIToFP))
        yield arith.TruncI(a, IntegerType(2))
        yield from (cls(a) for cls in (math.AbsI, math.CtPop))
        yield from (cls(a) for cls in (math.CountLeadingZeros, math.CountTrailingZeros))
        for y in EDGES:
            b = arith.constant(y, i4)
            yield from (cls(a, b) for cls in BINARY)
            yield from (arith.CmpI(predicate, a, b) for predicate in PREDICATES)
            yield arith.AddUIExtended(a, b)
            yield from (cls(a, b) for cls in (arith.MulSIExtended, arith.MulUIExtended))


def test_integer_folds_agree_with_upstream():
    module = Module()
    with module.body:
        function = func.Func("all", FunctionType([], []))
        with function.body:
            ops = list(integer_ops())
            results = func.Return([result for op in ops for result in op.results]).values
    function.function_type = FunctionType([], [result.type for result in results])
    described = [(v.owner.name, *map(arith.constant_value, v.owner.operands)) for v in results]
    theirs = ir.parse(mlir_opt(str(module), "--canonicalize")).find(func.Return)[0].values
    ir.run_passes(module, "canonicalize")
    ours = module.find(func.Return)[0].values

    declined = set()
    for case, mine, wanted in zip(described, ours, theirs, strict=True):
        if mine.constant is None:
            declined.add(case)
        elif wanted.constant is not None:
            assert mine.constant is wanted.constant, case
    for name, a, b in declined:
        is_undefined = not 0 <= b < 4 if ".sh" in name else b == 0 or (a, b) == (-8, -1)
        assert is_undefined, (name, a, b)


def folded(cls, type, *numbers, before=(), after=()):
    with detached():
        values = fold_op(cls(*before, *[arith.constant(x, type) for x in numbers], *after))
    return None if values is None else values[0].constant


DIVISIONS = [cls for cls in BINARY if "div" in cls.name or "rem" in cls.name]


@pytest.mark.parametrize("cls", DIVISIONS)
def test_division_by_zero_never_folds(cls):
    assert [folded(cls, i64, x, 0) for x in (0, 1)] == [None, None]


FLOATS = {f16: np.float16, f32: np.float32, f64: np.float64}
FUNCTIONS = {
    arith.AddF: np.add,
    arith.SubF: np.subtract,
    arith.MulF: np.multiply,
    arith.DivF: np.divide,
    arith.RemF: np.fmod,
    arith.NegF: np.negative,
    math.AbsF: np.abs,
    math.CopySign: np.copysign,
    math.Sqrt: np.sqrt,
    math.Floor: np.floor,
    math.Ceil: np.ceil,
    math.Trunc: np.trunc,
    math.RoundEven: np.rint,
    math.IsNaN: np.isnan,
    math.IsInf: np.isinf,
    math.IsFinite: np.isfinite,
}
EXTREMA = {
    arith.MaximumF: np.maximum,
    arith.MinimumF: np.minimum,
    arith.MaxNumF: np.fmax,
    arith.MinNumF: np.fmin,
}
COMPARISONS = {
    "oeq": np.equal,
    "une": np.not_equal,
    "olt": np.less,
    "oge": np.greater_equal,
    "ugt": lambda a, b: not a <= b,
    "one": lambda a, b: a < b or a > b,
    "uno": lambda a, b: np.isnan(a) or np.isnan(b),
}


@pytest.mark.parametrize("type", FLOATS, ids=str)
@settings(max_examples=80)
@given(data=st.data())
def test_float_folds_agree_with_numpy(type, data):
    numbers = st.floats(width=type.width) | st.sampled_from([0.0, -0.0, 1.0, 0.5, -2.5, np.inf])
    pair = [data.draw(numbers), data.draw(numbers)]
    a, b = map(FLOATS[type], pair)
    with np.errstate(all="ignore"):
        for cls, ufunc in FUNCTIONS.items():
            wanted = float(ufunc(*(a, b)[: ufunc.nin]))
            got = folded(cls, type, *pair[: ufunc.nin])
            if got is None:
                assert np.isnan(wanted) or (cls is arith.DivF and b == 0)
            else:
                assert_same(float(got.value), wanted, cls.__name__)
        for cls, ufunc in EXTREMA.items():
            np.testing.assert_equal(folded(cls, type, *pair).value + 0.0, ufunc(a, b) + 0.0)
        for predicate, compare in COMPARISONS.items():
            assert folded(arith.CmpF, type, *pair, before=[predicate]).value == compare(a, b)
        if type is not f16:
            assert_same(
                folded(arith.TruncF, type, pair[0], after=[f16]).value, float(np.float16(a))
            )


@pytest.mark.parametrize(("a", "b"), [(0.0, -0.0), (-0.0, 0.0)])
def test_negative_zero_is_the_lesser(a, b):
    assert folded(arith.MaximumF, f64, a, b) is FloatAttr(0.0, f64)
    assert folded(arith.MinimumF, f64, a, b) is FloatAttr(-0.0, f64)


@pytest.mark.parametrize(
    ("x", "wanted"), [(0.5, 1.0), (-2.5, -3.0), (0.49999999999999994, 0.0), (-0.2, -0.0)]
)
def test_round_takes_ties_away_from_zero(x, wanted):
    assert folded(math.Round, f64, x) is FloatAttr(wanted, f64)


@pytest.mark.parametrize(("x", "wanted"), [(-128.9, -128), (128.0, None), (np.nan, None)])
def test_float_to_integer_folds_only_in_range(x, wanted):
    assert getattr(folded(arith.FPToSI, f64, x, after=[i8]), "value", None) == wanted


def test_splats_fold_without_being_expanded():
    huge = VectorType((1 << 40,), f32)
    assert folded(arith.MulF, huge, 1.5, 4.0).values == [6.0]

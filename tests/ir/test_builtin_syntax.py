"""The builtin types and attributes read and print as `mlir-opt` reads and prints them."""

import random

import pytest

import ir
from ir.support.floats import FORMATS
from support.upstream import accepted_by_upstream, mlir_opt

TYPES = r"""
i0 | i1 | si8 | ui64 | i16777215 | index | none | tf32 | f80 | f4E2M1FN | complex<i8> | complex<f16>
tuple<> | tuple<i1, tuple<f32>> | () -> () | (i1) -> (i2) | () -> (() -> i1)
((i1) -> i1) -> (i1, i1) | tuple<i1,i1,i1,i1,i1,i1,i1,i1,i1,i1,i1,i1,i1,i1,i1,i1,i1> | vector<f32>
vector<2 x [4] x index> | vector<[1]xi1> | tensor<0xf32> | tensor<0x0x1xf32> | tensor<*xi1>
tensor< ? x 4 x complex<f32> > | tensor<2xvector<2xi8>> | tensor<?x!a.b<"x">> | tensor<2xf32, "enc">
tensor<2xf32, 3> | tensor<2xf32, #a.b<1>> | tensor<f32, {a}> | memref<f32> | memref<*xf32, 1>
memref<*xf32, 0> | memref<2xf32, 1 : i32> | memref<2xf32, "s">
memref<2xf32, affine_map<(i) -> (i)>> | memref<2xf32, affine_map<(i)[s] -> (i)>, 2>
memref<2x?xf32, affine_map<(i, j)[s] -> (i * s + j)>, {a}> | memref<f32, strided<[], offset: 0>>
memref<2x2xf32, strided<[-1, ?], offset: -3>> | memref<2xmemref<*xi1>> | memref<1xf32, true>
memref<2xf32, strided<[0]>> | memref<2xf32, affine_map<(i) -> (i floordiv 2, i mod 2)>> | !a.b
!a<b> | !a<"b c"> | !a.b.c<[{(->)}]> | !a<b<c>> | !a<b c> | !a.b<"\">"> | !a<> | !a.b-c | !a<1>
"""

ATTRIBUTES = r"""
unit | true | 1 : i1 | -1 : i1 | 1 : ui1 | -1 : si1 | 0 : i0 | 255 : i8 | -128 : i8 | 255 : ui8
0xff | - 5 | 18446744073709551615 | -9223372036854775808 : index
340282366920938463463374607431768211455 : ui128 | 1. | -0.0 | 1.5e3 | 0.1 : f16 | 0.1 : bf16
3.14159265358979 | 1.0e400 | 1.0e-320 | 123456789.0 | 0x7FC00001 : f32 | 0xFF800000 : f32
0x7F800001 : f32 | 0x1 : f16 | 1.0e10 : f16 | 16777216.0 : f32 | 1.5 : f80 | 2.0 : f128
1000.0 : f8E4M3FN | 100.0 : f4E2M1FN | -0.0 : f8E5M2FNUZ | 4.0 : f8E8M0FNU | ""
"a\"b\\c\n\t\00\7f" | "é\FF" | "typed" : i32 | "x" : none | @a | @"a b" | @a::@"1"::@c | @a.b$ | []
[1, 2.0, 1 : i32, 0x7FF0000000000000 : f64, true, unit, [i1]] | {} | {b, "a b" = 1, a = {c}}
array<i1> | array<i1: true, false> | array<i8: -1, 255> | array<ui16: 65535>
array<f32: 1.0, 0x7FC00000> | array<f64: -0.0> | array<bf16: 0.1> | strided<[1], offset: ?> | #a.b
#a<"x"> : i1 | #a.b<c> : none | dense<> : tensor<0xi1> | dense<[]> : tensor<0xf32>
dense<[[], []]> : tensor<2x0xi8> | dense<1> : tensor<i8> | dense<[7, 7]> : vector<2xi8>
dense<[[1], [-2]]> : memref<2x1xindex> | dense<[true, false]> : tensor<2xi1>
dense<[1, 0]> : tensor<2xi1> | dense<[3, -4]> : tensor<2xi3>
dense<1.0> : tensor<1000000x1000000xf32> | dense<1> : vector<[4]xi8>
dense<[0x7F80, 1.0]> : tensor<2xbf16> | dense<(1, -2)> : tensor<3xcomplex<i8>>
dense<[(1.0, 2.0), (3.0, 4.0)]> : tensor<2xcomplex<f64>>
dense<"0x0100000002000000"> : tensor<2xi32> | dense<"0x0000803F"> : tensor<9xf32>
dense<"0x05"> : tensor<3xi1> | dense<"0xFF"> : tensor<30xi1> | dense<[1.0, 2.0]> : tensor<2xtf32>
dense<"s"> : tensor<2x!a.s> | dense<["s", "t"]> : tensor<2x!a.s> | dense<[255, 1]> : tensor<2xui8>
dense<5> : tensor<0xi8> | dense<[1.0, 2.5]> : tensor<2xf80> | dense<[0.5, 6.0]> : tensor<2xf4E2M1FN>
sparse<> : tensor<2x2xi8> | sparse<0, 1> : tensor<1x1xi8>
sparse<[[0, 1], [1, 0]], [1.0, 2.0]> : tensor<2x2xf16> | sparse<[[1, 1]], [3]> : vector<2x2xi8>
sparse<[0, 2], 4> : tensor<3xi8> | sparse<[[0], [1]], ["a", "b"]> : tensor<2x!a.s>
dense_resource<missing> : tensor<2xi8> | dense_resource<"odd name"> : tensor<2xi8>
[distinct[7]<1>, distinct[3]<1>, distinct[7]<1>] | distinct[5]<> | loc(unknown) | loc("f":1)
loc("f":1:2 to 3:4) | loc("f":1:2 to :9) | loc("n") | loc("n"("f":1:2)) | loc("n"("m"))
loc(callsite("a" at "b")) | loc(fused["a", "a", unknown]) | loc(fused<1>["a"]) | loc(fused[])
affine_map<() -> ()> | affine_map<(a)[] -> (-a, - -a, 2 - a, a * -3, -(a + 1), (a + 1) * 2 - 5)>
affine_map<(a, b)[n] -> (b + a, n + a, n * a, a - a floordiv 4 * 4, a ceildiv n, a-1, a-b)>
affine_map<(mod)[floordiv] -> (mod mod floordiv)>
affine_map<(a) -> (a floordiv 0, a mod -2, 7 floordiv -2)> | affine_set<(a)[n] : ()>
affine_set<(a)[n] : (a >= n, a <= 3, a * 2 == 0, 1 >= 0)>
"""

INVALID = r"""
i16777216 | complex<index> | complex<f32 | tuple<i1,> | vector<0xi1> | vector<?xi1>
vector<2xtuple<>> | vector<2xcomplex<f32>> | vector<[2xi1> | vector<*xi1> | tensor<2>
tensor<-1xi1> | tensor<*xi1, 1> | tensor<[2]xi1> | tensor<2xtensor<i1>> | tensor<2xmemref<i1>>
tensor<2xnone> | tensor<9223372036854775808xi1> | memref<2xtuple<>> | memref<2xi1, 1, 2>
memref<2xi1, 1.0> | memref<2xi1, [1]> | memref<2xi1, i1> | memref<*xi1, strided<[]>>
memref<2xi1, 1, strided<[1]>> | memref<2xi1, strided<[]>> | memref<2xi1, affine_map<() -> ()>>
memref<2xi1,> | (i1) | (i1) -> | !a | ! | !a<(> | !a<"> | !a.b<]> | #a | !0.a | f33 | 256 : i8
-129 : i8 | 128 : si8 | -1 : ui8 | 2 : i1 | 1 : i0 | 9223372036854775808 : index | 1 : none
1 : f32 | 1.0 : i32 | -0x1 : f32 | 0x10000 : f16 | -true | "\q" | "open | @1 | @a::b | @
1 : tensor<i1> | [1,] | [1 2] | {a, a} | {1} | {"" = 1} | {a = } | array<i3: 1>
array<i8: 256> | array<i8:> | array<f32: 1> | array<i8: true> | array<i1: 1> | strided<[1], size: 2>
strided<[9223372036854775808]> | dense<1> | dense<1> : i8 | dense<1> : tensor<?xi8>
dense<1> : tensor<*xi8> | dense<> : tensor<1xi8> | dense<[1]> : tensor<2xi8>
dense<[[1], 2]> : tensor<2x1xi8> | dense<[1]> : tensor<i8> | dense<1.0> : tensor<i8>
dense<1> : tensor<f32> | dense<true> : tensor<i8> | dense<256> : tensor<i8>
dense<-1> : tensor<ui8> | dense<a> : tensor<i8> | dense<1> : tensor<complex<i8>>
dense<(1)> : tensor<complex<i8>> | dense<[1,]> : tensor<1xi8> | dense<"0x0"> : tensor<i8>
dense<"00"> : tensor<i8> | dense<"0x000000"> : tensor<2xi8> | dense<["a"]> : tensor<1xi8>
sparse<[[2]], [1]> : tensor<2xi8> | sparse<[[0, 0]], [1]> : tensor<2xi8>
sparse<[[0]], [1, 2]> : tensor<2xi8> | sparse<[[0]], [[1]]> : tensor<2xi8>
sparse<0> : tensor<2xi8> | dense_resource<a> : i8 | dense_resource<1> : tensor<i8>
[distinct[0]<1>, distinct[0]<2>] | distinct<1> | distinct[-1]<> | loc() | loc(1) | loc("f":)
loc("f":1:2 to 3) | loc(callsite("a")) | loc(fused<>[]) | loc(fused["a") | affine_map<(a, a) -> ()>
affine_map<(a) -> (b)> | affine_map<(a) -> (a * a)> | affine_map<(a) -> (1 mod a)>
affine_map<(a) -> (a +)> | affine_map<(a) -> (())> | affine_map<(a) -> a> | affine_map<(a) : ()>
affine_set<(a) -> ()> | affine_set<(a) : (a)> | affine_set<(a) : (a > 0)>
affine_map<(a) -> (9223372036854775808)> | affine_map<(a) -> (%a)> | affine_map<(a) -> (a a)>
affine_map<(a) -> (1.0)>
"""


def items(table):
    return [item for line in table.strip().splitlines() for item in line.split(" | ")]


def holding(*attributes):
    return "".join(f'"t.op"() {{a = {attribute}}} : () -> ()\n' for attribute in attributes)


def assert_prints_as_upstream(attributes):
    text = holding(*attributes)
    wanted = mlir_opt(text, "--allow-unregistered-dialect").strip()
    assert str(ir.parse(text, allow_unregistered=True)).splitlines() == wanted.splitlines()


def test_types():
    assert_prints_as_upstream(items(TYPES))


def test_attributes():
    assert_prints_as_upstream([item for item in items(ATTRIBUTES) if "loc(" not in item])


def test_locations_mean_the_same():
    text = holding(*[item for item in items(ATTRIBUTES) if "loc(" in item])
    flags = "--allow-unregistered-dialect", "--mlir-print-local-scope"
    assert mlir_opt(str(ir.parse(text, True)), *flags) == mlir_opt(text, *flags)


def test_long_dense_attributes_are_hexadecimal():
    numbers = [n % 3 % 2 for n in range(101)]
    assert_prints_as_upstream(
        [f"dense<{numbers}> : tensor<101x{type}>" for type in ("i1", "i5", "i24", "index")]
        + [
            f"dense<{[float(n) for n in numbers]}> : tensor<101x{f}>"
            for f in ("f16", "tf32", "f80")
        ]
    )


@pytest.mark.parametrize("name", [name for name in FORMATS if FORMATS[name].width <= 64])
def test_floats_print_and_round_as_upstream(name):
    width, generator = FORMATS[name].width, random.Random(0)
    patterns = (
        range(1 << width) if width <= 8 else [generator.getrandbits(width) for _ in range(300)]
    )
    decimals = [generator.uniform(0, 2) * 10.0 ** generator.randint(-9, 9) for _ in range(200)]
    assert_prints_as_upstream(
        [f"{bits:#x} : {name}" for bits in patterns]
        + [f"{value:.{generator.randint(1, 17)}e} : {name}" for value in decimals]
    )


@pytest.mark.parametrize("name", FORMATS)
def test_every_float_survives_a_round_trip(name):
    generator = random.Random(1)
    patterns = [generator.getrandbits(FORMATS[name].width) for _ in range(100)]
    module = ir.parse(holding(*[f"{bits:#x} : {name}" for bits in patterns]), True)
    assert [op.attributes["a"].bits for op in ir.parse(str(module), True).children()] == patterns


def test_affine_expressions_simplify_as_upstream():
    generator = random.Random(2)

    def expression(depth, leaves):
        if depth == 0 or generator.random() < 0.15:
            return generator.choice([*leaves, str(generator.choice([-4, -1, 0, 1, 2, 3, 4, 8]))])
        operator = generator.choice(["+", "+", "-", "*", "*", "floordiv", "ceildiv", "mod"])
        right = (
            expression(depth - 1, leaves)
            if operator in "+-"
            else expression(depth // 3, leaves[2:])
        )
        return f"({expression(depth - 1, leaves)} {operator} {right})"

    assert_prints_as_upstream(
        [f"affine_map<(i, j)[m, n] -> ({expression(4, 'ijmn')})>" for _ in range(1500)]
    )


@pytest.mark.parametrize("attribute", items(INVALID))
def test_invalid(attribute):
    with pytest.raises(ir.IRError) as caught:
        ir.parse("\n" + holding(attribute), allow_unregistered=True)
    assert caught.value.location.line == 2


def test_upstream_agrees_on_what_is_invalid():
    texts = [holding(attribute) for attribute in items(INVALID)]
    assert accepted_by_upstream(texts) == []

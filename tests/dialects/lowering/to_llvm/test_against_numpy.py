"""What upstream's lowering lacks or does otherwise, run through `pydsl.jit` against NumPy."""

import itertools

import numpy as np
import pytest

import pydsl
from support.comparison import Comparison, magnitudes

COMPLEX = {"complex<f32>": np.complex64, "complex<f64>": np.complex128}
UNARY = {
    "neg": np.negative,
    "conj": np.conj,
    "sign": np.sign,
    "sqrt": np.sqrt,
    "exp": np.exp,
    "expm1": np.expm1,
    "log": np.log,
    "log1p": np.log1p,
    "sin": np.sin,
    "cos": np.cos,
    "tan": np.tan,
    "tanh": np.tanh,
    "abs": np.abs,
    "angle": np.angle,
}
BINARY = {"add": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide}


def elementwise(body, types, *arrays):
    """Fill the last array by running `body`, which makes `%z` from `%x` and `%y`."""
    x, y, z = (f"memref<?x{type}>" for type in types)
    pydsl.jit(f"""
    func.func @apply(%a: {x}, %b: {y}, %out: {z}) {{
      %zero = arith.constant 0 : index
      %one = arith.constant 1 : index
      %size = memref.dim %a, %zero : {x}
      scf.for %i = %zero to %size step %one {{
        %x = memref.load %a[%i] : {x}
        %y = memref.load %b[%i] : {y}
        {body}
        memref.store %z, %out[%i] : {z}
      }}
      return
    }}""").apply(*arrays)
    return arrays[-1]


def complex_numbers(dtype):
    parts = [0.0, -0.0, 1.0, -2.5, np.inf, -np.inf, np.nan]
    special = [complex(real, imag) for real, imag in itertools.product(parts, repeat=2)]
    ordinary = np.random.default_rng(0).normal(size=(30, 2)) @ [1, 1j]
    return np.array([*special, *ordinary[:9] * 1e-5, *ordinary], dtype)


def assert_close(found, expected, ulps=4):
    """Finite numbers are compared as a whole, and the others part by part."""
    finite = np.isfinite(expected)
    Comparison(lambda want: ulps * np.spacing(np.abs(want))).assert_same(
        found[finite], expected[finite]
    )
    for part in (np.real, np.imag):
        Comparison(lambda want: 1e-6 * magnitudes(want)).assert_same(
            part(found[~finite]), part(expected[~finite])
        )


@pytest.fixture(autouse=True)
def quietly():
    with np.errstate(all="ignore"):
        yield


@pytest.mark.parametrize("type", COMPLEX)
@pytest.mark.parametrize("name", UNARY)
def test_complex_function(name, type):
    z = complex_numbers(COMPLEX[type])
    expected = UNARY[name](z)
    result = type if np.iscomplexobj(expected) else type[8:-1]
    body = f"%z = complex.{name} %x : {type}"
    assert_close(elementwise(body, [type, type, result], z, z, np.empty_like(expected)), expected)


@pytest.mark.parametrize("type", COMPLEX)
@pytest.mark.parametrize("name", BINARY)
def test_complex_arithmetic(name, type):
    a, b = (grid.ravel() for grid in np.meshgrid(*[complex_numbers(COMPLEX[type])] * 2))
    found = elementwise(f"%z = complex.{name} %x, %y : {type}", [type] * 3, a, b, np.empty_like(a))
    assert_close(found, BINARY[name](a, b))


def test_complex_power():
    exponents = np.array([0, 1, 2, 3, 4, 7, -1, -2, 99, 100, 0.5, -0.5, 1 + 1j, np.nan])
    bases = np.append(complex_numbers(np.complex128)[-30:], [0, np.inf])
    a, b = (grid.ravel() for grid in np.meshgrid(bases, exponents))
    body = "%z = complex.pow %x, %y : complex<f64>"
    assert_close(elementwise(body, ["complex<f64>"] * 3, a, b, np.empty_like(a)), np.power(a, b))


def test_magnitude_and_quotient_keep_their_range():
    z = np.array([1e308 + 1e308j, 3e-320 + 4e-320j, 1e200 - 1e-200j, 1e-160 + 1e-160j])
    types = ["complex<f64>", "complex<f64>", "f64"]
    assert_close(
        elementwise("%z = complex.abs %x : complex<f64>", types, z, z, np.empty(4)), abs(z)
    )
    body = "%z = complex.div %x, %y : complex<f64>"
    assert_close(elementwise(body, types[:1] * 3, z / 8, z / 4, np.empty_like(z)), z / 8 / (z / 4))


def test_a_float_to_a_huge_odd_power_keeps_its_sign():
    x, n = np.array([-1.0, -1.0, -0.0, 1.5]), np.array([2**62 + 1, 2**62, -3, -7])
    found = elementwise("%z = math.fpowi %x, %y : f64, i64", ["f64", "i64", "f64"], x, n, x.copy())
    assert list(found) == [-1.0, 1.0, -np.inf, 1.5**-7]


def test_any_byte_but_zero_is_true():
    module = pydsl.jit("""
    func.func @count(%m: memref<4xi1>) -> i32 {
      %zero = arith.constant 0 : index
      %bits = vector.load %m[%zero] : memref<4xi1>, vector<4xi1>
      %numbers = arith.extui %bits : vector<4xi1> to vector<4xi32>
      %count = vector.reduction <add>, %numbers : vector<4xi32> into i32
      return %count : i32
    }""")
    assert module.count(np.array([0, 1, 2, 128], np.uint8).view(bool)) == 3


def test_a_block_of_a_matrix_as_one_vector():
    module = pydsl.jit("""
    func.func @turn(%m: memref<4x5xf32>) {
      %one = arith.constant 1 : index
      %block = vector.load %m[%one, %one] : memref<4x5xf32>, vector<3x3xf32>
      %turned = vector.transpose %block, [1, 0] : vector<3x3xf32> to vector<3x3xf32>
      vector.store %turned, %m[%one, %one] : memref<4x5xf32>, vector<3x3xf32>
      return
    }""")
    matrix = np.arange(20, dtype=np.float32).reshape(4, 5)
    expected = matrix.copy()
    expected[1:4, 1:4] = matrix[1:4, 1:4].T
    module.turn(matrix)
    assert (matrix == expected).all()


def test_an_atomic_product_of_floats():
    module = pydsl.jit("""
    func.func @scale(%m: memref<f64>, %x: f64) -> f64 {
      %old = memref.atomic_rmw mulf %x, %m[] : (f64, memref<f64>) -> f64
      return %old : f64
    }""")
    cell = np.array(1.5)
    assert (module.scale(cell, 3.0), cell) == (1.5, 4.5)


def test_an_alloca_of_changing_size_does_not_grow_the_stack():
    module = pydsl.jit("""
    func.func @spread(%n: index) -> index {
      %zero = arith.constant 0 : index
      %one = arith.constant 1 : index
      %most = arith.constant 1000 : index
      %far = arith.constant -1 : index
      %ends:2 = scf.for %i = %zero to %n step %one iter_args(%low = %far, %high = %zero)
          -> (index, index) {
        %size = arith.remui %i, %most : index
        %buffer = memref.alloca(%size) : memref<?xi8>
        %address = memref.extract_aligned_pointer_as_index %buffer : memref<?xi8> -> index
        %lower = arith.minui %low, %address : index
        %higher = arith.maxui %high, %address : index
        scf.yield %lower, %higher : index, index
      }
      %spread = arith.subi %ends#1, %ends#0 : index
      return %spread : index
    }""")
    assert module.spread(100_000) < 4 * 1000

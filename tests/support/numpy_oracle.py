"""Compares compiled array code with NumPy, over random dtypes, shapes, layouts and values.

    check("a.sum(axis=k)", a=array("nm"), k=integer(-3, 2))

Results must agree in type, dtype, shape, value, writability and which arguments they share memory
with. So must the exception's class, and what is left in the arguments and around them.
`PYDSL_TEST_EXHAUSTIVE=1` tries many more combinations of types.
"""

import functools
import importlib.util
import itertools
import os
import tempfile
import textwrap
import types
import warnings
import zlib
from pathlib import Path

import numpy as np
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import pydsl
from pydsl.language.options import Settings
from pydsl.language.types import DTYPES
from support.comparison import Call, Comparison, epsilon, largest
from support.upstream import upstream_llvm_ir

EXHAUSTIVE = os.environ.get("PYDSL_TEST_EXHAUSTIVE") == "1"
ROUNDS = 12
"""Calls with new extents and values for each draw of types, which is what costs a compilation."""

_SOURCES = tempfile.TemporaryDirectory(prefix="pydsl-arrays-")
_numbers = itertools.count()


class Draw:
    """The random choices for one call. Those of `types` repeat in every round."""

    def __init__(self, seed, round):
        self.types = np.random.default_rng(seed)
        self.values = np.random.default_rng([*seed, round + 1])
        self.extents = {}

    def pick(self, options):
        return options[self.types.integers(len(options))]

    def extent(self, letter):
        """A digit is itself, and a letter is the same throughout a call. Its capital is usually
        the same too, but may be 1, or not match at all."""
        if letter.isdigit():
            return int(letter)
        if letter.isupper():
            usual, is_one = self.extent(letter.lower()), self.types.random() < 0.25
            is_wrong = self.values.random() < 0.1
            return 1 if is_one else max(usual, 1) + 1 if is_wrong and usual != 1 else usual
        if letter not in self.extents:
            lowest = 0 if self.types.random() < 0.4 else 1
            extent = self.values.choice([0, 2, 3, 4, 5, 6, 9][lowest:])
            self.extents[letter] = 1 if self.types.random() < 0.15 else int(extent)
        return self.extents[letter]

    def dtype(self, kinds):
        """One of a list of dtypes, or any whose kind is in a string."""
        if not isinstance(kinds, str):
            return np.dtype(self.pick(kinds))
        kind = self.pick(kinds)
        return self.pick([dtype for dtype in DTYPES.values() if dtype.kind == kind])

    def numbers(self, shape, dtype, low, high, nan):
        def real():
            if dtype.kind in "biu":
                return self.values.integers(
                    max(low, 0) if dtype.kind != "i" else low, high + 1, shape
                )
            # Quarters, so that there are ties, and most sums are exact in any order.
            values = self.values.integers(4 * low, 4 * high + 1, shape) / 4
            return np.where(self.values.random(shape) < nan, np.nan, values)

        values = real() + 1j * real() if dtype.kind == "c" else real()
        return np.asarray(values % 2 if dtype.kind == "b" else values).astype(dtype)


def array(extents, kinds="biuffc", low=-4, high=4, nan=0.0, layouts="CCFSR", writable=True):
    """An array with an extent for each letter. It is contiguous by rows (C) or by columns (F),
    has gaps between its rows (R), or any strides, negative ones too (S)."""

    def make(draw):
        shape = [draw.extent(letter) for letter in extents]
        values = draw.numbers(shape, draw.dtype(kinds), low, high, nan)
        layout = draw.pick(layouts)
        steps = [draw.pick([1, -1, 2, -2]) if layout == "S" else 1 for _ in shape]
        if layout in "CF" or not shape:
            result = np.array(values, order="F" if layout == "F" else "C")
        else:
            room = np.zeros([n * abs(step) + 2 for n, step in zip(shape, steps, strict=True)])
            inner = room.astype(values.dtype)[(slice(1, -1),) * len(shape)]
            result = inner[tuple(slice(None, None, step) for step in steps)]
            result[...] = values
        result.flags.writeable = writable
        return result

    return make


def scalar(kinds="biufc", low=-4, high=4):
    """A NumPy scalar or a Python number."""

    def make(draw):
        number = draw.numbers((), draw.dtype(kinds), low, high, 0)[()]
        return number.item() if draw.types.random() < 0.6 else number

    return make


def integer(low, high):
    return lambda draw: int(draw.values.integers(low, high + 1))


def extent(letter):
    return lambda draw: draw.extent(letter)


@functools.cache
def function_of(code, parameters):
    """A function of one expression, or of statements that end in one, split by `;` or lines."""
    *statements, last = textwrap.dedent(code).strip().replace("; ", "\n").splitlines()
    body = textwrap.indent("\n".join([*statements, f"return {last}"]), "    ")
    path = Path(_SOURCES.name, f"case_{next(_numbers)}.py")
    path.write_text(f"import numpy as np\n\ndef case({', '.join(parameters)}):\n{body}\n")
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.case


@functools.cache
def _kernel(function, annotations, is_optimised):
    clone = types.FunctionType(function.__code__, function.__globals__, function.__name__)
    clone.__annotations__ = {name: pydsl.Tensor[parts] for name, parts in annotations}
    if is_optimised:
        return pydsl.compile(clone, cache=False)
    return pydsl.Kernel(clone, Settings(threads=1, cache=False, without=("products", "vectorize")))


def _as_tensors(arguments):
    return tuple(
        (name, (value.dtype.type, *(1 if n == 1 else None for n in value.shape)))
        for name, value in arguments.items()
        if isinstance(value, np.ndarray)
    )


def check(
    code, *, examples=1, epsilons=4, on_tensors=False, upstream=False, any_zero_sign=False, **makers
):
    """Compare `code` with NumPy on the arguments that the makers draw, given by name.

    `examples` is how many combinations of types to try. Floats may differ by `epsilons`, in units
    of the largest element's precision. With `upstream`, upstream's passes must lower the text too.
    `any_zero_sign` is for code where NumPy leaves the sign of a zero open; say why beside it.
    """
    function, salt = function_of(code, tuple(makers)), zlib.crc32(code.encode())
    # Vector code takes most of LLVM's time, so a default run makes it for one case in four.
    is_optimised = EXHAUSTIVE or salt % 4 == 0

    @settings(
        max_examples=examples * (10 if EXHAUSTIVE else 1),
        phases=[Phase.generate],
    )
    @given(st.integers(0, 2**32))
    def agrees(seed):
        def arguments(round):
            draw = Draw([seed, salt], round)
            return {name: make(draw) for name, make in makers.items()}

        for round in range(ROUNDS):
            theirs, ours = arguments(round), arguments(round)
            kernel = _kernel(function, _as_tensors(ours) if on_tensors else (), is_optimised)
            try:
                assert_same_call(
                    function,
                    kernel,
                    theirs,
                    ours,
                    epsilons,
                    any_views=on_tensors,
                    any_zero_sign=any_zero_sign,
                )
            except Exception as error:
                error.add_note(f"in `{code}` with {_describe(arguments(round))}")
                raise
        if on_tensors or upstream or EXHAUSTIVE:
            text = kernel.mlir(**ours)
            assert not (on_tensors and "memref" in text)
            if upstream or EXHAUSTIVE:
                upstream_llvm_ir(text)

    agrees()


def _describe(arguments):
    return ", ".join(
        f"{name}={value!r} (strides {value.strides})" if np.ndim(value) else f"{name}={value!r}"
        for name, value in arguments.items()
    )


_NOW_ERRORS = {
    "The truth value of an empty array": ValueError,
    "Out of bound index found": IndexError,
}
"""What NumPy before 2.3 only warns of. Kernels raise, as later releases do."""


def _call(function, arguments):
    values = tuple(arguments.values())
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        for message in _NOW_ERRORS:
            warnings.filterwarnings("error", message, DeprecationWarning)
        try:
            return Call(function(**arguments), values)
        except DeprecationWarning as warning:
            error = next(cls() for text, cls in _NOW_ERRORS.items() if text in str(warning))
            return Call(error, values)
        except pydsl.CompileError:
            raise
        except (ArithmeticError, LookupError, TypeError, ValueError) as error:
            return Call(error, values)


def assert_same_call(function, kernel, theirs, ours, epsilons=4, **allowed):
    """Call each on its own copy of the arguments. `allowed` are fields of `Comparison`."""
    comparison = Comparison(
        tolerance=lambda want: epsilons * epsilon(want) * max(largest(want), 1),
        any_nan_part=True,
        any_scalar_class=True,
        any_error_subclass=True,
        **allowed,
    )
    want = _call(function, theirs)
    comparison.assert_same_call(_call(kernel, ours), want)

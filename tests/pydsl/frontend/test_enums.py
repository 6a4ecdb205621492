"""`Enum` and `IntEnum`."""

import enum

import numpy as np
import pytest

import pydsl
from support.python_oracle import assert_same_as_python, load_module, on


class Level(enum.IntEnum):
    LOW = 1
    HIGH = 5


class Colour(enum.Enum):
    RED = 0.5
    BLUE = 2.0


@on((Level.LOW, 5), (Level.HIGH, 1), (Level.HIGH, 2))
def test_int_enums(level, n):
    return level * 2, level == n, level < Level.HIGH, Level(n), Level(n) is level


@on((0,), (3,))
def test_an_enum_that_changes_in_a_loop(n):
    colour = Colour.RED
    for _ in range(n):
        colour = Colour.BLUE if colour == Colour.RED else Colour.RED
    return colour, colour.value, colour != 0.5, sum(each.value for each in Colour)


class Gain(float, enum.Enum):
    HALF = 0.5
    TENTH = 0.1


class Wide(enum.IntEnum):
    TWO = 2
    LARGE = 300


class Bits(enum.IntFlag):
    FIRST = 1
    FOURTH = 8


WITH_NUMPY = [
    "return x * m, m - x, x**m, x == m, x[0] * m, m / x[0], m < x[0], divmod(x[0], m)",
    "return np.add(x, m), np.maximum(m, x[0]), np.sqrt(m), np.where(x > 1, x, m), x.clip(0, m)",
    "return np.array([m, m]), np.full(2, m), np.array([m for _ in x]), m * np.float64(3)",
    "y = z = x / 2; z += m; return y",
    "x[0] = m; x[1:] = m; x[x > 1] = m; x.fill(m); return x.dtype.type(m)",
]


@pytest.mark.parametrize("body", WITH_NUMPY)
def test_a_numeric_member_is_not_a_weak_scalar(tmp_path, body):
    module = load_module(tmp_path, f"import numpy as np\ndef f(x, m):\n    {body}")
    bytes_, singles = np.array([200, 1], np.uint8), np.array([0.25, 4], np.float32)
    cases = (bytes_, Wide.TWO), (singles, Wide.TWO), (singles, Gain.HALF)
    assert_same_as_python(module.f, *cases)


@on((np.array([200, 1], np.uint8),), (np.array([200, 1]),))
def test_constant_members_beside_arrays(x):
    scaled = x * Wide.TWO, x[0] * Gain.TENTH, x & Bits.FOURTH, Bits.FIRST | x[0]
    x[0] = Wide.LARGE
    x |= Bits.FOURTH
    return scaled


class Kind(enum.Enum):
    KNOWN = 1
    OTHER = 2

    @classmethod
    def _missing_(cls, value):
        if value > 100:
            raise KeyError("far too large")
        return cls.OTHER if value > 0 else None


class Careless(enum.Enum):
    ONLY = 1

    @classmethod
    def _missing_(cls, value):
        return value


@on((1,), (7,), (-1,), (101,))
def test_the_missing_hook(code):
    return Kind(code), Kind(9), Kind(Kind.KNOWN)


@on((1,), (2,))
def test_a_missing_hook_that_gives_no_member(code):
    return Careless(code)


class Logged(enum.Enum):
    ONLY = 1

    @classmethod
    def _missing_(cls, value):
        return {value: cls.ONLY}.popitem()[1]


def test_a_missing_hook_that_cannot_be_compiled_spoils_only_a_miss():
    kernel = pydsl.compile(lambda code: Logged(code))
    assert kernel(1) is Logged.ONLY
    with pytest.raises(ValueError, match="`_missing_` cannot be compiled"):
        kernel(2)


class Size(enum.Enum):
    SMALL = 1
    LARGE = 2
    BIG = LARGE


@on((["LARGE", "SMALL", "BIG"],), (["HUGE"],))
def test_lookup_by_name(names):
    return [Size[name] for name in names], Size["BIG"]

"""Functions, the things that they can see, and a seeded walk that changes one thing at a time."""

import dataclasses
import enum
import functools
import random
import sys
import types
from typing import NamedTuple

import numpy as np

import pydsl

ABSENT = object()


class Pair(NamedTuple):
    first: int
    second: int


class Shape:
    scale = 1.0


@dataclasses.dataclass
class Disc(Shape):
    radius: float

    def __add__(self, other):
        return Disc(self.radius + other)

    def area(self):
        return 3 * self.radius**2


class Mode(enum.IntEnum):
    SLOW = 1
    FAST = 2


class Preset(enum.Enum):
    LOW = [1, 2]
    HIGH = [3, 4]


class Base:
    bias = 1

    def act(self, x):
        return x + 1

    @classmethod
    def shift(cls, x):
        return x + 2


class Model(Base):
    pass


class OtherModel(Base):
    bias = 7

    def act(self, x):
        return x + 8


class Weights(list):
    def head(self):
        return self[0]


@pydsl.compile
def doubled(x):
    return 2 * x


def helper(x, by=1):
    return x + by


def negated(x):
    return -x


def by_second(self, other):
    return self.second < other.second


def halve(self, other):
    return Disc(self.radius / 2)


def never(self):
    return False


def ninety(self, *_):
    return 90


def shout(self):
    return "LOUD"


def weighted(self, other):
    return self.first * TILT[0] + self.lean < other.first


class Ranked(NamedTuple):
    first: int
    lean = 0
    __lt__ = weighted


@functools.wraps(pydsl.prange)
def wrapped(n):
    return n + SHIFT


class Layer:
    """Its numbers and arrays are run-time values, except for the axis."""

    def __init__(self, gain):
        self.gain, self.axis, self.grid = gain, 0, np.array([[1, 2], [3, 5]])
        self.sizes, self.rates, self.inner = (1, 2), {"first": 0.5}, Disc(1.0)

    def forward(self, x):
        scale = self.gain * self.sizes[1] * self.rates["first"] + self.inner.area()
        return (self.grid.sum(self.axis) * scale + x).sum() + self.grid.sum(self.axis)[0]


TILT, SHIFT, LAYER = [1], 1, Layer(2)
GAIN, STEPS, TABLE = 2, range(0, 3, 2), np.array([1, 2])
OPTIONS, WEIGHTS, SETTINGS = {"bias": 1}, Weights([1, 2]), types.SimpleNamespace(power=1)
MODEL, DISC, PARTIAL = Model(), Disc(2.0), functools.partial(helper, by=3)
doubled.factor = Mode.SLOW.weight = 1


def grown(disc):
    disc += 1.0
    return disc.radius


PROBES = {
    "globals": (lambda x: abs(x) * GAIN + TABLE[1] + STEPS.stop, 3),
    "helper": (lambda x: helper(x) + PARTIAL(x) + doubled.factor, 3),
    "containers": (lambda: (OPTIONS.get("bias", 0), sum(WEIGHTS), WEIGHTS.head(), SETTINGS.power),),
    "instance": (lambda x: (MODEL.act(x), MODEL.shift(x), MODEL.bias), 3),
    "NamedTuple": (lambda a, b: (a < b, a.count(1)), Pair(1, 9), Pair(2, 0)),
    "constant NamedTuples": (lambda: min(Pair(1, 9), Pair(2, 0)).first,),
    "folded method": (lambda: sorted((Ranked(2), Ranked(1)))[0].first + wrapped(0),),
    "self": (Layer.forward, LAYER, 3),
    "dataclass": (lambda disc: (grown(disc), disc.scale, disc.area()), DISC),
    "enum": (lambda mode: (1 if mode else 0, Mode.SLOW.weight), Mode.FAST),
    "constant member": (lambda: (not Mode.SLOW, f"{Mode.SLOW!s}"),),
    "enum's value": (lambda preset: (preset.value[0], Preset.LOW.value[1]), Preset.HIGH),
}
"""A function and its arguments."""

_HERE = sys.modules[__name__]
ATTRIBUTES = [
    (_HERE, "GAIN", [3, 4, 0.5, True, ABSENT]),
    (_HERE, "SHIFT", [2, 3]),
    (_HERE, "abs", [negated]),
    (_HERE, "TABLE", [np.array([3.5, 4.5])]),
    (_HERE, "STEPS", [range(0, 4, 2)]),
    (helper, "__defaults__", [(5,)]),
    (doubled, "factor", [4, ABSENT]),
    (SETTINGS, "power", [2, ABSENT]),
    (MODEL, "act", [negated]),
    (MODEL, "shift", [negated]),
    (MODEL, "bias", [5]),
    (MODEL, "__dict__", [{"act": negated}]),
    (MODEL, "__class__", [OtherModel]),
    (LAYER, "gain", [3, -4, 0.25, np.float32(5), ABSENT]),
    (LAYER, "axis", [1, -1]),
    (LAYER, "grid", [np.array([[7, 1, 2], [0, 0, 4]]), np.ones((1, 2))]),
    (LAYER, "sizes", [(1, 3), (1, 2.5, 0), (1,)]),
    (LAYER, "inner", [Disc(4.0)]),
    (LAYER.inner, "radius", [6.0]),
    (Ranked, "lean", [5]),
    (Model, "act", [ninety]),
    (Base, "bias", [6, ABSENT]),
    (Pair, "__lt__", [by_second]),
    (Pair, "count", [ninety]),
    (Disc, "__iadd__", [halve]),
    (Shape, "__iadd__", [halve]),
    (Disc, "scale", [3.0]),
    (DISC, "scale", [4.0]),
    (DISC, "area", [lambda: -1.0]),
    (Mode, "__bool__", [never]),
    (Mode, "__str__", [shout]),
    (Mode.SLOW, "weight", [8]),
    (Weights, "head", [ninety]),
]
ITEMS = [
    (OPTIONS, "bias", [2, ABSENT]),
    (PARTIAL.keywords, "by", [4, ABSENT]),
    (TABLE, 1, [9]),
    (TILT, 0, [3]),
    (LAYER.rates, "first", [1.5, ABSENT]),
    (WEIGHTS, slice(None), [[5, 2], [1, 2, 3], [1]]),
    (Preset.LOW.value, 1, [7]),
    (Preset.HIGH.value, 0, [8]),
]


def _set_attribute(holder, name, value):
    """Make the change, and give the value that undoes it."""
    is_own = name in vars(holder) or name in ("__class__", "__defaults__", "__dict__")
    old = getattr(holder, name) if is_own else ABSENT
    delattr(holder, name) if value is ABSENT else setattr(holder, name, value)
    return old


def _set_item(holder, key, value):
    old = holder.get(key, ABSENT) if isinstance(holder, dict) else holder[key]
    if value is ABSENT:
        del holder[key]
    else:
        holder[key] = value
    return old


def _outcome(function, args):
    try:
        return repr(function(*args))
    except (pydsl.CompileError, AttributeError, NameError, LookupError):
        return "an error"


def walk(seed):
    """Make and undo every change, in a random order and sometimes two at once."""
    generator = random.Random(seed)
    kernels = {name: pydsl.compile(function) for name, (function, *_) in PROBES.items()}
    before = {}

    def check(step):
        """Whether any result has changed. A new kernel has no version but those on the disk."""
        seen = dict(before)
        for name, (function, *args) in PROBES.items():
            expected = before[name] = _outcome(function, args)
            is_new = expected != seen.get(name)
            for kernel in [kernels[name], *[pydsl.compile(function)] * is_new]:
                found = _outcome(kernel, args)
                assert found == expected, f"seed {seed}, {step}: {name}: {found}, not {expected}"
        return before != seen

    changes = [
        (setter, holder, key, value)
        for setter, table in ((_set_attribute, ATTRIBUTES), (_set_item, ITEMS))
        for holder, key, values in table
        for value in values
    ]
    generator.shuffle(changes)
    check("at first")
    for setter, holder, key, value in changes:
        step = f"{key} of {holder!r} = {value!r}"
        old = setter(holder, key, value)
        try:
            assert check(step), f"no function sees {step}"
            second, other, place, new = generator.choice(changes)
            if generator.random() < 0.3 and (other is not holder or place != key):
                kept = second(other, place, new)
                try:
                    check(f"{step}, then {place} of {other!r} = {new!r}")
                finally:
                    second(other, place, kept)
        finally:
            setter(holder, key, old)
        check(f"undoing {step}")
    return len(changes)

"""Pickle kernels of every kind into a folder, with their arguments and what their calls do."""

import dataclasses
import enum
import json
import math
import pickle
import sys
from pathlib import Path
from typing import NamedTuple

import cloudpickle
import importable
import numpy as np
import postponed
from outcomes import outcome

import pydsl
from dialects import math as math_dialect
from pydsl import Array, Const, Tensor, Vector, affine_range, f32, prange, static_range

V = np.arange(16, dtype=np.float32)
TABLE = np.array([3, 1, 4])
Lanes = Vector[f32, 8]


class Colour(enum.Enum):
    RED = 1
    BLUE = 2


@dataclasses.dataclass(frozen=True)
class Point:
    x: float
    y: float


CORNER = Point(3.0, 4.0)


class Pair(NamedTuple):
    low: int
    high: int


@pydsl.compile(checks=False, fastmath=True, threads=1, cache=False)
def unchecked(n):
    return n + 1


@pydsl.compile
def checked(n):
    return n + 1


def tiled(s, size=4):
    s.tile("i", size)


def fill(v):
    for i in range(len(v)):
        v[i] = 2 * i


def backwards(v):
    for i in range(1, 4):
        for j in range(3):
            v[4 * i + j] = v[4 * i + j - 3] + 1


@pydsl.compile
def annotated(x: Array[f32, "N"], y: Array[f32, "N"], n: pydsl.i8, power: Const[int] = 2):  # noqa: F821
    return x**power + y, n


@pydsl.compile
def tensors(t: Tensor[f32, None]) -> Tensor[f32, None]:
    return t * 2


@pydsl.compile(threads=2)
def ranges(v):
    for i in prange(len(v)):
        for k in static_range(3):
            v[i] += TABLE[k]
    for j in affine_range(4):
        v[j] = 0


@pydsl.compile
def vectors(v):
    return Lanes.load(v, 0).fma(Vector[f32, 8].load(v, 8), Lanes.splat(1)).sum()


@pydsl.intrinsic(plain=int.bit_count)
def popcount(x):
    return math_dialect.CtPop(x)


@pydsl.compile
def intrinsics(n):
    return popcount(n)


@pydsl.implements(np.polyval)
def polyval(p, x):
    total = 0.0
    for c in p:
        total = total * x + c
    return total


@pydsl.compile
def supplied(x):
    return np.polyval(TABLE, x)


@pydsl.compile
def records(n):
    colour = Colour.RED if n > 0 else Colour.BLUE
    return colour.value, math.hypot(CORNER.x, CORNER.y * n), Pair(n, n + 1).high


@pydsl.compile
def through_package(v):
    total = pydsl.f32(0)
    for i in pydsl.prange(len(v)):
        for k in pydsl.static_range(2):
            total += v[i] * k
    return total + pydsl.Vector[pydsl.f32, 4].splat(1).sum()


@pydsl.compile
def calls_kernels(n):
    return checked(n) + importable.double(n)


@pydsl.compile
class Geometry:
    def square(x: float):
        return x * x


def closure(factor):
    return pydsl.compile(lambda x: x * factor)


late_arrays, late_tensors = postponed.make(1)
KERNELS = {
    "by_reference": (importable.double, [(4,)]),
    "unchecked": (unchecked, [(1,), (2**63 - 1,)]),
    "checked": (checked, [(1,), (2**63 - 1,)]),
    "scheduled": (pydsl.compile(fill, schedule=tiled), [(V,)]),
    # That it is still refused shows that the schedule arrives.
    "illegal": (pydsl.compile(backwards, schedule=lambda s: s.interchange("j", "i")), [(V,)]),
    "tuned": (pydsl.autotune(fill, tiled, (V,), {"size": [8]}, progress=False), [(V,)]),
    "annotated": (annotated, [(V, V, 5), (V, V, 5, 3), (V, V[:3], 5)]),
    "postponed": (late_arrays, [(V, 3), (V.astype(float), 3)]),
    "postponed_tensors": (late_tensors, [(V,)]),
    "tensors": (tensors, [(V,)]),
    "ranges": (ranges, [(V,)]),
    "vectors": (vectors, [(V,), (V[:9],)]),
    "intrinsics": (intrinsics, [(255,)]),
    "supplied": (supplied, [(2.0,)]),
    "records": (records, [(1,), (0,)]),
    "through_package": (through_package, [(V,)]),
    "calls_kernels": (calls_kernels, [(5,)]),
    "method": (Geometry.square, [(3,)]),
    "closure": (closure(3), [(2,)]),
    "generated": (pydsl.from_source("def f(x): return C[1] * x + C[0]", {"C": (1, 2)}), [(4,)]),
}

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    expected = {}
    for name, (kernel, calls) in KERNELS.items():
        for pickler in (pickle, cloudpickle):
            (folder / f"{name}.{pickler.__name__}").write_bytes(pickler.dumps((kernel, calls)))
        expected[name] = [outcome(kernel, arguments) for arguments in calls]
    print(json.dumps(expected))

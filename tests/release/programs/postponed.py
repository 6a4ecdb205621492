"""Kernels with postponed annotations, which pickle by value because they are closures."""

from __future__ import annotations

import pydsl
from pydsl import Array, Const, Tensor, f32


def make(offset):
    def arrays(x: Array[f32, "N"], n: pydsl.u8, power: Const[int] = 2):  # noqa: F821, UP037
        return x**power + n + offset

    def tensors(t: Tensor[f32, None]):
        return t + offset

    return pydsl.compile(arrays), pydsl.compile(tensors)

"""A generated program, and the arguments that it is called on."""

import textwrap
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Program:
    source: str
    """Python that defines `kernel`."""
    calls: tuple[str, ...]
    """Expressions that give tuples of arguments, with the help of `arrays`."""
    upstream: bool = False
    """Whether upstream's passes run it too."""
    tensors: bool = False
    """Whether its tensor form runs too."""
    has_unions: bool = False
    """Whether numbers of several classes meet, so that a result may have their common type."""
    has_objects: bool = False
    """Whether its calls use its own classes, and all objects are compared, with their sharing."""
    unoptimized: bool = True
    """Whether it also runs with the optional stages left out."""
    tuning: tuple[tuple[str, float], ...] = ()
    """Constants of the compiler that only affect speed, each with the value to use instead."""

    def __str__(self):
        return "\n".join([self.source.rstrip(), *(f"# kernel(*{call})" for call in self.calls)])


def block(head, lines):
    return f"{head}:\n" + textwrap.indent("\n".join(lines) or "pass", "    ")


def arguments(call):
    return eval(call, {"arrays": arrays, "nan": np.nan, "inf": np.inf})


def arrays(*specifications, shared=False, nan=False):
    """An array of small whole numbers for each `(dtype, layout, *shape)`.

    A layout is by rows (C), by columns (F), by rows with gaps (R), strided (S) or backwards (B).
    With `shared`, those of one dtype overlap. The dtype "index" gives indices into its own length.
    """
    random = np.random.default_rng(sum(sum(shape) for _, _, *shape in specifications))
    sizes = [_room(layout, shape) for _, layout, *shape in specifications]
    pools, made = {}, []
    for (dtype, layout, *shape), size in zip(specifications, sizes, strict=True):
        if dtype == "index":
            made.append(random.integers(-shape[0], max(shape[0], 1), shape))
            continue
        if not shared or dtype not in pools:
            length = max(sizes) if shared else size
            pools[dtype] = _numbers(random, length + len(sizes), np.dtype(dtype), nan)
        made.append(_laid_out(pools[dtype][len(made) :][:size], layout, shape))
    return tuple(made)


def _numbers(random, count, dtype, nan):
    values = random.integers(0 if dtype.kind == "u" else -4, 6, count)
    if dtype.kind == "c":
        values = values + 1j * random.integers(-2, 3, count)
    if dtype.kind in "iu" and count < 1000:
        values = values * random.choice([1, 1, 1, 25], count)
    values = (values > 0 if dtype.kind == "b" else values).astype(dtype)
    if nan and dtype.kind == "f":
        values[random.integers(count, size=2)] = np.nan
    return values


def _padded(layout, shape):
    *rows, last = shape
    return [*rows, {"R": last + 3, "S": last * 2}.get(layout, last)]


def _room(layout, shape):
    return int(np.prod(_padded(layout, shape)))


def _laid_out(flat, layout, shape):
    whole = flat.reshape(_padded(layout, shape), order="F" if layout == "F" else "C")
    if layout == "B":
        return np.flip(whole)
    return whole[..., ::2] if layout == "S" else whole[..., : shape[-1]]

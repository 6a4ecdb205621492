"""`autotune`: search a schedule's parameters, and remember the fastest."""

from __future__ import annotations

import ast
import contextlib
import copy
import functools
import itertools
import json
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pydsl.api.kernel import Kernel, compile
from pydsl.backend.target import host
from pydsl.dispatch import cache
from pydsl.errors import CompileError
from pydsl.frontend.source import source_of
from pydsl.language.schedule import steps_of
from pydsl.runtime import pool

FORMAT = 1
"""Of a saved result. Later releases must go on reading it."""
SECONDS_PER_CANDIDATE = 0.2
_BAR_WIDTH = 24


def autotune(
    kernel: Callable[..., Any],
    schedule: Callable[..., object],
    args: Sequence[Any],
    space: Mapping[str, Iterable[Any]],
    *,
    progress: bool = True,
) -> Kernel[..., Any]:
    """The kernel under `schedule(s, **parameters)`, with the parameters that run fastest on `args`.

    `space` lists each parameter's values. A candidate that is refused as illegal is skipped. The
    winner is saved, so that the same search on the same processor is not made again, and is the
    new kernel's `.tuned`.
    """
    plain: Kernel[..., Any] = kernel if isinstance(kernel, Kernel) else compile(kernel)
    choices = [dict(zip(space, row, strict=True)) for row in itertools.product(*space.values())]
    candidates = {steps_of(functools.partial(schedule, **choice)): choice for choice in choices}
    if not candidates:
        raise ValueError("the space has no candidates: give each parameter at least one value")
    path = _path(plain, args, sorted(candidates))
    winner = _load(path) if path else None
    if winner is None or winner not in candidates:
        winner = _search(plain, list(candidates), args, progress)
        if path:
            result = {"format": FORMAT, "kernel": plain.__name__, "steps": winner}
            cache.write_file(str(path), json.dumps(result).encode())
    tuned = plain._with_settings(schedule=winner)
    tuned.tuned = candidates[winner]  # type: ignore[attr-defined]
    return tuned


def _search(
    kernel: Kernel[..., Any], candidates: list[str], args: Sequence[Any], progress: bool
) -> str:
    expected = _observe(kernel._with_settings(schedule="", cache=False), args)
    seconds: dict[str, float] = {}
    refusals = []
    for steps in _with_bar(candidates, seconds) if progress else candidates:
        candidate = kernel._with_settings(schedule=steps, cache=False)
        try:
            observed = _observe(candidate, args)
        except CompileError as refusal:
            refusals.append(refusal)
            continue
        if not _agree(observed, expected):
            raise RuntimeError(f"the schedule `{steps}` changed the result: this is a pydsl fault")
        seconds[steps] = _best_time(candidate, args)
    if not seconds:
        raise refusals[0]
    return min(seconds, key=seconds.__getitem__)


def _observe(kernel: Callable[..., Any], args: Sequence[Any]) -> tuple[Any, Sequence[Any]]:
    """The result of a call on copies of the arguments, and those copies afterwards."""
    own = copy.deepcopy(tuple(args))
    return kernel(*own), own


def _agree(got: Any, want: Any) -> bool:
    if isinstance(want, tuple | list):
        return all(map(_agree, got, want))
    if not isinstance(want, np.ndarray | np.number | int | float | complex):
        return True
    if not np.issubdtype(dtype := np.asarray(want).dtype, np.inexact):
        return np.array_equal(got, want)
    # A product that is scheduled as loops may add in another order than the library's.
    tolerance = float(np.finfo(dtype).eps) ** 0.5
    scale = np.abs(np.asarray(want)[np.isfinite(want)]).max(initial=0)
    return np.allclose(got, want, tolerance, tolerance * scale, equal_nan=True)


def _best_time(kernel: Callable[..., Any], args: Sequence[Any]) -> float:
    times: list[float] = []
    deadline = time.perf_counter() + SECONDS_PER_CANDIDATE
    while len(times) < 2 or time.perf_counter() < deadline:
        own = copy.deepcopy(tuple(args))
        start = time.perf_counter()
        kernel(*own)
        times.append(time.perf_counter() - start)
    return min(times)


def _with_bar(candidates: list[str], seconds: dict[str, float]) -> Iterator[str]:
    for done in range(len(candidates) + 1):
        bar = ("#" * (_BAR_WIDTH * done // len(candidates))).ljust(_BAR_WIDTH)
        best = f", best {min(seconds.values()) * 1e3:.3g} ms" if seconds else ""
        line = f"\rautotune [{bar}] {done}/{len(candidates)}{best}".ljust(_BAR_WIDTH + 40)
        print(line, end="\n" if done == len(candidates) else "", file=sys.stderr, flush=True)
        yield from candidates[done : done + 1]


def _path(kernel: Kernel[..., Any], args: Sequence[Any], candidates: list[str]) -> Path | None:
    """The name leaves out pydsl's version, so that a result outlives an upgrade."""
    if not (kernel._settings.cache and cache.is_enabled()):
        return None
    threads = kernel._settings.threads or pool.shared().threads
    source = ast.unparse(source_of(kernel._function).node)
    key = cache.digest(source, list(map(_size, args)), candidates, host().cpu, threads)
    return Path(cache.tuning_folder(), f"{key}.json")


def _size(argument: object) -> object:
    if isinstance(argument, np.ndarray):
        return [argument.dtype.name, argument.shape, argument.strides]
    return argument if isinstance(argument, int) else type(argument).__name__


def _load(path: Path) -> str | None:
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError, RecursionError):
        if (saved := json.loads(path.read_bytes()))["format"] == FORMAT:
            return str(saved["steps"])
    return None

"""The disk cache: files of JSON and object code, in a folder for each key.

A file that is damaged, or that someone else could have written, counts as absent, and a failure to
write is ignored. So the worst that a cache can cause is a compilation.
"""

from __future__ import annotations

import contextlib
import functools
import hashlib
import importlib.util
import json
import os
import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from pydsl import system
from pydsl.backend.target import host, is_profiling

DEFAULT_LIMIT_MB = 512
SUFFIX = ".pydsl"
_DIGEST_SIZE = 16
_WRITES_PER_TRIM = 64


class Cached(NamedTuple):
    record: Any
    image: bytes


class Stored(NamedTuple):
    """A file of the cache. These sort with the least recently used first."""

    used: float
    size: int
    path: str


def digest(*parts: object) -> str:
    text = json.dumps(parts, separators=(",", ":"))
    return hashlib.blake2b(text.encode(), digest_size=_DIGEST_SIZE).hexdigest()


def is_enabled() -> bool:
    return os.environ.get("PYDSL_CACHE") != "0"


def directory() -> str:
    return os.environ.get("PYDSL_CACHE_DIR") or _platform_directory()


@functools.cache
def _platform_directory() -> str:
    import platformdirs

    return platformdirs.user_cache_dir("pydsl")


def limit() -> int:
    """The most bytes that the cache keeps."""
    text = os.environ.get("PYDSL_CACHE_LIMIT_MB", "")
    return (int(text) if text.isdecimal() else DEFAULT_LIMIT_MB) << 20


@functools.cache
def environment() -> str:
    """A digest of all that compiled code depends on, apart from the user's program."""
    import llvmlite

    versions = [sys.version, sys.implementation.cache_tag, np.__version__, llvmlite.__version__]
    sources = [list(_source_stamps(package)) for package in ("pydsl", "dialects", "ir")]
    return digest(versions, _processor(), sources, is_profiling())


def _source_stamps(package: str) -> Iterator[tuple[str, int, int]]:
    """Unlike a version number, these also tell one state of a checkout from the next."""
    spec = importlib.util.find_spec(package)
    if archive := getattr(spec and spec.loader, "archive", None):
        status = os.stat(archive)
        yield archive, status.st_size, status.st_mtime_ns
        return
    pending = list(spec.submodule_search_locations or ()) if spec else []
    while pending:
        for item in sorted(os.scandir(pending.pop()), key=lambda item: item.name):
            if item.name.endswith((".py", ".ll")):
                status = item.stat()
                yield item.name, status.st_size, status.st_mtime_ns
            elif item.name != "__pycache__" and item.is_dir():
                pending.append(item.path)


def _processor() -> list[str]:
    """What the code is made for. Under an emulator, that is not what the system reports."""
    return [host().triple, host().cpu, host().features]


def _folder(key: str) -> str:
    return os.path.join(directory(), digest(environment(), key))


def _seal(path: str, content: bytes) -> bytes:
    """Covers the file's key and name too, so that no file can pass for another."""
    place = "/".join(path.split(os.sep)[-2:]).encode()
    return hashlib.blake2b(place + content, digest_size=_DIGEST_SIZE).digest()


def names(key: str) -> list[str]:
    """The names of the entries under a key."""
    files = _scan(_folder(key)) if is_enabled() else []
    return [file.name.removesuffix(SUFFIX) for file in files if file.name.endswith(SUFFIX)]


def read(key: str, name: str) -> Cached | None:
    entry = read_file(path := os.path.join(_folder(key), name + SUFFIX)) if is_enabled() else None
    if entry is not None:
        with contextlib.suppress(OSError):
            os.utime(path)
    return entry


def read_file(path: str) -> Cached | None:
    try:
        with system.open_private(path) as file:
            if (size := os.fstat(file.fileno()).st_size) > limit():
                return None
            data = file.read(size)
    except OSError:
        return None
    if not data or data[:_DIGEST_SIZE] != _seal(path, data[_DIGEST_SIZE:]):
        return None
    record, _, image = data[_DIGEST_SIZE:].partition(b"\n")
    return Cached(json.loads(record), image)


def write(key: str, name: str, entry: Cached) -> None:
    if not is_enabled():
        return
    path = os.path.join(_folder(key), name + SUFFIX)
    content = json.dumps(entry.record).encode() + b"\n" + entry.image
    seal = _seal(path, content)
    # Listing a full cache is slow, so a random few of the writes do it, and all the large ones.
    trims = seal[0] % _WRITES_PER_TRIM == 0 or len(content) * _WRITES_PER_TRIM**2 > limit()
    if write_file(path, seal + content) and trims:
        trim(limit())


def write_file(path: str, data: bytes) -> bool:
    """Replace a file in one of the cache's folders atomically, and say whether that worked."""
    draft = f"{path}.{os.urandom(6).hex()}"
    try:
        os.makedirs(directory(), 0o700, exist_ok=True)
        os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
        with system.create_private(draft) as file:
            file.write(data)
        os.replace(draft, path)
    except OSError:
        remove(draft)
        return False
    return True


def remember(key: str, build: Callable[[], bytes]) -> bytes:
    """The object code that depends on nothing but `key`, built if it is not in the cache."""
    entry = read(key, "code")
    if entry is None:
        entry = Cached({"name": key}, build())
        write(key, "code", entry)
    return entry.image


def contents() -> list[Stored]:
    """The cache's own files. Its folder may hold others, which are never touched."""
    found = []
    for folder in _scan(directory()):
        if len(folder.name) == len(digest()) and not folder.is_symlink():
            for file in _scan(folder.path):
                with contextlib.suppress(OSError):
                    if SUFFIX in file.name:
                        status = file.stat(follow_symlinks=False)
                        found.append(Stored(status.st_mtime, status.st_size, file.path))
    return found


def tuning_folder() -> str:
    """Where `autotune` saves results. They take long to find again, so `trim` leaves them."""
    return os.path.join(directory(), "tuning")


def tuning_results() -> list[str]:
    return [file.path for file in _scan(tuning_folder()) if file.name.endswith(".json")]


def trim(size: int) -> None:
    """Remove the least recently used files until at most `size` bytes remain."""
    total = 0
    for file in sorted(contents(), reverse=True):
        total += file.size
        if total > size or not size:
            remove(file.path)


def _scan(path: str) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(path))
    except OSError:
        return []


def remove(path: str) -> None:
    """Remove a file, and its folder if that leaves it empty."""
    with contextlib.suppress(OSError):
        os.unlink(path)
        os.rmdir(os.path.dirname(path))

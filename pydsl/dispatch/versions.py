"""One version of a kernel: its code, from the disk cache or the compiler, and how to call it."""

from __future__ import annotations

from collections.abc import Sequence
from types import FunctionType, MethodType
from typing import TYPE_CHECKING, Any

from pydsl.backend.engine import Loaded
from pydsl.backend.target import Code
from pydsl.dispatch import cache, linker
from pydsl.dispatch.binding import Binding
from pydsl.dispatch.fingerprints import fingerprint
from pydsl.dispatch.guards import write_guards
from pydsl.dispatch.manifests import Manifest, decode, encode, make_manifest
from pydsl.dispatch.plans import Callee, PlanWriter, Ready
from pydsl.dispatch.reads import replay, roots_of
from pydsl.dispatch.weak import restored, weak_instances, weakened
from pydsl.language.options import Settings
from pydsl.language.types import Type
from pydsl.runtime.abi import ENTRY_SUFFIX, SYMBOL_PREFIX
from pydsl.runtime.locking import compiling
from pydsl.runtime.sites import Reporter

if TYPE_CHECKING:
    from pydsl.driver import Compilation, Unit


class Version:
    """The code for some argument types, valid while the manifest's reads find the same things.

    It has two variants, each made when first needed: for disjoint and for overlapping arguments.
    """

    def __init__(self, request: Request, manifest: Manifest, values: list[Any]) -> None:
        self.request = request
        self.manifest = manifest
        self.source: Compilation | None = None
        """The translation, from when it is made until it is lowered."""
        self._lowered: dict[bool, Unit] = {}
        self._loaded: dict[bool, Loaded] = {}
        # The fingerprint knows some objects by their addresses, which must not be reused.
        # The version does not outlive a weak instance, so that one needs no such care.
        weak = set(map(id, weak_instances(request.types)))
        kept = [v for v in values if id(v.__self__ if type(v) is MethodType else v) not in weak]
        self._values = None if manifest.is_portable else kept
        self.watchers: object = None
        """What tells the kernel that a weak instance has died."""

    def current_values(self, roots: Sequence[Any]) -> list[Any] | None:
        """What the reads find now, or None if the version is stale."""
        values = replay(roots, self.manifest.reads)
        return values if fingerprint(values).digest == self.manifest.fingerprint else None

    def address(self, overlapping: bool) -> int:
        overlapping &= any(self.manifest.written)
        symbol = SYMBOL_PREFIX + self.manifest.entry + ENTRY_SUFFIX
        with compiling:
            if overlapping not in self._loaded:
                self._loaded[overlapping] = linker.load(self._code(overlapping), [symbol])
            return self._loaded[overlapping].addresses[symbol]

    def _code(self, overlapping: bool) -> Code:
        key = self.request.key if self.manifest.is_portable else None
        name = _entry_name(self.manifest, overlapping) if key else ""
        if key and (entry := cache.read(key, name)) is not None:
            return Code(entry.image, entry.record["routines"])
        code = (self._lowered.pop(overlapping, None) or self._lower(overlapping)).code()
        if key:
            fields = {"name": self.manifest.name, "record": self.manifest._asdict()}
            cache.write(key, name, cache.Cached({**fields, "routines": code.routines}, code.image))
        return code

    def _lower(self, overlapping: bool) -> Unit:
        source, self.source = self.source or self.request.translate(), None
        return source.lower(overlapping, last=True)

    def lower_ahead(self) -> None:
        """Lower the usual variant, for arguments that do not overlap, before a call asks for it."""
        self._lowered[False] = self._lower(overlapping=False)

    def plan(self, bound: Binding, values: list[Any], guarded: bool) -> Ready:
        """How to serve calls like this one. Unless `guarded`, the plan never goes stale."""
        manifest = self.manifest
        plan = PlanWriter(bound.borrowed())
        for passed in bound.arguments:
            plan.argument(*passed)
        if guarded:
            write_guards(plan, values, manifest.reads)
        for place, type in manifest.global_arrays:
            plan.argument(None, values[place], decode(type, values))
        exceptions = {number: values[place] for number, place in manifest.exceptions}
        functions = [value for value in values if isinstance(value, FunctionType)]
        host = Reporter(self.request.function.__name__, linker.address_of, exceptions, functions)
        result = decode(manifest.result, values)
        callee = Callee(self.address, result, manifest.written, host, self.request.settings.threads)
        return plan.finish(bound.positional, bound.keywords, callee)


def _entry_name(manifest: Manifest, overlapping: bool) -> str:
    return f"{cache.digest(manifest.reads)}-{manifest.fingerprint}-{int(overlapping)}"


class Request:
    """A function, its settings and the types of its arguments."""

    def __init__(self, function: FunctionType, types: tuple[Type, ...], settings: Settings) -> None:
        self.function = function
        self.weak_types = weakened(types)
        self.settings = settings
        digest, portable = fingerprint(self.roots)
        self.key: str | None = None
        """Where in the disk cache its versions are, if they may be there."""
        if portable and settings.cache and cache.is_enabled():
            self.key = cache.digest(digest, list(map(encode, types)), settings.key())

    @property
    def types(self) -> tuple[Type, ...]:
        return restored(self.weak_types)

    @property
    def roots(self) -> list[Any]:
        return roots_of(self.function, self.types)

    def translate(self) -> Compilation:
        from pydsl.driver import Compilation

        return Compilation(self.function, self.types, self.settings)

    def from_disk(self) -> tuple[Version, list[Any]] | None:
        """Versions that made the same reads share a prefix, so one replay serves them all."""
        if self.key is None:
            return None
        names = cache.names(self.key)
        for prefix, sample in {name.partition("-")[0]: name for name in names}.items():
            if (entry := cache.read(self.key, sample)) is None:
                continue
            values = replay(self.roots, entry.record["record"]["reads"])
            wanted = f"{prefix}-{fingerprint(values).digest}-"
            for name in names:
                if name.startswith(wanted) and (entry := cache.read(self.key, name)) is not None:
                    return Version(self, Manifest(**entry.record["record"]), values), values
        return None

    def from_source(self) -> tuple[Version, list[Any]]:
        if linker.is_loaded():
            return self._new_version()
        # The first compilation of a process imports the compiler, and may have to build the
        # run-time library. All the work that is in Python can go on beside that.
        with linker.meanwhile("core", *["threads"] * (self.settings.threads != 1)):
            from ir.support.collector import collector_paused

            with collector_paused(keep=True):
                version, values = self._new_version()
                version.lower_ahead()
        return version, values

    def _new_version(self) -> tuple[Version, list[Any]]:
        source = self.translate()
        name = f"{self.function.__qualname__}({', '.join(map(str, self.types))})"
        manifest, values = make_manifest(name, source.program, self.roots, source.written())
        version = Version(self, manifest, values)
        version.source = source
        return version, values

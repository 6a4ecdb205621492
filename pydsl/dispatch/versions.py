"""One version of a kernel: its code, from the disk cache or the compiler, and how to call it."""

from __future__ import annotations

import functools
import itertools
import math
import warnings
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from types import FunctionType
from typing import TYPE_CHECKING, Any

from pydsl.backend.engine import Loaded
from pydsl.backend.target import Code
from pydsl.dispatch import cache, linker
from pydsl.dispatch.binding import Binding
from pydsl.dispatch.fingerprints import fingerprint
from pydsl.dispatch.guards import Guards
from pydsl.dispatch.manifests import Manifest, decode, encode, make_manifest
from pydsl.dispatch.plans import Callee, PlanWriter, Ready
from pydsl.dispatch.reads import generalized, replay, roots_of
from pydsl.errors import PerformanceWarning
from pydsl.language import typeof
from pydsl.language.captures import Varying, is_container
from pydsl.language.options import Settings
from pydsl.language.strings import STR, loosened, strings_in
from pydsl.language.types import BoxType, Constant, Type
from pydsl.runtime.abi import ENTRY_SUFFIX, SYMBOL_PREFIX
from pydsl.runtime.locking import compiling, needs_stack
from pydsl.runtime.sites import Reporter
from pydsl.runtime.steps import Overlap

if TYPE_CHECKING:
    from pydsl.dispatch.boundary import BoundaryWriter
    from pydsl.driver import Compilation, Unit

_warned: dict[str, dict[Any, Any]] = {}
"""For each file, what `warnings` has shown of it, so that many versions warn once."""


class OutdatedError(Exception):
    """Another thread changed what a version reads, before a variant could be made of it."""


class Version:
    """The code for some argument types, valid while the manifest's reads find the same things.

    It has a variant for each `Overlap` of the arguments, which is made when first needed.
    It refers to no instance, so whatever may have to compile is given a `Request` that fits it.
    """

    def __init__(self, request: Request, manifest: Manifest, values: list[Any]) -> None:
        self.types = generalized(request.types)
        self.manifest = manifest
        self.source: Compilation | None = None
        """The translation, from when it is made until it is lowered."""
        self._lowered: dict[int, Unit] = {}
        self._loaded: dict[int, Loaded] = {}
        self._local = [] if manifest.is_portable else fingerprint(values, manifest.loose).local
        self._numbers = [(place, path, Constant(values[place])) for place, path in manifest.paths]
        self.varying = frozenset(path for place, path in manifest.paths if place in manifest.loose)
        self.choice = Varying(self.varying, strings=frozenset(manifest.strings))

    def is_current(self, values: Sequence[Any]) -> bool:
        """Whether it is valid for what its reads find now."""
        return fingerprint(values, self.manifest.loose).digest == self.manifest.fingerprint

    def takes(self, values: Sequence[Any]) -> bool:
        """Whether the containers among what its reads find hold what its boxes can."""
        boundary = self._boundary(values)
        return boundary is None or boundary.fits(
            [*self.boxed(values), *((thing, None) for thing in self._apart(boundary, values))]
        )

    def _boundary(self, values: Sequence[Any]) -> BoundaryWriter | None:
        passed = (decode(type, values) for _, type in self.manifest.outside_values)
        if not (self.manifest.forms or self.manifest.strings or STR in passed):
            return None
        from pydsl.dispatch.boundary import BoundaryWriter

        return BoundaryWriter([decode(form, values) for form in self.manifest.forms])

    def boxed(self, values: Sequence[Any]) -> list[tuple[Any, BoxType]]:
        passed = [(values[at], decode(type, values)) for at, type in self.manifest.outside_values]
        return [(thing, type) for thing, type in passed if isinstance(type, BoxType)]

    def _apart(self, boundary: BoundaryWriter, values: Sequence[Any]) -> list[Any]:
        """What the code reads in place, and so must not also change as a box."""
        classes = {form.cls for form in boundary.forms if form.is_written}
        boxed = {id(thing) for thing, _ in self.boxed(values)}
        # The roots have a dataclass argument's class, itself, and then what its box would hold.
        copied: set[int] = set()
        for place, root in enumerate(values[: len(values) - len(self.manifest.reads)]):
            if id(root) in boxed and typeof.field_names(root):
                copied.update(range(place, place - 1 + len([*typeof.type_of(root).objects()])))
        others = (thing for place, thing in enumerate(values) if place not in copied)
        return [thing for thing in others if type(thing) in classes and id(thing) not in boxed]

    def changed_numbers(self, values: Sequence[Any]) -> set[str]:
        return {path for place, path, old in self._numbers if Constant(values[place]) != old}

    def _translate(self, request: Request) -> Compilation:
        source = request.translate(self.choice)
        values = replay(request.roots, self.manifest.reads, source.program.captures.entries)
        if not self.is_current(values):
            raise OutdatedError
        # Other containers than those of the first translation may give other forms.
        if self.manifest.forms and self.manifest.forms != _forms(request, source):
            raise OutdatedError
        return source

    def address(self, overlap: int, request: Request | None = None) -> int:
        """Where a variant's code is. Without a request, 0 if it is not loaded yet."""
        symbol = SYMBOL_PREFIX + self.manifest.entry + ENTRY_SUFFIX
        if overlap not in self._loaded:
            if request is None:
                return 0
            with compiling:
                if overlap not in self._loaded:
                    code = self._code(overlap, request)
                    _warn(code)
                    self._loaded[overlap] = linker.load(code, [symbol])
        return self._loaded[overlap].addresses[symbol]

    @needs_stack
    def _code(self, overlap: int, request: Request) -> Code:
        request = request.taking(self.manifest.strings)
        key = request.key if self.manifest.is_portable else None
        variant = f"{cache.digest(self.manifest.forms)[:16]}-{overlap:d}"
        name = f"{_prefix(self.manifest)}-{self.manifest.fingerprint}-{variant}" if key else ""
        if key and (entry := cache.read(key, name)) is not None:
            return Code(entry.image, entry.record["routines"], entry.record["warnings"])
        code = (self._lowered.pop(overlap, None) or self._lower(overlap, request)).code()
        if key:
            fields: dict[str, Any] = {"name": self.manifest.name, "record": self.manifest._asdict()}
            fields |= {"routines": code.routines, "warnings": code.warnings}
            cache.write(key, name, cache.Cached(fields, code.image))
        return code

    def _lower(self, overlap: int, request: Request) -> Unit:
        source, self.source = self.source or self._translate(request), None
        if overlap == Overlap.FILE:
            source.pipeline = source.pipeline.unoptimized()
        return source.lower(overlap != Overlap.NONE, last=True)

    def lower_ahead(self, request: Request) -> None:
        """Lower the usual variant, for arguments that do not overlap, before a call asks for it."""
        self._lowered[Overlap.NONE] = self._lower(Overlap.NONE, request)

    def lasting_plan(
        self, request: Request, bound: Binding, values: list[Any]
    ) -> tuple[Hashable, Ready]:
        """How to serve calls like this one, and a key that a plan to replace it will have."""
        plan = _with_arguments(bound := bound.taking(self.manifest.strings))
        guards = Guards(plan, self.manifest, values)
        types = [decode(type, values) for _, type in self.manifest.outside_values]
        for (place, _), type in zip(self.manifest.outside_values, types, strict=True):
            if place in guards.registers:
                plan.pass_register(guards.registers[place], values[place], type)
            elif isinstance(type, BoxType):
                plan.select(values[place])
                plan.read_box(type)
            else:
                plan.argument(None, values[place], type)
        ready = self._finish(plan, request, bound, values, self.address)
        return (bound.form(), *guards.form, *types, repr(self.manifest.forms)), ready

    def single_plan(self, request: Request, bound: Binding, values: list[Any]) -> Ready:
        """How to serve just this call, whatever has changed or must be compiled."""
        plan = _with_arguments(bound.taking(self.manifest.strings))
        for place, type in self.manifest.outside_values:
            plan.argument(None, values[place], decode(type, values))
        load = functools.partial(self.address, request=request)
        return self._finish(plan, request, bound, values, load)

    def _finish(
        self,
        plan: PlanWriter,
        request: Request,
        bound: Binding,
        values: list[Any],
        load: Callable[[int], int],
    ) -> Ready:
        manifest = self.manifest
        exceptions = {number: values[place] for number, place in manifest.exceptions}
        codes = [value.__code__ for value in values if isinstance(value, FunctionType)]
        host = Reporter(request.function.__name__, linker.address_of, exceptions, codes)
        boundary = self._boundary(values)
        for thing in self._apart(boundary, values) if boundary else ():
            plan.select(thing)
            plan.read_object(type(thing))
        plan.exception_at = host.exception_at
        for signature in manifest.callouts:
            from pydsl.dispatch.callouts import write_callout

            write_callout(plan, decode(signature, values), manifest.reads, values)
        result, threads = decode(manifest.result, values), request.settings.threads
        callee = Callee(load, result, manifest.written, host, threads, manifest.views, boundary)
        return plan.finish(bound.positional, bound.keywords, callee)


def _with_arguments(bound: Binding) -> PlanWriter:
    plan = PlanWriter()
    for passed in bound.arguments:
        plan.argument(*passed)
    return plan


def _warn(code: Code) -> None:
    for file, line, message in code.warnings:
        registry = _warned.setdefault(file, {})
        warnings.warn_explicit(message, PerformanceWarning, file, line, registry=registry)


def _forms(request: Request, source: Compilation) -> list[Any]:
    return make_manifest("", source.program, request.roots, [])[0].forms


def _prefix(manifest: Manifest) -> str:
    return cache.digest(manifest.reads, manifest.loose)


class Request:
    """A function, its settings and the types of its arguments."""

    def __init__(
        self,
        function: FunctionType,
        types: tuple[Type, ...],
        settings: Settings,
        strings: Collection[int] = (),
    ) -> None:
        self.function = function
        self.given = types
        self.types = loosened(types, strings)
        self.settings = settings
        self.roots = roots_of(function, self.types)

    def taking(self, strings: Collection[int]) -> Request:
        """The request for a version that takes these string arguments as run-time values."""
        return Request(self.function, self.given, self.settings, strings) if strings else self

    @functools.cached_property
    def key(self) -> str | None:
        """Where in the disk cache its versions are, if they may be there."""
        containers = [place for place, root in enumerate(self.roots) if is_container(root)]
        digest, portable, _ = fingerprint(self.roots, containers)
        if not (portable and self.settings.cache and cache.is_enabled()):
            return None
        return cache.digest(digest, list(map(encode, self.types)), self.settings.key())

    @needs_stack
    def translate(self, varying: Varying) -> Compilation:
        from pydsl.driver import Compilation

        return Compilation(self.function, self.given, self.settings, varying=varying)

    def from_disk(self) -> tuple[Version, list[Any]] | None:
        """Tries all the strings as run-time values and all as constants, and most between."""
        numbers = range(len(strings_in(self.given)))
        sizes = {size for size in range(len(numbers) + 1) if math.comb(len(numbers), size) <= 20}
        choices = (each for size in sorted(sizes) for each in itertools.combinations(numbers, size))
        return next(filter(None, (self.taking(each)._stored() for each in choices)), None)

    def _stored(self) -> tuple[Version, list[Any]] | None:
        """Versions that made the same reads share a prefix, so one replay serves them all."""
        if self.key is None:
            return None
        names = cache.names(self.key)
        for prefix, sample in {name.partition("-")[0]: name for name in names}.items():
            if (entry := cache.read(self.key, sample)) is None:
                continue
            manifest = Manifest(**entry.record["record"])
            values = replay(self.roots, manifest.reads)
            wanted = f"{prefix}-{fingerprint(values, manifest.loose).digest}-"
            for name in names:
                if name.startswith(wanted) and (entry := cache.read(self.key, name)) is not None:
                    version = Version(self, Manifest(**entry.record["record"]), values)
                    if version.takes(values):
                        return version, values
        return None

    @needs_stack
    def from_source(
        self, changed: Iterable[str], strings: Iterable[int]
    ) -> tuple[Version, list[Any]]:
        """`changed` has the paths of the numbers that have been seen to change, and `strings` the
        numbers of those that have had too many values to be modes."""
        # A schedule may need any bound as a constant, and is applied after the front end.
        varying = (
            Varying()
            if self.settings.schedule
            else Varying(frozenset(changed), False, frozenset(strings))
        )
        if linker.is_loaded():
            return self._new_version(varying)
        # The first compilation of a process imports the compiler, and may have to build the
        # run-time library. All the work that is in Python can go on beside that.
        with linker.meanwhile("core", *["threads"] * (self.settings.threads != 1)):
            from ir.support.collector import collector_paused

            with collector_paused(keep=True):
                version, values = self._new_version(varying)
                version.lower_ahead(self)
        return version, values

    def _new_version(self, varying: Varying) -> tuple[Version, list[Any]]:
        source = self.translate(varying)
        taken = self.taking(source.program.strings)
        name = f"{self.function.__qualname__}({', '.join(map(str, generalized(taken.types)))})"
        manifest, values = make_manifest(name, source.program, taken.roots, source.written())
        version = Version(taken, manifest, values)
        version.source = source
        return version, values

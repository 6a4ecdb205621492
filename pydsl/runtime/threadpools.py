"""Lets `threadpoolctl` see and limit the pool, once the user's program has imported it."""

from __future__ import annotations

import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_PACKAGE = "threadpoolctl"


def register_when_imported(version: str) -> None:
    if _PACKAGE in sys.modules:
        _register(sys.modules[_PACKAGE], version)
    else:
        sys.meta_path.insert(0, _ImportHook(version))


def _register(threadpoolctl: Any, version: str) -> None:
    if not hasattr(threadpoolctl, "register"):
        return  # It is older than 3.2, and takes no plug-ins.
    from pydsl.runtime import pool
    from pydsl.runtime.abi import MAX_THREADS

    class Controller(threadpoolctl.LibController):  # type: ignore[misc]
        user_api = internal_api = "pydsl"
        # It finds each pool by a loaded library. We have none, so NumPy's stands in.
        filename_prefixes = ("_multiarray_umath",)

        def get_num_threads(self) -> int:
            return pool.shared().threads

        def set_num_threads(self, count: int) -> None:
            count = count if count > 0 else pool.default_count()
            pool.shared().threads = min(count, MAX_THREADS)

        def get_version(self) -> str:
            return version

    threadpoolctl.register(Controller)


class _ImportHook:
    """Leaves the finding and loading to the others, and then registers."""

    def __init__(self, version: str) -> None:
        self.version = version
        self.loader: Any = None

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if name != _PACKAGE:
            return None
        others = sys.meta_path[sys.meta_path.index(self) + 1 :]
        specs = (finder.find_spec(name, path, target) for finder in others)
        spec = next(filter(None, specs), None)
        if spec is not None and spec.loader is not None:
            self.loader, spec.loader = spec.loader, self  # type: ignore[assignment]
        return spec

    def create_module(self, spec: ModuleSpec) -> Any:
        return self.loader.create_module(spec)

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__ is not None
        module.__loader__ = module.__spec__.loader = self.loader
        self.loader.exec_module(module)
        _register(module, self.version)

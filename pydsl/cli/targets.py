"""What the commands share: finding `FILE.py:FUNCTION`, reading `--args`, and writing output."""

from __future__ import annotations

import argparse
import ast
import importlib.machinery
import importlib.util
import re
import sys
from pathlib import Path
from types import FunctionType
from typing import Any

import pydsl
from pydsl.api.emit import static_types
from pydsl.api.kernel import Kernel
from pydsl.cli import files
from pydsl.cli.literals import literal
from pydsl.driver import Compilation
from pydsl.errors import UsageError
from pydsl.language.types import DTYPES, SCALAR_NAMES, ArrayType, Scalar, Type

_SCALARS = {**{name: Scalar(dtype) for name, dtype in DTYPES.items()}, **SCALAR_NAMES}
_ANY_EXTENT = re.compile(r"(?<=[\[,])\s*[?:]\s*(?=[\],])")


def add_target_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("function", metavar="FILE.py:FUNCTION", help="decorated or not")
    parser.add_argument(
        "--args",
        default="",
        metavar="TYPES",
        help="such as 'f32[?,?], int, (f64, bool), None'; annotated parameters need none",
    )


def load_source(args: argparse.Namespace) -> Compilation:
    """The function that `add_target_arguments` asked for, translated for its `--args`."""
    kernel = load_kernel(args.function)
    return Compilation(kernel._function, bind_types(kernel, args.args), kernel._settings)


def bind_types(kernel: Kernel[..., Any], text: str, static: bool = False) -> tuple[Type, ...]:
    """The type of each parameter, by `--args`."""
    try:
        bound = kernel._bind(*parse_arguments(text), examples=True)
        return static_types(bound) if static else bound.types
    except (TypeError, ValueError, OverflowError) as error:
        raise UsageError(f"{error} (--args gives the types)") from None


def load_kernel(target: str) -> Kernel[..., Any]:
    file, _, name = target.rpartition(":")
    if not file or not name:
        raise UsageError(f"expected FILE.py:FUNCTION, not '{target}'")
    found = module = _import_file(Path(file))
    for part in name.split("."):
        found = getattr(found, part, None)
    if isinstance(found, Kernel):
        return found
    if isinstance(found, FunctionType):
        return pydsl.compile(found)
    kernels = [key for key, value in vars(module).items() if isinstance(value, Kernel)]
    hint = f" (its kernels: {', '.join(kernels)})" if kernels else ""
    raise UsageError(f"{file} has no function `{name}`{hint}")


def _import_file(path: Path) -> Any:
    """Import a file as a script's neighbour would, so its `__main__` block does not run."""
    path.open("rb").close()
    name = path.stem if path.stem not in sys.modules else f"_pydsl_{path.stem}"
    loader = importlib.machinery.SourceFileLoader(name, str(path.resolve()))
    spec = importlib.util.spec_from_loader(name, loader)
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    sys.path.insert(0, str(path.resolve().parent))
    with files.importing(path):
        loader.exec_module(module)
    return module


def parse_arguments(text: str) -> tuple[list[Any], dict[str, Any]]:
    """The types and literal values in a list such as `f32[?,3], int, axis=0`."""
    try:
        call = ast.parse(f"f({_ANY_EXTENT.sub('None', text)})", mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        call = None
    if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Name):
        raise UsageError(f"cannot read --args '{text}'; write, for one, 'f32[?,?], int'")
    keywords = {keyword.arg or "": _argument(keyword.value) for keyword in call.keywords}
    return [_argument(node) for node in call.args], keywords


def _argument(node: ast.expr) -> Any:
    match node:
        case ast.Tuple(items):
            return tuple(map(_argument, items))
        case ast.Name(name) if name in _SCALARS:
            return _SCALARS[name]
        case ast.Subscript(ast.Name(name), extents) if name in _SCALARS:
            items = extents.elts if isinstance(extents, ast.Tuple) else [extents]
            return ArrayType(_SCALARS[name].dtype, tuple(map(_extent, items)))
    try:
        return literal(node)
    except (ValueError, TypeError):
        known = ", ".join(["int", "float", "complex", *DTYPES])
        raise UsageError(f"`{ast.unparse(node)}` is no type or literal (types: {known})") from None


def _extent(node: ast.expr) -> int | str | None:
    match node:
        case ast.Name(name):
            return name
        case ast.Constant(int() | str() | None as extent) if not isinstance(extent, bool):
            return extent
    raise UsageError(f"an extent is a whole number, a name or `?`, not `{ast.unparse(node)}`")

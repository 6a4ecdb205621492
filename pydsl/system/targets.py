"""What depends on the system in a target triple.

Generated code calls the C library of Linux. Where another system lacks one of those functions, or
takes its arguments in another way, `darwin.ll` or `windows.ll` defines a shim to call instead.
"""

from __future__ import annotations

import functools
import pkgutil
import re

SHIM_PREFIX = "shim."

_COMPLEX = "sqrt exp log sin cos tan sinh cosh tanh"
_BY_POINTER = """
declare void @{name}(ptr sret([2 x double]), {pointers})
define linkonce_odr {{double, double}} @shim.{name}({parts}) nounwind {{
  %result = alloca [2 x double], align 16
  {copies}
  call void @{name}(ptr sret([2 x double]) %result, {pointers})
  %pair = load {{double, double}}, ptr %result
  ret {{double, double}} %pair
}}"""
_COPY = """%{z} = alloca [2 x double], align 16
  %{z}.second = getelementptr double, ptr %{z}, i64 1
  store double %{z}.real, ptr %{z}
  store double %{z}.imag, ptr %{z}.second"""

_INVERSES = {
    f"c{name}": f"arc{name[1:]}" for name in ("asin", "acos", "atan", "asinh", "acosh", "atanh")
}
"""Those of Windows are wrong on the branch cuts, so NumPy's loops of these names stand in."""
_THROUGH_NUMPY = """
@pydsl.foreign.numpy.complex.{ufunc} = external constant [2 x ptr]
define linkonce_odr {{double, double}} @shim.{name}(double %real, double %imag) nounwind {{
  %pair = call {{double, double}} @apply_loop(
    ptr @pydsl.foreign.numpy.complex.{ufunc}, double %real, double %imag)
  ret {{double, double}} %pair
}}"""


def system_of(triple: str) -> str:
    """`linux`, `darwin` or `windows`."""
    return "windows" if "-windows" in triple else "darwin" if "-apple-" in triple else "linux"


def for_jit(triple: str) -> str:
    """The triple of code that is loaded into a process. On Windows only ELF can be."""
    return f"{triple}-elf" if system_of(triple) == "windows" else triple


def for_files(triple: str) -> str:
    return triple.removesuffix("-elf")


def code_model(triple: str) -> dict[str, str]:
    """RuntimeDyld may put sections any distance apart."""
    if triple != for_files(triple):
        return {"reloc": "static", "codemodel": "large"}
    return {"reloc": "pic", "codemodel": "small"}


def library_name(stem: str, triple: str) -> str:
    names = {"linux": f"lib{stem}.so", "darwin": f"lib{stem}.dylib", "windows": f"{stem}.dll"}
    return names[system_of(triple)]


def linkers(triple: str, is_native: bool) -> list[str]:
    """The C compilers that may be able to link a shared library."""
    processor, *_, environment = triple.split("-")
    if environment == "msvc":
        return ["clang"] * is_native
    if system_of(triple) == "windows":
        return [f"{processor}-w64-mingw32-gcc"]
    return ["cc", "gcc", "clang"] if is_native else [f"{processor}-linux-{environment}-gcc"]


def libraries(triple: str) -> list[str]:
    """The linker's flags for what exported code calls."""
    return [] if system_of(triple) == "windows" else ["-lm"]


@functools.cache
def shims(triple: str) -> tuple[frozenset[str], str]:
    """The names of the C functions that have shims, and the LLVM IR of those."""
    system = system_of(triple)
    if system == "linux":
        return frozenset(), ""
    text = (pkgutil.get_data(__name__, f"{system}.ll") or b"").decode()
    if system == "windows":
        text += "".join(_by_pointer(f"c{name}", "z") for name in _COMPLEX.split())
        text += _by_pointer("cpow", "zw")
        text += "".join(_THROUGH_NUMPY.format(name=n, ufunc=u) for n, u in _INVERSES.items())
    names = frozenset(re.findall(rf"@{SHIM_PREFIX}(\w+)", text))
    # MinGW has `snprintf`, and may lack what the shim calls.
    return names - {"snprintf"} if triple.endswith("-gnu") else names, text


def borrowed_from_numpy(triple: str) -> dict[str, str]:
    """The C functions whose shims need NumPy, each with its ufunc."""
    return _INVERSES if system_of(triple) == "windows" else {}


def _by_pointer(name: str, operands: str) -> str:
    """Win64 passes and returns a complex number in memory, where others use two registers."""
    return _BY_POINTER.format(
        name=name,
        pointers=", ".join(f"ptr %{z}" for z in operands),
        parts=", ".join(f"double %{z}.real, double %{z}.imag" for z in operands),
        copies="\n  ".join(_COPY.format(z=z) for z in operands),
    )

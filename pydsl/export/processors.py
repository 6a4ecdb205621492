"""From `--target` and `--cpu` to a `CpuTarget`."""

from __future__ import annotations

import dataclasses
import os
import re
import tempfile

from pydsl.backend.target import CpuTarget, host, llvm
from pydsl.errors import UsageError
from pydsl.runtime.abi import architecture
from pydsl.system import targets

TRIPLES = "x86_64-linux-gnu, aarch64-linux-gnu, x86_64-windows-msvc or x86_64-windows-gnu"
_BASELINES = {"x86_64": "x86-64", "aarch64": "generic"}

_PROBE = """
define void @probe(ptr %bytes, ptr %longs, ptr %floats) {
  %b = load <64 x i8>, ptr %bytes
  %b2 = add <64 x i8> %b, splat (i8 7)
  store <64 x i8> %b2, ptr %bytes
  %l = load <4 x i64>, ptr %longs
  %l2 = sitofp <4 x i64> %l to <4 x double>
  store <4 x double> %l2, ptr %longs
  %f = load float, ptr %floats
  %f2 = call float @llvm.fma.f32(float %f, float %f, float %f)
  store float %f2, ptr %floats
  ret void
}"""
_FEATURES = {
    r"vfmadd\d{3}": "+fma",
    r"vpaddb.*[yz]mm": "+avx2",
    r"vpaddb.*zmm": "+avx512f,+avx512bw",
    r"vcvtqq2pd.*ymm": "+avx512dq,+avx512vl",
}
"""llvmlite cannot list a processor's features, but its code for `_PROBE` shows them."""


def choose_target(triple: str | None, cpu: str | None) -> CpuTarget:
    """With neither, this very processor. A triple alone means the oldest of its architecture."""
    here = targets.for_files(host().triple)
    triple = None if triple is None else _full_triple(triple)
    is_foreign = triple is not None and architecture(triple) != architecture(here)
    if cpu == "native" and is_foreign:
        raise UsageError(f"this machine's processor is no {triple}: name another --cpu")
    if cpu == "native" or (triple is None and cpu is None):
        return dataclasses.replace(host(), triple=triple or here)
    triple = triple or here
    llvm().initialize_all_targets()
    llvm().initialize_all_asmprinters()
    # Windows has no `roundeven`, which LLVM would call on the oldest processors.
    is_windows = targets.system_of(triple) == "windows"
    cpu = cpu or ("x86-64-v2" if is_windows else _BASELINES[architecture(triple)])
    if architecture(triple) != "x86_64":
        return _checked(CpuTarget(triple, cpu))
    # Without this feature LLVM ends the process on meeting an unknown or 32-bit processor.
    assembly = _checked(CpuTarget(triple, cpu, "+64bit")).assembly(_PROBE, "tidy")
    features = [names for pattern, names in _FEATURES.items() if re.search(pattern, assembly)]
    return CpuTarget(triple, cpu, ",".join(["+64bit", *features]))


def _full_triple(triple: str) -> str:
    if found := re.fullmatch(r"x86_64(?:-\w+)?-(?:windows-(msvc|gnu)|mingw32)", triple):
        return f"x86_64-pc-windows-{found[1] or 'gnu'}"
    found = re.fullmatch(r"(x86_64|aarch64|arm64)(?:(?:-\w+)?-linux(?:-(gnu|musl))?)?", triple)
    if found is None:
        raise UsageError(f"cannot compile for '{triple}': --target may be {TRIPLES}")
    return f"{architecture(found[1])}-unknown-linux-{found[2] or 'gnu'}"


def _checked(target: CpuTarget) -> CpuTarget:
    """LLVM's only answer to an unknown processor is a line on the process's standard error."""
    with tempfile.TemporaryFile() as complaints:
        saved = os.dup(2)
        try:
            os.dup2(complaints.fileno(), 2)
            is_known = target.cpu.isprintable() and target.machine is not None
        finally:
            os.dup2(saved, 2)
            os.close(saved)
        if is_known and not os.fstat(complaints.fileno()).st_size:
            return target
    raise UsageError(f"LLVM knows no processor '{target.cpu}' for {target.triple}")

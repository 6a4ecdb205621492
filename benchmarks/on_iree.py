"""Which of the array, stencil and product kernels give NumPy's numbers on IREE's llvm-cpu.

Each is emitted unchanged in tensor form, with static shapes and no checks.
It needs the `iree` extra.
"""

import argparse
import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import iree.compiler
import iree.runtime
import numpy as np

import pydsl
from contest import check, copied, flattened
from kernels import BENCHMARKS
from kernels.catalog import ARRAY, PRODUCT, STENCIL
from pydsl.driver import Compilation

FLAGS = [
    "--iree-hal-target-device=local",
    "--iree-hal-local-target-device-backends=llvm-cpu",
    "--iree-llvmcpu-target-cpu=host",
    "--iree-input-demote-f64-to-f32=false",
    "--iree-llvmcpu-link-embedded=false",
]


def run_on_iree(text, name, arguments):
    """The results of a function in tensor form, as a list of arrays."""
    binary = iree.compiler.compile_str(text, extra_args=FLAGS)
    results = iree.runtime.load_vm_flatbuffer(binary, driver="local-sync")[name](*arguments)
    return [np.array(part) for part in flattened(results)]


def verify(name):
    function, arguments = BENCHMARKS[name].function, BENCHMARKS[name].arguments("tiny")
    kernel = pydsl.compile(function)
    text = pydsl.emit(kernel, arguments, form="tensor", static=True, checks=False)
    found = run_on_iree(text, name, copied(arguments))
    written = Compilation(function, kernel._bind(arguments, {}).types, kernel._settings).written()
    wanted = flattened(function(*arguments))
    arrays = [each for each in arguments if isinstance(each, np.ndarray)]
    wanted += [array for array, is_written in zip(arrays, written, strict=True) if is_written]
    # MLIR's integers have no sign.
    pairs = zip(found, wanted, strict=True)
    check(name, [a.view(b.dtype) if b.dtype.kind == "u" else a for a, b in pairs], wanted)


def failure(name):
    try:
        verify(name)
    except Exception as error:
        lines = str(error).splitlines() or [""]
        return f"{type(error).__name__}: {next((n for n in lines if 'error:' in n), lines[0])}"
    return None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="KERNEL")
    kinds = (ARRAY, STENCIL, PRODUCT)
    names = parser.parse_args().names or [n for n, b in BENCHMARKS.items() if b.kind in kinds]
    right = 0
    for name in names:
        # A process for each, since wrong code can crash it.
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
            outcome = pool.submit(failure, name)
            fault = outcome.exception() or outcome.result()
        right += fault is None
        print(f"{name:24} {fault or 'right'}"[:240], flush=True)
    print(f"{right} of {len(names)} are right")


if __name__ == "__main__":
    main()

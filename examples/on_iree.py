"""A transformer block in plain NumPy, which IREE runs on the CPU or on a GPU.

pip install -e '.[iree]'
python examples/on_iree.py --device vulkan
"""

import argparse
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path

import iree.compiler
import numpy as np

import pydsl

# For each device: IREE's driver, and the flags of its compiler.
DEVICES = {
    "cpu": (
        "local-task",
        "--iree-hal-target-device=local --iree-hal-local-target-device-backends=llvm-cpu "
        "--iree-llvmcpu-target-cpu=host",
    ),
    "vulkan": ("vulkan", "--iree-hal-target-device=vulkan"),
    "cuda": ("cuda", "--iree-hal-target-device=cuda --iree-cuda-target=sm_80"),
}


def softmax(x):
    e = np.exp(x - x.max(axis=-1, keepdims=True))
    return e / e.sum(axis=-1, keepdims=True)


def normalize(x):
    centred = x - x.mean(axis=-1, keepdims=True)
    return centred / np.sqrt((centred * centred).mean(axis=-1, keepdims=True) + 1e-5)


def block(x, query, key, value, up, down):
    h = normalize(x)
    x = x + softmax((h @ query) @ (h @ key).T * x.shape[1] ** -0.5) @ (h @ value)
    return x + np.maximum(normalize(x) @ up, 0) @ down


def run(binary, driver, function, args):
    """Call a function by `iree-run-module`: the Python bindings fail to read from Mesa's Vulkan."""
    tool = shutil.which("iree-run-module", path=sysconfig.get_path("scripts")) or "iree-run-module"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "module.vmfb").write_bytes(binary)
        command = [tool, f"--device={driver}", "--module=module.vmfb", f"--function={function}"]
        for number, array in enumerate(args):
            np.save(folder / f"{number}.npy", array)
            command.append(f"--input=@{number}.npy")
        subprocess.run([*command, "--output=@result.npy"], cwd=folder, check=True)
        return np.load(folder / "result.npy")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--device", choices=DEVICES, default="cpu")
    parser.add_argument("--compile-only", action="store_true", help="needs no such device")
    options = parser.parse_args()
    driver, flags = DEVICES[options.device]

    random = np.random.default_rng(0)
    shapes = [(16, 32), (32, 32), (32, 32), (32, 32), (32, 64), (64, 32)]
    args = [random.normal(0, 0.2, shape).astype(np.float32) for shape in shapes]

    text = pydsl.emit(block, args, form="tensor", static=True, checks=False)
    binary = iree.compiler.compile_str(text, extra_args=flags.split())
    print(f"compiled for {options.device}: {len(binary)} bytes")
    if not options.compile_only:
        result = run(binary, driver, "block", args)
        np.testing.assert_allclose(result, block(*args), atol=1e-4)
        print("largest difference from NumPy:", np.abs(result - block(*args)).max())


if __name__ == "__main__":
    main()

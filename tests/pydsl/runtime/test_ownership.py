"""Generated kernels that pass buffers around: none may be freed early, and none may be left."""

import gc
import os
import random
import runpy

import numpy as np
import pytest

from pydsl import compile
from pydsl.backend import engine, target
from pydsl.runtime import sites
from pydsl.runtime.abi import Buffer
from support.comparison import assert_same

SEEDS = range(int(os.environ.get("PYDSL_OWNERSHIP_SEEDS", 6)))
NAMES = "abc"
SOURCES = ["{0}", "{0}[::-1]", "{0} + {1}", "pick({0}, {1}, n)", "({0} if n % 3 else {1})"]

PRELUDE = """
def pick(x, y, n):
    if n > 2:
        return pick(y + 1, x, n - 2)
    return x[::-1] if n else y

def kernel(a, b, n):
    c = a * 2
"""


def statements(rng, depth, in_loop):
    lines = []
    for _ in range(rng.randint(2, 3)):
        first, second, target = rng.choices(NAMES, k=3)
        value = rng.choice(SOURCES).format(first, second)
        simple = [f"{target} = {value}"] * 3 + [
            f"{first}, {second} = {second}, {first}",
            f"{target}[n % 4] += {first}[1]",
        ]
        leave = rng.choice(["break", "continue"]) if in_loop else "return b, c, a"
        if not depth or rng.random() < 0.5:
            lines.append(rng.choice([*simple, f"if {first}[0] % 3 == 0: {leave}"]))
            continue
        loops = rng.random() < 0.5
        lines.append("for _ in range(n):" if loops else f"if {first}[2] % 2:")
        lines += [f"    {line}" for line in statements(rng, depth - 1, in_loop or loops)]
    return lines


def live_buffers(context):
    buffer, count = context.live, 0
    while buffer:
        buffer, count = Buffer(buffer).next, count + 1
    return count


@pytest.mark.parametrize("seed", SEEDS)
def test_generated_kernels(seed, tmp_path, monkeypatch):
    body = statements(random.Random(seed), 2, False)
    body += ["c = b = a = a.copy() + b * 3 + c * 5", "print()", "return a, b, c"]
    path = tmp_path / "generated.py"
    path.write_text(PRELUDE + "".join(f"    {line}\n" for line in body))
    plain = runpy.run_path(str(path))["kernel"]
    kernel, counts = compile(plain), []
    monkeypatch.setattr(
        sites.Reporter,
        "on_print",
        lambda _, context, *__, **___: counts.append(live_buffers(context)),
    )
    for n in range(6):
        got, want = ([np.arange(4), np.arange(4) * 7 + n] for _ in range(2))
        assert_same(kernel(*got, n), plain(*want, n), path.read_text())
        assert_same(got, want)
    assert set(counts) <= {1}, path.read_text()


def test_llvm_frees_its_pass_manager(monkeypatch):
    managers, freed = target.llvm().newpassmanagers.NewPassManager, []
    dispose = managers._dispose
    monkeypatch.setattr(managers, "_dispose", lambda passes: freed.append(dispose(passes)))
    target.host().optimize("define void @f() { ret void }")
    assert len(freed) == 1


def test_code_outlives_the_jit_that_loaded_it(monkeypatch):
    monkeypatch.setattr(engine, "_LINKS_PER_JIT", 1)
    kernels = [compile(cache=False)(lambda n: n + 1) for _ in range(2)]
    assert [kernel(1) for kernel in kernels] == [2, 2]
    gc.collect()
    assert [kernel(2) for kernel in kernels] == [3, 3]

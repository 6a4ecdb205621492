"""Past a limit comes a quick, clear refusal; and large things within the limits work."""

import os
import subprocess
import sys

import numpy as np
import pytest

import pydsl

CAPPED = """
import resource, sys, threading
import numpy as np, pydsl

threading.stack_size(8 << 20)  # as it usually is
resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (int(sys.argv[1]),) * 2)
kernel = pydsl.from_source(sys.stdin.read(), {"np": np, "pydsl": pydsl}, cache=False)
try:
    print(np.array_equal(kernel(3), kernel.py_func(3)))
except pydsl.CompileError as error:
    print(error.location.line > 0, error.message)
"""


def capped(source, seconds):
    """What comes of `f(3)` in a process with 2 GB of address space, and so much processor time."""
    done = subprocess.run(
        [sys.executable, "-c", CAPPED, str(seconds)],
        input=source,
        capture_output=True,
        text=True,
        timeout=900,
        # Threads reserve address space in proportion to the number of processors.
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "2"},
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def function(*lines):
    return "def f(x):\n" + "".join(f" {line}\n" for line in lines)


def doubling(start, step):
    return function(f"t = {start}", *[f"t = {step}"] * 50, "print(t)")


def chain(count, body):
    """Functions that each call the one before as `G`."""
    links = [f"def g{k}(x): {body.replace('G', f'g{k - 1}')}\n" for k in range(1, count + 1)]
    return f"def g0(x): return x\n{''.join(links)}def f(x): return g{count}(x)"


def recursion(step):
    return f"def g(t, n): return n if n == 0 or len(t) > 300 else {step}\n" + function(
        "return g((x,), x)"
    )


STEPS, PARTS, NESTING = "200,000 steps", "at most 65,536 items", "nest at most 32 deep"
REFUSED = {
    "a long unrolled loop": (function("for k in (1,) * 4096 + (2,): x += k"), "4,096 items"),
    "a long static range": (function("for k in pydsl.static_range(10**9): pass"), "4,096 items"),
    "nested unrolled loops": (
        function("t = (1,) * 4000", "for a in t:", " for b in t:", "  for c in t: y = a"),
        STEPS,
    ),
    "exponential inlining": (chain(40, "return (lambda: G(x))() + G(x + 1)"), STEPS),
    "a long chain of calls": (chain(300, "return G(x) + 1"), "more than 256 deep"),
    "an ever deeper argument": (recursion("g((t,), n - 1)"), NESTING),
    "a doubling tuple": (doubling("(x,)", "t + t"), PARTS),
    "a doubling tree": (doubling("(x,)", "(t, t)"), PARTS),
    "a deep tuple": (doubling("(x,)", "(t,)"), NESTING),
    "a tree from outside": ("T = 1\nfor _ in range(30): T = T, T\n" + function("T"), PARTS),
    "a list that holds itself": ("L = []\nL.append(L)\n" + function("L"), NESTING),
    "a doubling string": (doubling("'ab'", "t + t"), "1,048,576 characters"),
    "deep early exits": (function(*[f"if x == {k}: return {k}" for k in range(8500)]), "levels"),
}
ACCEPTED = {
    "10,000 lines": function(
        "y = x * 1.0", *[f"y = y * 0.5 + {k}" for k in range(9998)], "return y"
    ),
    "a sum of 500 arrays": function("a = np.ones(x)", "return " + " + ".join(["a"] * 500)),
    "a loop over 4,096 items": function(
        "y = 0.0", "for k in (0.5,) * 4096: y += k * x", "return y"
    ),
    "a long comprehension": function("return [a * x for a in range(99) for b in range(99)]"),
    "nested comprehensions": function("return [[x for a in range(4000)] for b in range(400)][x]"),
    "a long list from outside": "L = [0] * 10**6\n" + function("return L[x]"),
    "an ever longer argument": recursion("g(t + (1,), n - 1)"),
    "a tuple that grows in a loop": function("t = (x,)", "for i in range(x): t += t", "return t"),
    "a chain of 250 calls": chain(250, "return G(x) + 1"),
    "a wide tree of calls": chain(40, "return G(x) + G(x + 1) if x > 5 else 1"),
    "a huge constant array": function(
        "return np.full((10**6, 10**6), 1.5)[x, x] if x < 0 else 0.0"
    ),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_refusal_is_quick_and_located(name):
    source, words = REFUSED[name]
    answer = capped(source, seconds=40)
    assert answer.startswith("True ") and words in answer


@pytest.mark.parametrize("name", ACCEPTED)
def test_large_programs_compile(name):
    assert capped(ACCEPTED[name], seconds=60) == "True"


def test_offsets_and_counts_pass_2_to_the_31():
    def far_apart(flat, rows, picks):
        rows[:, -3:] += 2
        flat[picks] += 1
        return flat[:: 2**27].sum(), rows[::-1, -40:].sum(axis=1), flat[picks], flat[-99:].argmax()

    def arguments():
        flat = np.zeros(2**32 + 2**28, np.uint8)  # whose untouched pages take no memory
        return flat, flat.reshape(17, -1), np.array([2**31, 2**32 + 5, -1])

    np.testing.assert_equal(pydsl.compile(far_apart)(*arguments()), far_apart(*arguments()))
    ones = np.broadcast_to(np.ones(2**16, np.uint8), (2**16 + 1, 2**16))
    assert pydsl.compile(lambda a: (a.sum(), a.size))(ones) == (2**32 + 2**16,) * 2


@pytest.mark.parametrize(
    "expression",
    [
        "np.broadcast_to(a[0], (n, 1)) + np.broadcast_to(a[0], (1, n))",
        "np.broadcast_to(a[0], (n, n, n)).size",
        "np.repeat(a, n * 2**22)",
        "np.tile(a, (n, n))",
        "np.arange(-n * 2**22, n * 2**22)",
        "np.concatenate((np.broadcast_to(a[0], n * 2**19),) * 32)",
        "np.eye(n)",
        "a[:0].reshape(n, n, 2**48)",
        "np.zeros((n, n)).size",
        "np.ones((n, n)).sum()",
        "np.eye(n).sum()",
        "np.outer(np.arange(n), np.arange(n)).size",
        "(np.ones(n)[:, None] + np.ones(n)).sum()",
        "(np.broadcast_to(a[0], (n, 1)) + np.broadcast_to(a[0], (1, n))).size",
        "np.full((n, 2, n), 1.0).max()",
    ],
)
def test_sizes_that_overflow_raise(expression):
    kernel = pydsl.from_source(f"def f(a, n): return {expression}", {"np": np})
    with pytest.raises((MemoryError, OverflowError, ValueError)):
        kernel(np.ones(4), 2**40)

"""Compile softmax, show its MLIR, check its result and time it beside NumPy."""

import timeit

import numpy as np

from pydsl import compile


@compile
def softmax(x):
    e = np.exp(x - x.max(axis=-1, keepdims=True))
    return e / e.sum(axis=-1, keepdims=True)


def calls():
    """Each kernel, with arguments for it."""
    return [(softmax, (np.random.default_rng(0).normal(size=(512, 1024)).astype(np.float32),))]


def best_time(function, *args):
    return min(timeit.repeat(lambda: function(*args), number=5, repeat=10)) / 5


if __name__ == "__main__":
    [(_, (x,))] = calls()
    print(softmax.mlir(x))
    np.testing.assert_allclose(softmax(x), softmax.py_func(x), rtol=1e-5)
    print("The result matches NumPy's.")
    ours, numpys = best_time(softmax, x), best_time(softmax.py_func, x)
    print(f"pydsl {ours * 1e3:.2f} ms, NumPy {numpys * 1e3:.2f} ms: {numpys / ours:.1f}x as fast")

"""A two-layer perceptron on `Tensor`s. Named extents are checked at the call, and never inside."""

import numpy as np

from pydsl import Tensor, compile, f32

Inputs = Tensor[f32, "batch", "features"]
Hidden, HiddenBias = Tensor[f32, "features", "hidden"], Tensor[f32, "hidden"]
Output, OutputBias = Tensor[f32, "hidden", 10], Tensor[f32, 10]


@compile
def mlp(x: Inputs, w1: Hidden, b1: HiddenBias, w2: Output, b2: OutputBias):
    hidden = np.maximum(x @ w1 + b1, 0)
    scores = np.exp(hidden @ w2 + b2)
    return scores / scores.sum(axis=1, keepdims=True)


def calls():
    """Each kernel, with arguments for it."""
    random = np.random.default_rng(0).random
    shapes = [(6, 20), (20, 16), 16, (16, 10), 10]
    return [(mlp, tuple(random(shape, f32) - f32(0.5) for shape in shapes))]


if __name__ == "__main__":
    ((kernel, args),) = calls()
    print(kernel.mlir())
    print("largest difference from NumPy:", np.abs(kernel(*args) - kernel.py_func(*args)).max())

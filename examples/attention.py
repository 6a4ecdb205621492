"""Multi-head causal attention on `Tensor`s: the text is pure linalg on tensors."""

import numpy as np

from pydsl import Tensor, compile, f32

HEADS, WIDTH = 4, 32
Tokens = Tensor[f32, "T", WIDTH]
Weights = Tensor[f32, WIDTH, WIDTH]


def softmax(x):
    e = np.exp(x - x.max(axis=-1, keepdims=True))
    return e / e.sum(axis=-1, keepdims=True)


def split_heads(x):
    return x.reshape(len(x), HEADS, WIDTH // HEADS).transpose(1, 0, 2)


@compile
def attention(x: Tokens, wq: Weights, wk: Weights, wv: Weights):
    q, k, v = split_heads(x @ wq), split_heads(x @ wk), split_heads(x @ wv)
    scores = q @ k.mT / (WIDTH // HEADS) ** 0.5
    position = np.arange(len(x))
    scores = np.where(position[:, None] >= position, scores, -np.inf)
    return (softmax(scores) @ v).transpose(1, 0, 2).reshape(len(x), WIDTH)


def calls():
    """Each kernel, with arguments for it."""
    random = np.random.default_rng(0).random
    weights = [random((WIDTH, WIDTH), f32) / WIDTH for _ in range(3)]
    return [(attention, (random((10, WIDTH), f32), *weights))]


if __name__ == "__main__":
    ((kernel, args),) = calls()
    print(kernel.mlir())
    print("largest difference from NumPy:", np.abs(kernel(*args) - kernel.py_func(*args)).max())

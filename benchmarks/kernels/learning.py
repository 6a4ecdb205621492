"""The layers of neural networks, and clustering."""

import numpy as np

from kernels.catalog import ARRAY, PRODUCT, benchmark


@benchmark(ARRAY, lambda d, n: (d.f32(n, n),), 19, 256, 2500)
def softmax(x):
    e = np.exp(x - x.max(axis=-1, keepdims=True))
    return e / e.sum(axis=-1, keepdims=True)


@benchmark(ARRAY, lambda d, n: (d.f32(n, n), d.f32(n), d.f32(n)), 19, 256, 2500)
def layer_norm(x, gain, bias):
    centred = x - x.mean(axis=-1, keepdims=True)
    variance = (centred * centred).mean(axis=-1, keepdims=True)
    return centred / np.sqrt(variance + 1e-5) * gain + bias


@benchmark(ARRAY, lambda d, n: (d.f32(n, low=-4, high=4),), 37, 60_000, 5_000_000)
def gelu(x):
    return 0.5 * x * (1 + np.tanh(0.7978845608 * (x + 0.044715 * x * x * x)))


@benchmark(ARRAY, lambda d, n: tuple(d.f64(4, n)), 37, 20_000, 2_000_000)
def adam(weights, gradient, mean, square):
    mean[:] = 0.9 * mean + 0.1 * gradient
    square[:] = 0.999 * square + 0.001 * gradient**2
    weights -= 0.01 * mean / (np.sqrt(square) + 1e-8)


@benchmark(PRODUCT, lambda d, n: tuple(d.f32(3, 2, 4, n, 64)), 5, 64, 768)
def attention(q, k, v):
    scores = q @ k.transpose(0, 1, 3, 2) * q.shape[-1] ** -0.5
    e = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return e / e.sum(axis=-1, keepdims=True) @ v


@benchmark(PRODUCT, lambda d, n: (*d.f32(3, n, n), *d.f32(2, n)), 9, 160, 1200)
def perceptron(x, w1, w2, b1, b2):
    hidden = np.maximum(x @ w1 + b1, np.float32(0))
    return hidden @ w2 + b2


@benchmark(PRODUCT, lambda d, n: (d.f32(2, n, n, 32), d.f32(3, 3, 32, 32)), 6, 32, 200)
def conv_layer(images, weights):
    count, height, width, _ = images.shape
    rows, columns, _, channels = weights.shape
    h, w = height - rows + 1, width - columns + 1
    out = np.zeros((count, h, w, channels), images.dtype)
    for i in range(rows):
        for j in range(columns):
            out += images[:, i : i + h, j : j + w] @ weights[i, j]
    return out


@benchmark(ARRAY, lambda d, n: (d.f32(n, n), d.f32(5, 5)), 13, 250, 1800)
def convolution(image, weights):
    rows, columns = weights.shape
    h, w = image.shape[0] - rows + 1, image.shape[1] - columns + 1
    out = np.zeros((h, w), image.dtype)
    for i in range(rows):
        for j in range(columns):
            out += weights[i, j] * image[i : i + h, j : j + w]
    return out


@benchmark(ARRAY, lambda d, n: (d.f64(n, 16), d.f64(10, 16)), 19, 1000, 60_000)
def nearest_centre(points, centres):
    return ((points[:, None, :] - centres) ** 2).sum(axis=2).argmin(axis=1)

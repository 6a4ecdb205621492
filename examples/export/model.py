"""What `main.c` calls. Run as a script, it prints what NumPy makes of the same input."""

import numpy as np


def softmax(x):
    """Turn each row into probabilities."""
    e = np.exp(x - x.max(axis=-1, keepdims=True))
    return e / e.sum(axis=-1, keepdims=True)


if __name__ == "__main__":
    for row in softmax(np.array([[1, 2, 3, 4], [0.5, -1, 0, 8]], np.float32)):
        print(*(f"{value:.5f}" for value in row))

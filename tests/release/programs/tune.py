"""Tune a kernel, and print the winner. A search shows as a progress bar on standard error."""

import json

import numpy as np

import pydsl


def scale(a, n):
    for i in range(a.shape[0]):
        for j in range(a.shape[1]):
            a[i, j] *= n


def blocked(s, size):
    s.interchange(s.tile("j", size), "i", "j")
    s.unroll("j", 2)


a = np.ones((8, 32))
tuned = pydsl.autotune(scale, blocked, (a, 3), {"size": [4, 16]})
tuned(a, 3)
assert (a == 3).all()
print(json.dumps(tuned.tuned))

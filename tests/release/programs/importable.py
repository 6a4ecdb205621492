"""A kernel that pickles by reference."""

import pydsl


@pydsl.compile
def double(x):
    return x * 2

"""Compares a kernel that draws with its plain function: bits, classes, messages and states."""

import copy
import random

import numpy as np

import pydsl

SHARED = np.random.default_rng()
"""A generator for kernels to use as a global."""


def spelled(value):
    """Data that is equal only for values that are the same in every way."""
    match value:
        case tuple() | list():
            parts = [*map(spelled, value)]
        case dict():
            parts = spelled([*value.items()])
        case np.ndarray():
            parts = value.dtype, value.shape, value.tobytes()
        case np.random.Generator():
            parts = spelled(value.bit_generator.state)
        case np.random.RandomState():
            parts = spelled(value.get_state(legacy=False))
        case random.Random():
            parts = value.getstate()
        case _ if hasattr(value, "__dict__") and not isinstance(value, Exception):
            parts = spelled(vars(value))
        case _:
            parts = repr(value)
    return type(value), parts


def outcome(function, args):
    random.seed(5)
    np.random.seed(6)
    SHARED.bit_generator.state = np.random.PCG64(7).state
    args = copy.deepcopy(args)
    try:
        result = function(*args)
    except pydsl.CompileError:
        raise
    except (ValueError, IndexError, ArithmeticError) as error:
        result = error
    return spelled((result, args, random.getstate(), np.random.mtrand._rand, SHARED))


def same_draws(function, *argument_sets):
    kernel = pydsl.compile(function)
    for args in argument_sets:
        assert outcome(kernel, args) == outcome(function, args), args
    return kernel

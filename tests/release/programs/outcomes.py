"""What a call does, as JSON."""

import contextlib
import copy
import hashlib
import io

import numpy as np


def outcome(function, arguments):
    arguments = copy.deepcopy(arguments)
    seen = {}
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        try:
            result = function(*arguments)
        except Exception as error:
            seen |= {"raises": type(error).__name__, "message": str(error)}
        else:
            results = result if isinstance(result, tuple) else (result,)
            seen["results"] = [_spelled(item) for item in results]
            seen["types"] = [type(item).__name__ for item in results]
    arrays = [_spelled(item) for item in arguments if isinstance(item, np.ndarray)]
    return seen | {"prints": printed.getvalue(), "arrays": arrays}


def _spelled(value):
    """Floats keep their sign, and 12 digits: the last bits depend on the machine's libm."""
    array = np.asarray(value)
    items = " ".join(
        f"{x:.12g}" if isinstance(x, float) else str(x) for x in array.ravel().tolist()
    )
    if len(items) > 200:
        items = hashlib.sha256(items.encode()).hexdigest()[:16]
    return f"{array.dtype}{list(array.shape)} {items}"

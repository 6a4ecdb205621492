"""What the refusal of a call suggests, and where it points."""

import pytest

from support.python_oracle import load_module, refusal

HEAD = """\
import math, shlex, numpy as np
exec("def twice(x): return 2 * x")
def f(x):
"""
ADVICE = {
    "math.sqrt(x)": ("`math.sqrt` is not supported for float64[:]", "use `np.sqrt`"),
    "math.remainder(x, 2)": ("`math.remainder` is not supported for", "the language guide"),
    "np.sqtr(x)": ("no attribute `sqtr`", "did you mean `sqrt`?"),
    "x.shap": ("no attribute `shap`", "did you mean `shape`?"),
    "np.bmat(x)": ("`np.bmat` is not supported", "`pydsl.interpreted(np.bmat, returns=...)`"),
    "x.getfield(float)": ("`.getfield` of float64[:] is not", "`@pydsl.interpreted`"),
    "twice(x)": ("the source of `twice` is not available", "define it in a file"),
    "shlex.split('a b')": ("`shlex.split` cannot be compiled", "interpreted(shlex.split, "),
}


@pytest.mark.parametrize("call", ADVICE)
def test_it_names_the_function_and_points_at_the_users_call(call, tmp_path):
    module = load_module(tmp_path, f"{HEAD}    return {call}\n")
    error = refusal(module.f, module.np.ones(3))
    message, advice = ADVICE[call]
    assert message in error.message and advice in error.help
    assert (error.location.file, error.location.line) == (module.__file__, 4)


def test_a_ufunc_of_scipy_has_its_own_name(tmp_path):
    special = pytest.importorskip("scipy.special")
    module = load_module(tmp_path, "def f(ufunc, x):\n    return ufunc.reduceat(x, x)\n")
    assert "`scipy.special.beta.reduceat` is" in refusal(module.f, special.beta, 1).message

"""`flat`, `np.ndindex` and `np.ndenumerate`."""

import pytest

from support.numpy_oracle import array, check, integer


@pytest.mark.parametrize(
    "code",
    [
        "a.flat[i], a.flat[1:], len(a.flat), sum(k * x for k, x in enumerate(a.flat))",
        "a.flat[:: len(a) + 1] = 7; a.flat[i] = 9; None",
        """
        total = 0.0
        for place, x in np.ndenumerate(a):
            if x == 4:
                break
            total = total / 2 + x * place[1]
        for j, k in np.ndindex(a.shape):
            a[j, k] = j - k
        total, tuple(np.ndindex(2, 2))
        """,
    ],
)
def test_visiting_every_element(code):
    check(code, a=array("nm", ["f8"]), i=integer(-7, 7))

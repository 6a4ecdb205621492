"""`FloatingPointError`, for a call under an `np.errstate` that raises.

The processor's flags would not do: vector code sets them for lanes and branches that are thrown
away, and folding sets none. So such a call gets a version that tells faults from operands and
results. Where those cannot tell, the call is refused.
"""

from pydsl.library.errstate.checks import check_factors, tested_by_steps

__all__ = ["check_factors", "tested_by_steps"]

"""The py dialect: what Python means and no upstream op says.

The front end emits these ops beside upstream's, and our back end lowers them. Text for other tools
has none: `to_upstream` writes them as upstream ops, and `from_upstream` reads those back.
"""

from dialects.py.boxes import (
    BoxAddress,
    BoxLoad,
    BoxOp,
    BoxStore,
    ConstantBox,
    NewBox,
    Release,
    Splice,
    box,
    is_box,
)
from dialects.py.broadcast import Broadcast, Rearrange, broadcast
from dialects.py.checks import (
    CheckIndex,
    CheckOverflow,
    RaiseUnless,
    WrapIndex,
    check_index,
    check_size,
    escape,
    raise_unless,
)
from dialects.py.exceptions import (
    EXCEPTION,
    Catch,
    Chain,
    Exchange,
    Failed,
    Handle,
    Inspect,
    Matches,
    Reraise,
    Resume,
    Slot,
    Try,
    may_fail,
)
from dialects.py.interfaces import Check, MayRaise, build_failure, reaches_any_memory
from dialects.py.services import Call, CheckStack, Clear, Libm, Poll, Print, Retain
from dialects.shaped.mixed import build_constant
from ir.interfaces import Inliner
from ir.registry import dialect

__all__ = [
    "EXCEPTION",
    "BoxAddress",
    "BoxLoad",
    "BoxOp",
    "BoxStore",
    "Broadcast",
    "Call",
    "Catch",
    "Chain",
    "Check",
    "CheckIndex",
    "CheckOverflow",
    "CheckStack",
    "Clear",
    "ConstantBox",
    "Exchange",
    "Failed",
    "Handle",
    "Inspect",
    "Libm",
    "Matches",
    "MayRaise",
    "NewBox",
    "Poll",
    "Print",
    "RaiseUnless",
    "Rearrange",
    "Release",
    "Reraise",
    "Resume",
    "Retain",
    "Slot",
    "Splice",
    "Try",
    "WrapIndex",
    "box",
    "broadcast",
    "build_failure",
    "check_index",
    "check_size",
    "escape",
    "is_box",
    "may_fail",
    "raise_unless",
    "reaches_any_memory",
]

dialect("py").materialize = build_constant
Inliner.attach("py")(Inliner)

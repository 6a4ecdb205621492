"""The attributes of the arith dialect, which other dialects use too."""

from ir import kinds
from ir.types import i32

FASTMATH = kinds.flags(
    "arith.fastmath", "reassoc nnan ninf nsz arcp contract afn", everything="fast", separator=","
)
OVERFLOW = kinds.flags("arith.overflow", "nsw nuw")
NO_FLAGS: frozenset[str] = frozenset()

INTEGER_PREDICATE = kinds.IntegerEnum("predicate", "eq ne slt sle sgt sge ult ule ugt uge")
FLOAT_PREDICATE = kinds.IntegerEnum(
    "predicate", "false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true"
)
ROUNDING_MODE = kinds.IntegerEnum(
    "rounding mode", "to_nearest_even downward upward toward_zero to_nearest_away", i32
)
ATOMIC_RMW_KIND = kinds.IntegerEnum(
    "reduction",
    "addf addi andi assign maximumf maxnumf maxs maxu "
    "minimumf minnumf mins minu mulf muli ori xori",
)

FASTMATH_FORMAT = "(`fastmath` `` $fastmath^)?"
OVERFLOW_FORMAT = "(`overflow` `` $overflow^)?"
ROUNDING_FORMAT = "($rounding^)?"

"""The discardable attributes that our passes read. Their spellings are part of stored text."""

# On a module

PY_FORM = "pydsl.py_form"
"""Python's meaning is in `py` ops, not in their upstream forms."""
OPTIMIZED = "pydsl.optimized"
"""Its loops are already as they should run, so they need only be lowered."""

# On a function, or on its arguments and results

UNSIGNED = "pydsl.unsigned"
"""The integers of this argument or result are unsigned."""
DISJOINT = "pydsl.disjoint"
"""No argument that the function writes overlaps another, or itself."""
ROUTINE = "pydsl.routine"
"""The family of routines that the function belongs to."""
FOREIGN = "pydsl.foreign"
"""The name of a C function that does the same, given each memref as the address of its first
element. If the function has a body, that stands in wherever the C function is not at hand."""
INDIRECT = "pydsl.indirect"
"""The foreign function is called through its first operand, an address, so its name is only for
readers. The value is its calling convention: `C`, `UFUNC`, `NUMBA` or `WORDS`."""
C, UFUNC, NUMBA, WORDS = "c", "ufunc", "numba", "words"
OPAQUE = "pydsl.opaque"
"""The foreign function may block, and may read and write any memory whose address is known."""
NEEDS_GIL = "pydsl.needs_gil"
"""The foreign function runs with the GIL held, and may set a Python exception."""
RETRIED = "pydsl.retried"
"""The foreign function may raise for floating-point flags that earlier code left, and clears them.
So it fails only if a second call raises too."""
DRAWS = "pydsl.draws"
"""The foreign function's first memref is a random generator, which threads can never share."""
REACHED = "pydsl.reached"
"""This memref is not passed, but the foreign function may come upon its address."""

# On a call

FORK = "pydsl.fork"
"""Threads may share `f(0, count, ...)`, each calling `f(first, last, ...)`.

An integer says how many iterations `f` runs at a time on lanes.
"""

# On any op

CAUGHT = "pydsl.caught"
"""If it raises, its results are null and the function goes on, to the `py.failed` that follows."""

# On an op on a box

FORM = "pydsl.form"
"""A number. Ops with different ones use different boxes."""

# On a loop

PARALLEL = "pydsl.parallel"
"""It is a `prange`, whose carried values must be reductions. Its value is unit, or `VOUCHED`."""
VOUCHED = "independent"
"""The iterations are independent but for reductions, whatever a search for races finds."""
IN_ORDER = "pydsl.in_order"
"""Why what was a parallel loop runs in order after all."""
LANES = "pydsl.lanes"
"""This many iterations are to run at once, in the lanes of vectors. 1 marks the remainder."""
UNROLL = "pydsl.unroll"
"""A schedule asks that it be unrolled this many times, and the loops in it jammed."""
SCHEDULED = "pydsl.scheduled"
"""A schedule has set the order of this nest, so no pass looks for a better one."""
AFFINE = "pydsl.affine"
"""It is an `affine_range`, which the front end goes on to make an `affine.for`."""
ROWS = "pydsl.rows"
"""It counts from 0 in steps of 1, and each iteration works on rows of its own."""
MASKED = "pydsl.masked"
"""The nest is `packed = array[mask]` (`PACK`), `array[mask] = packed` (`UNPACK`), or
`np.nonzero(mask)` (`FIND`)."""
PACK, UNPACK, FIND = "pack", "unpack", "find"
COLD = "pydsl.cold"
"""The loop, or linalg op, is a fallback that seldom runs, so it is not worth optimising."""
POLLED = "pydsl.paid"
"""A poll outside the loop counts all of its cost, so it needs none inside."""
GENERATED = "pydsl.generated"
"""A pass of ours built the loop as it should run, so LLVM has nothing to gain on it."""

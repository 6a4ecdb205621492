"""The ABI between generated code, the run-time library and Python; see `docs/runtime.md`.

A generated function is `i32 f(ptr context, ptr results, arguments...)`, and returns 0 unless it
failed. A memref is passed as allocated, aligned, offset, sizes..., strides..., in elements.
`allocated` is the address of a `Buffer`, or null for memory that nobody owns.

A function called from outside also has a packed-argument wrapper,
`i32 f.words(ptr context, ptr results, ptr arguments)`. In `arguments` and `results` each value
starts on a new word. A parallel task's wrapper takes `first` and `last` in place of `results`.
"""

from __future__ import annotations

import os

from pydsl.runtime.words import Struct, Words, inline, shared

VERIFIES_BOXES = os.environ.get("PYDSL_VERIFY_BOXES") == "1"
"""Whether the library fills freed memory with `POISON`, and checks reference counts."""
POISON = 0xDB
ALIGNMENT = 64
"""The alignment of a buffer's data, which is also its distance from its `Buffer`."""

IMMORTAL = 1 << 62
"""The count of references to a buffer that compiled code only borrows."""

POLL_BUDGET = 1 << 19
"""About how many operations run between two safepoint polls, which call `pydsl_poll`."""

MAX_TRACEBACK = 24
"""The most calls that a traceback shows, counting from the innermost."""

MAX_THREADS = 256

HEADER_ONLY = -1
"""The size of a `Buffer` for an array that Python made, whose data is elsewhere."""

STACK_RESERVE = 1 << 18
"""Bytes of stack that a recursion leaves for the last function, and for Python to raise."""
MAX_STACK = 1 << 28
"""How much of an unlimited stack a recursion may use."""

ENTRY_SUFFIX = ".words"
SYMBOL_PREFIX = "mlir."
"""Keeps a function that is called `exp` or `free` from replacing that of C."""
FOREIGN_PREFIX = "pydsl.foreign."
"""Starts the symbol of a C function that the linker finds in the table of `foreign`."""

CONVENTIONS = {"pydsl_poll": "preserve_mostcc"}
"""A poll saves the registers itself, so that the loops around it need not spill them."""


def architecture(triple: str) -> str:
    return triple.partition("-")[0].replace("arm64", "aarch64")


class Buffer(Struct):
    """The header that a memref's allocated pointer points to."""

    references: int = shared()
    owner: int
    """The NumPy array that the memory belongs to, if any. A listed buffer keeps it alive."""
    next: Buffer
    link: Words
    """Where the address of this buffer is stored in its context's list."""
    block: int
    """What `malloc` returned."""
    size: int
    """Or `HEADER_ONLY`."""
    is_cold: int
    """Its pages may never have been touched, so it is not worth keeping when it is dead."""


class ExceptionRecord(Buffer):
    """An exception that may be caught. Its `owner` is the Python object, once there is one.

    The values that go with its site follow it.
    """

    cls: int
    site: int
    context: ExceptionRecord
    cause: ExceptionRecord
    has_from: int
    is_linked: int
    """Whether the object has been given the context and the cause."""
    depth: int
    traceback: Words = inline(MAX_TRACEBACK)


class CallContext(Struct):
    """The state of one call on one thread."""

    budget: int
    """What is left of `POLL_BUDGET`."""
    stack_limit: int
    live: Buffer
    """All buffers not yet freed, so that a failed call can free them."""
    spare: Buffer
    """Large dead buffers, kept for the next allocation of their size."""
    arena: int
    """Where the memory of boxes comes from, once there is one."""
    marshaller: int
    kept: int
    """If the call takes or gives boxes: what converts them, and a list of what it keeps alive."""
    root: CallContext
    """The context of the thread that made the call."""
    host: int
    """The Python function that serves `pydsl_report`."""
    callouts: Words
    """The steps of each call into Python, by the number of its signature; null under `jit`."""
    registers: Words
    """Those of the call's plan."""
    threads: int
    """How many threads may work on the call; 0 leaves that to the pool."""
    thread_state: int
    """The `PyThreadState` to restore, once the GIL has been released."""
    deadline: int
    """When to look for signals next."""
    site: int
    """The address of the text that describes the current report; see `sites`."""
    words: Words
    """The values that go with `site`."""
    error: int = shared()
    """The exception that is under way on this thread, as a Python object."""
    raised: ExceptionRecord
    """Or, if `error` is null, as a record."""
    handling: ExceptionRecord
    """The one whose handler is running."""
    first_error: int = shared()
    """In the root: the exception of a parallel task, which tells the others to stop."""
    pending: Words
    """The word that is not 0 while this thread has a Python exception set, once that is found."""
    depth: int
    traceback: Words = inline(MAX_TRACEBACK)
    """The sites that the exception has passed through."""


class Worker(Struct):
    """One thread's place in the pool. It fills two cache lines."""

    next: int = shared()
    end: int
    """With `next`, the tasks of this thread's share that nobody has claimed."""
    asleep: int = shared()
    lock: int
    padding: Words = inline(12)


class Pool(Struct):
    """The threads, and the one job that they may be working on."""

    threads: int
    started: int = shared()
    """Workers running, not counting a caller."""
    busy: int = shared()
    jobs: int
    task: int
    arguments: Words
    root: CallContext
    team: int
    grain: int
    count: int
    block: int
    """Shares count blocks of this many tasks. The last block also has those that are left."""
    padding: Words = inline(5)
    open_job: int = shared()
    """The number of the job that workers may join, or 0."""
    joined: int = shared()
    more_padding: Words = inline(14)
    workers: Worker = inline(MAX_THREADS * 16)

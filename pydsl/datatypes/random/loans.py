"""A call borrows each generator that it is given: it holds the lock until it drops the state.

A thread never waits for one lock while it holds another, except in the order of their addresses.
"""

from __future__ import annotations

import random
import threading
import weakref
from typing import Any

import numpy as np

from pydsl.datatypes.random.states import address_of, lock_of, state_types
from pydsl.runtime.locking import compiling

State = tuple[np.ndarray[Any, Any], ...]

_own_locks: weakref.WeakKeyDictionary[random.Random, Any] = weakref.WeakKeyDictionary()
"""A `Random` has no lock, so only kernels wait for each other."""
_made: weakref.WeakValueDictionary[int, Loan] = weakref.WeakValueDictionary()
"""Each `Random` that a kernel has made. A worker keeps no thread-local data between its calls."""
_PLAIN_LOCK = type(threading.Lock())
_OF_RANDOM = frozenset(dir(random.Random))


class _Borrower:
    """The loans of one thread's call."""

    def __init__(self) -> None:
        self.loans: dict[int, weakref.ref[Loan]] = {}
        self.users: dict[Any, int] = {}
        """For each lock, the number of loans that need it."""
        self.held: set[Any] = set()

    def all_loans(self) -> list[Loan]:
        return [loan for each in list(self.loans.values()) if (loan := each()) is not None]

    def loan_of(self, generator: object) -> Loan | None:
        found = self.loans.get(id(generator))
        return None if found is None else found()

    def acquire(self, lock: Any) -> None:
        if lock in self.held or lock.acquire(False):
            self.held.add(lock)
            return
        wanted = sorted({lock, *self.held}, key=id)
        while self.held:
            self.held.pop().release()
        for each in wanted:
            each.acquire()
            self.held.add(each)

    def release(self, lock: Any) -> None:
        if lock in self.held:
            self.held.remove(lock)
            lock.release()


class _Thread(threading.local):
    def __init__(self) -> None:
        self.borrower = _Borrower()


_thread = _Thread()


class Loan:
    """The base of a state's view. It ends with the last such view."""

    lock: Any = None
    spare: np.ndarray[Any, Any] | None = None
    is_taken = False

    def __init__(self, generator: Any, is_shared: bool) -> None:
        self.generator, self.is_shared, self.borrower = generator, is_shared, _thread.borrower
        cls: type = type(generator)
        view, *others = state_types(cls)
        self.__array_interface__ = {
            "data": (address_of(generator), False),
            "shape": view.shape,
            "typestr": view.dtype.str,
            "version": 3,
        }
        if others:
            self.spare = np.zeros(2)
        self.borrower.loans[id(generator)] = weakref.ref(self)

    def take(self) -> None:
        generator, borrower = self.generator, self.borrower
        if self.is_shared:
            # `set_bit_generator` may have changed the lock since the last time.
            lock = lock_of(generator) if self.spare is None else _lock_for(generator)
            if lock is not None:
                self.lock, borrower.users[lock] = lock, borrower.users.get(lock, 0) + 1
                borrower.acquire(lock)
        if self.spare is not None:
            kept = generator.gauss_next
            self.spare[0], self.spare[1] = kept is not None, 0.0 if kept is None else kept
        self.is_taken = True

    def write_back(self) -> None:
        if self.is_taken and self.spare is not None:
            is_kept, kept = self.spare.tolist()
            self.generator.gauss_next = kept if is_kept else None

    def give_back(self) -> None:
        self.write_back()
        lock, users = self.lock, self.borrower.users
        self.lock, self.is_taken = None, False
        if lock is not None:
            users[lock] -= 1
            if not users[lock]:
                del users[lock]
                self.borrower.release(lock)

    def __del__(self) -> None:
        self.give_back()
        self.borrower.loans.pop(id(self.generator), None)


def _lock_for(generator: random.Random) -> Any:
    return _own_locks.get(generator) or _own_locks.setdefault(generator, threading.RLock())


def borrow(generator: Any, is_shared: bool = True) -> State:
    if type(generator) is random.Random and (own := _OF_RANDOM & vars(generator).keys()):
        raise TypeError(f"this `Random` has its own `.{min(own)}`, which a kernel would not call")
    if (loan := _thread.borrower.loan_of(generator)) is None:
        # The compiler only looks at types, and a call that has the lock may be waiting for it.
        is_compiling = compiling.lock._is_owned()  # type: ignore[attr-defined]
        loan = Loan(generator, is_shared and not is_compiling)
        loan.take()
        if not is_shared and loan.spare is not None:
            _made[id(generator)] = loan
    view = np.asarray(loan)
    return (view,) if loan.spare is None else (view, loan.spare)


def lender_of(state: State) -> Any:
    """The generator, brought up to date; None for the placeholder of one that is absent."""
    if not isinstance(loan := state[0].base, Loan):
        return None
    loan.write_back()
    return loan.generator


class Returned:
    """Python has one generator back for a block. No frame in a traceback must hold its loan."""

    def __init__(self, generator: object) -> None:
        loan = _thread.borrower.loan_of(generator) or _made.get(id(generator))
        # A lock that is re-entrant, as it is in later releases of NumPy, can stay as it is.
        is_in_the_way = loan and (loan.spare is not None or type(loan.lock) is _PLAIN_LOCK)
        self._loan = loan if is_in_the_way else None

    def __enter__(self) -> None:
        if (loan := self._loan) is not None:
            loan.borrower.release(loan.lock)  # Other generators may share it.
            loan.give_back()

    def __exit__(self, *_: object) -> None:
        loan, self._loan = self._loan, None
        if loan is not None:
            loan.take()


class AllReturned:
    """Python has all of them back for a block, in which it may also call other kernels."""

    def __enter__(self) -> None:
        self._borrower = _thread.borrower
        self._loans = self._borrower.all_loans()
        for loan in self._loans:
            loan.give_back()
        if self._loans:
            _thread.borrower = _Borrower()

    def __exit__(self, *_: object) -> None:
        _thread.borrower = self._borrower
        while self._loans:
            self._loans.pop().take()

"""The thread pool.

A job's tasks are split into one share for each thread, so that repeated loops find their data in
the same cache. A thread that has finished its share steals from the others', so the caller
never waits for a worker to wake. Workers spin for a while between jobs, and then sleep.
"""

from __future__ import annotations

from pydsl.runtime.abi import CallContext, Pool, Worker
from pydsl.runtime.library.host import (
    pydsl_begin,
    pydsl_poll,
    pydsl_report,
    pydsl_stop,
    pydsl_unlock,
)
from pydsl.runtime.library.memory import pydsl_sweep
from pydsl.runtime.library.system import (
    PyThread_acquire_lock,
    PyThread_allocate_lock,
    PyThread_release_lock,
    sched_yield,
    usleep,
)
from pydsl.runtime.words import Words, exchange, fetch_add, invoke, pause, stack, symbol

SPINS = 1 << 13
SPINS_PER_YIELD = 1 << 9
CLAIMS_PER_SHARE = 32
"""A share is claimed in shrinking pieces, of which the smallest is this fraction."""
LANE_GAIN = 4
"""About how many threads of scalar code one thread on lanes is worth."""


def _worker(pool: Pool, index: int) -> Worker:
    return Worker(pool.workers + index * Worker.SIZE)


def _spin(count: int) -> None:
    if count % SPINS_PER_YIELD == SPINS_PER_YIELD - 1:
        sched_yield()
    else:
        pause()


def _run(pool: Pool, context: CallContext, first: int, last: int) -> Words:
    end = last * pool.block
    end = pool.count if pool.count - end < pool.block else end
    return Words(invoke(pool.task, context, first * pool.block, end, pool.arguments))


def _work(pool: Pool, context: CallContext, index: int) -> None:
    for turn in range(pool.team):
        share = _worker(pool, (index + turn) % pool.team)
        while not pool.root.first_error:
            left = share.end - share.next
            if left <= 0:
                break
            size = max(left // 4, pool.grain)
            first = fetch_add(share.next, size)
            last = min(first + size, share.end)
            if first < last and _run(pool, context, first, last):
                pydsl_stop(context)


def _await_job(pool: Pool, me: Worker, done: int) -> None:
    for count in range(SPINS):
        job = pool.open_job
        if job and job != done:
            return
        _spin(count)
    me.asleep = 1
    job = pool.open_job
    # Whoever clears `asleep` decides whether the lock is released.
    if not job or job == done or not exchange(me.asleep, 0):
        PyThread_acquire_lock(me.lock, 1)


def pydsl_serve(index: int) -> None:
    """The main loop of a worker."""
    pool = Pool(symbol("pydsl_pool"))
    me = _worker(pool, index)
    me.lock = PyThread_allocate_lock()
    PyThread_acquire_lock(me.lock, 1)
    context = CallContext(stack(CallContext.SIZE))
    done = 0
    while True:
        _await_job(pool, me, done)
        # Once a worker has joined, the job that it then finds open cannot end without it.
        fetch_add(pool.joined, 1)
        job = pool.open_job
        wanted = job and job != done and index < pool.team
        if wanted:
            pydsl_begin(context, pool.root)
            _work(pool, context, index)
            pydsl_sweep(context)
        fetch_add(pool.joined, -1)
        if job and job != done and not wanted:
            me.asleep = 1
            PyThread_acquire_lock(me.lock, 1)
        if job:
            done = job


def _open(pool: Pool, count: int) -> None:
    share = count // pool.team
    longer = count % pool.team
    pool.grain = max(share // CLAIMS_PER_SHARE, 1)
    for index in range(pool.team):
        worker = _worker(pool, index)
        first = index * share + min(index, longer)
        worker.end = first + share + (index < longer)
        worker.next = first
    pool.jobs += 1
    pool.open_job = pool.jobs
    for index in range(pool.team):
        worker = _worker(pool, index)
        if worker.asleep and exchange(worker.asleep, 0):
            PyThread_release_lock(worker.lock)


def _close(pool: Pool, context: CallContext, site: Words) -> None:
    pool.open_job = 0
    count = 0
    while pool.joined:
        count += 1
        if count < SPINS:
            _spin(count)
        else:
            usleep(50)
            if pydsl_poll(context, site) and context.error:
                pydsl_stop(context)
    pool.busy = 0


def pydsl_parallel(
    context: CallContext, site: Words, task: Words, arguments: Words, count: int, lanes: int
) -> int:
    """Run tasks 0 to `count`, on this thread alone if the pool is taken. Gives 1 on an error.

    Fewer tasks than `lanes` would run as scalars, so a thread takes whole blocks of that many.
    """
    pool = Pool(symbol("pydsl_pool"))
    root = context.root
    team = min(root.threads if root.threads else pool.threads, count)
    block = lanes if count // lanes * LANE_GAIN >= team else 1
    team = min(team, count // block)
    if team > pool.started + 1 and context == root and not pool.busy:
        wanted = Words(stack(8))
        wanted[0] = team
        if pydsl_report(context, site, wanted):
            return 1
    team = min(team, pool.started + 1)
    if team <= 1 or context != root or pool.busy or exchange(pool.busy, 1):
        return Words(invoke(task, context, 0, count, arguments))
    pydsl_unlock(context)
    pool.task = task
    pool.arguments = arguments
    pool.root = root
    pool.team = team
    pool.count = count
    pool.block = block
    _open(pool, count // block)
    _work(pool, context, 0)
    _close(pool, context, site)
    context.depth = 0
    context.error = exchange(root.first_error, 0)
    return Words(context.error) != 0

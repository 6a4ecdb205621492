"""Runs a program every way, in a process whose crash or hang is only one more kind of failure."""

import contextlib
import gc
import linecache
import multiprocessing
import os
import re
import signal
import threading
import warnings
from typing import NamedTuple
from unittest import mock

import numpy as np
from object_calls import expected_states, states
from program import arguments
from reference import SCOPE, Unspecified, reference

import pydsl
from pydsl.api.check import OPTIONAL, first_stage_to_blame, without
from pydsl.errors import InternalError
from support.comparison import Call, Comparison
from support.guard_pages import GUARDED, guarded_copies
from support.tensor_form import tensor_differences

CPU_SECONDS = 30
WAITING_SECONDS = 300
OPEN_ZERO_SIGNS = re.compile(r"np\.maximum\(|\.max\(|\.min\(| @ ")
"""NumPy leaves open which of `0.0` and `-0.0` is the extreme, and which a BLAS product gives."""
_STARTING = threading.Lock()


class Failure(NamedTuple):
    kind: str
    detail: str
    call: str | None = None


def _comparison(program):
    any_zero_sign = bool(OPEN_ZERO_SIGNS.search(program.source))
    return Comparison(
        any_zero_sign=any_zero_sign,
        any_nan_part=True,
        any_error_subclass=True,
        any_exact_type=program.has_unions,
    )


def _expectations(program):
    plain = reference(program.source)
    for call in program.calls:
        values = arguments(call)
        with contextlib.suppress(Unspecified):
            yield call, values, Call.of(plain, *guarded_copies(values))


def _mismatch(kernel, expectations, comparison, allocators=GUARDED):
    for call, values, want in expectations:
        for allocate in allocators:
            ours = guarded_copies(values, allocate)
            got = Call.of(kernel, *ours, unless=(pydsl.CompileError, InternalError))
            for difference in comparison.call_differences(got, want):
                return difference, call
    return None


def _upstream_mismatch(kernel, expectations, comparison):
    """Upstream aborts on a failed check, and emitted text is for arguments that do not overlap."""
    from support.upstream_runner import call_upstream

    for call, values, want in expectations:
        expected = want.outcome if isinstance(want.outcome, tuple) else [want.outcome]
        has_ctypes = not any(isinstance(each, np.float16) for each in expected)
        if not want.raised and "shared=True" not in call and has_ctypes:
            texts = {form: pydsl.emit(kernel, values, form=form) for form in ("memref", "affine")}
            for form, text in {"mlir()": kernel.mlir(*values), **texts}.items():
                ours = guarded_copies(values)
                results = call_upstream(text, "kernel", *ours)
                for pair in zip([*results, *ours], [*expected, *want.arguments], strict=True):
                    for difference in comparison.differences(*map(np.asarray, pair)):
                        return f"{difference}, in {form} form", call
            break
    return None


def _tensor_mismatch(kernel, expectations, comparison):
    """Tensors do not overlap, and a call that raises returns none of what it has written."""
    for call, values, want in expectations:
        if not want.raised and "shared=True" not in call:
            # Some passes act only on static shapes.
            ours, static = guarded_copies(values), len(call) % 2 == 0
            for difference in tensor_differences(kernel, ours, want, comparison, static=static):
                return difference, call
            break
    return None


def _object_failure(program, blame):
    wanted = expected_states(program)

    def mismatch(left_out):
        kernel = pydsl.from_source(program.source, SCOPE, cache=False)
        found = states(without(kernel, left_out), kernel.py_func.__globals__, program)
        for call, want, got in zip(program.calls, wanted, found, strict=False):
            for ours, theirs in zip(got, want, strict=False):
                if ours != theirs:
                    return f"{ours} is not {theirs}, in {call}", call
        return None

    if found := mismatch(()):
        is_optional = blame and not mismatch(OPTIONAL)
        return Failure("wrong objects", found[0] + ", when optimised" * is_optional, found[1])
    if program.unoptimized and (found := mismatch(OPTIONAL)):
        return Failure("wrong objects without optimisations", *found)
    return None


def judge(program, blame=False):
    """The program's `Failure`, or None. With `blame`, it names the stage that is at fault."""
    try:
        if program.has_objects:
            return _object_failure(program, blame)
        kernel = pydsl.from_source(program.source, SCOPE, cache=False)
        expected = list(_expectations(program)), _comparison(program)
        plain = without(kernel, OPTIONAL)
        if program.unoptimized and (found := _mismatch(plain, *expected, GUARDED[1:])):
            return Failure("wrong without optimisations", *found)
        if found := _mismatch(kernel, *expected):
            detail, call = found
            if blame:
                stage = first_stage_to_blame(kernel, lambda each: _mismatch(each, *expected))
                detail += f", from stage '{stage}' on"
            return Failure("wrong when optimised", detail, call)
        if program.upstream and (found := _upstream_mismatch(kernel, *expected)):
            return Failure("wrong through upstream", *found)
        if program.tensors and (found := _tensor_mismatch(kernel, *expected)):
            return Failure("wrong in tensor form", *found)
    except pydsl.CompileError as error:
        return Failure(f"refused: {error.message[:30]}", str(error))
    except Exception as error:
        return Failure(type(error).__name__, str(error))
    return None


def _serve(connection):
    warnings.simplefilter("ignore")
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.freeze()
    with contextlib.suppress(EOFError):
        while True:
            request = connection.recv()
            signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)  # whose signal ends the process
            with contextlib.ExitStack() as patches:
                for name, value in request[0].tuning:
                    patches.enter_context(mock.patch(name, value))
                connection.send(judge(*request))
            linecache.clearcache()


class Judge(contextlib.AbstractContextManager):
    """Calls `judge` in a child process, and starts another when that one dies."""

    child = None

    def __call__(self, program, blame=False):
        if self.child is None:
            context = multiprocessing.get_context("spawn")
            self.connection, theirs = context.Pipe()
            self.child = context.Process(target=_serve, args=[theirs], daemon=True)
            with _STARTING, mock.patch.dict(os.environ, PYDSL_VERIFY_BOXES="1"):
                self.child.start()
            theirs.close()
        self.connection.send((program, blame))
        with contextlib.suppress(EOFError, ConnectionError):
            if self.connection.poll(WAITING_SECONDS):
                return self.connection.recv()
        self.child.join(5)
        status = self.child.exitcode
        self.__exit__()
        if status in (None, -signal.SIGPROF):
            return Failure("hang", "it does not finish")
        return Failure("crash", f"the process ends with status {status}")

    def __exit__(self, *error):
        if self.child is not None:
            self.child.kill()
            self.child.join()
            self.connection.close()
            self.child = None

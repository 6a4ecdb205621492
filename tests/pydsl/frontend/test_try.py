"""`try`, against CPython."""

import contextlib
import dataclasses
import math
import pickle
import signal
import traceback
import warnings

import numpy as np
import pytest

import ir
import pydsl
from pydsl import prange
from support.commands import pydsl_command
from support.comparison import EXACT, Call
from support.python_oracle import assert_same_as_python, on, refusal
from support.upstream import upstream_llvm_ir

A = np.array([3, 0, -2, 5])
X = np.arange(1.0, 6.0)


class Diverged(ArithmeticError):
    pass


class AtStep(Diverged):
    def __init__(self, step):
        super().__init__(f"at step {step}")
        self.step = step


def provoke(kind, a):
    """Fail in one of the ways in which compiled code can."""
    scratch = a * 2
    if kind == 0:
        return scratch[kind + len(a)]
    if kind == 1:
        return 1 // int(kind - 1)
    if kind == 2:
        return (scratch + a[: kind + 1])[0]
    if kind == 3:
        return np.ones(kind << 56, np.int64)[kind]
    if kind == 4:
        return int(math.inf * kind)
    if kind == 5:
        raise Diverged(f"kind {kind}", 2.5)
    if kind == 6:
        raise AtStep(kind)
    if kind == 7:
        raise OSError(2, "gone")
    if kind == 8:
        raise SystemExit(kind)
    assert kind != 9, scratch[0]
    return scratch[0]


KINDS = [(kind, A) for kind in range(11)]


@on(*KINDS)
def test_clauses_are_tried_in_order(kind, a):
    try:
        value = provoke(kind, a)
    except (KeyError, IndexError):
        return -1
    except AtStep:
        return -2
    except (ZeroDivisionError, Diverged):
        return -3
    except FileNotFoundError:
        return -4
    except MemoryError:
        return -5
    except ArithmeticError:
        return -6
    except AssertionError:
        raise
    except:  # noqa: E722
        return -7
    else:
        return int(value)


@on(*[(A, stop) for stop in range(-1, 7)])
def test_a_handler_sees_variables_and_local_arrays_as_they_were(a, stop):
    total, rows, seen = 0, np.zeros(6), np.zeros(2)
    try:
        for i in range(stop):
            rows[i] = 1.5
            seen = seen + i
            total += 0.5
            last, rows[i] = i, a[i]
        rows[:] = 7
        rows *= 1 // int(a[stop - 1])
        rows[:] = 8
    except (IndexError, ZeroDivisionError):
        rows[0] += i
    return total, rows, seen, last


@on(*[(A, i) for i in range(6)])
def test_assignments_inside_one_statement_are_kept(a, i):
    calls = 0

    def step(k):
        nonlocal calls
        calls += 1
        return int(a[k])

    first = later = -1
    try:
        later = (first := step(i - 1)) + step(i) + step(i + 1)
    except IndexError:
        pass
    return calls, first, later


@on(*[(np.linspace(0, 1, 90), at) for at in (-1, 0, 37, 89)])
def test_optimised_code_writes_no_more_and_no_less_than_python(x, at):
    lanes, whole, total = np.zeros(len(x)), np.zeros(len(x)), np.zeros(1)
    with contextlib.suppress(ZeroDivisionError):
        for i in range(len(x)):
            v = float(x[i])
            for _ in range(50):
                v = v * 0.5 + math.sqrt(abs(v))
            lanes[i] = v
            1.0 / (i - at)
    with contextlib.suppress(ZeroDivisionError):
        for i in range(len(x)):
            total[0] += x[i]
            total[0] += 1.0 / (i - at)
    with contextlib.suppress(ValueError):
        whole += x
        whole *= x[: len(x) - (at > 0)]
        whole -= 1
    return lanes, whole, total


def fill(out, a, n):
    for i in range(n):
        out[i] = a[i] * 2
    out[:] = 0


@on((A, 4), (A, 64))
def test_a_callee_writes_to_a_local_array_before_it_raises(a, n):
    out = np.full(64, -1)
    with contextlib.suppress(KeyError, IndexError):
        fill(out, a, n)
    return out


@on(*[(np.zeros(4, int), how, last) for how in range(6) for last in range(4)])
def test_every_way_out_runs_finally(log, how, last):
    n = 0
    for i in range(3):
        try:
            try:
                n += 1
                mark = n * 10
                if how == 1:
                    continue
                if how == 2:
                    break
                if how == 3:
                    return n + 100
                n += 1 // (how - 4)
                log[how + i - 1] += 1
            except ZeroDivisionError:
                n += 1000
            finally:
                log[0] += mark if i else -mark
                n += 2
        finally:
            log[1] += n
            if last == 1:
                continue  # noqa: B012
            if last == 2:
                return -n  # noqa: B012
            log[2] += 1 // (last - 3)
    return n


@on((1,), (0,))
def test_the_name_of_an_exception_is_unbound_after_its_clause(n):
    e = 5
    try:
        n = 1 // n
    except ZeroDivisionError as e:
        n = isinstance(e, ArithmeticError)
    return e


def deepest(n):
    try:
        return deepest(n + 1)
    except RecursionError:
        return n


def test_a_recursion_catches_the_end_of_the_stack():
    assert pydsl.compile(deepest)(0) > 1000


def search(a, depth):
    trail = np.ones(3) * depth
    try:
        if depth:
            return search(a, depth - 1) + trail[0]
        return float(a[len(a)])
    except IndexError:
        if depth < 3:
            raise
        return trail[1] * 100


def test_an_exception_passes_through_a_recursion():
    assert_same_as_python(search, (A, 2), (A, 3), (A, 6))


def described(kind, a):
    try:
        print(provoke(kind, a))
    except BaseException as e:
        name = type(e).__name__
        is_plain = not e or type(e) is Diverged or isinstance(e, LookupError | OSError)
        print(is_plain, issubclass(type(e), Diverged), type(e) is not AtStep)
        if kind in (0, 5, 6, 7, 8):
            print(e, repr(e), f"{name}: {e!s:>12} {e.args} {e.args[0]}", "%s" % e)  # noqa: UP031
        if isinstance(e, AtStep):
            raise ValueError(f"step {e.step:3d}: " + str(e)) from None


def test_an_exception_can_be_tested_and_shown(capsys):
    def output(function):
        calls = [Call.of(function, *args, unless=pydsl.CompileError) for args in KINDS]
        return (
            [type(call.outcome) for call in calls],
            str(calls[6].outcome),
            capsys.readouterr().out,
        )

    assert output(pydsl.compile(described)) == output(described)


@dataclasses.dataclass
class OutOfRange(Exception):
    index: int
    value: float = -1.0


@on(*[(kind, A) for kind in (1, 5, 6, 10, 11, 12)])
def test_a_handler_reads_the_numbers_that_an_exception_holds(kind, a):
    try:
        if kind == 11:
            raise OutOfRange(kind)
        if kind == 12:
            raise OutOfRange(np.int8(3), a[0] * 0.5)
        provoke(kind, a)
    except OutOfRange as e:
        return float(e.index * 100 + e.value + e.args[0])
    except AtStep as e:
        return e.step / 4
    except ArithmeticError as e:
        return float(e.args[1])
    return 0.0


@on(*[(A, [0, 9, -1, 1], n) for n in (0, 2)])
def test_a_handler_sees_lists_as_they_were(a, picks, n):
    log, kept = [], []
    for pick in picks:
        try:
            kept = [pick]
            log.append(int(a[pick]))
            kept.append(n // int(a[pick]))
            kept = log
        except (IndexError, ZeroDivisionError):
            log.append(-len(kept))
    return log, kept


@on(*[(kind, A) for kind in (0, 6, 10)])
def test_an_exception_becomes_a_string(kind, a):
    log = []
    try:
        provoke(kind, a)
    except AtStep as e:
        log.append(f"{type(e).__name__:>9}: {e!r} {e.args} {e.step + int(e.step)}")
    except IndexError as e:
        message = str(e)
        log.append(message.upper() if "bounds" in message else f"{e}")
        log.append(str(e.args[0]))
    return log


def chained(how, a):
    saved = None
    for i in range(3):
        try:
            provoke(5 + i % 2, a)
        except Diverged as e:
            if how == 0:
                raise KeyError(i) from e
            if how == 1:
                raise KeyError(i) from None
            if how == 2:
                raise e
            if how == 3:
                raise e from TypeError("why")
            try:
                if how == 4:
                    raise KeyError(i) from saved
                provoke(how % 2 * 7, a)
            except (IndexError, OSError) as inner:
                if how == 5:
                    raise
                if how == 6:
                    raise e  # noqa: B904
                if how == 7:
                    raise inner from e
                if how == 8:
                    raise RuntimeError(inner)  # noqa: B904
            finally:
                if how == 9:
                    raise KeyError(how)
            if how == 10 and i:
                raise e from saved
            saved = e
    raise saved


def links(error, depth=4):
    if error is None or not depth:
        return None
    context, cause = (links(each, depth - 1) for each in (error.__context__, error.__cause__))
    return repr(error), error.__suppress_context__, context, cause


def test_context_and_cause_are_as_python_sets_them():
    def chains(function, hows=range(12)):
        found = []
        for how in hows:
            with pytest.raises(Exception) as caught:
                function(how, A)
            found.append(links(caught.value))
        return found

    kernel = pydsl.compile(chained)
    assert chains(kernel) == chains(chained)
    try:
        raise EOFError
    except EOFError:
        assert chains(kernel, range(4, 12)) == chains(chained, range(4, 12))

    def lines(function):
        with pytest.raises(KeyError) as caught:
            function(0, A)
        both = caught.value, caught.value.__cause__
        return [[f.lineno for f in traceback.extract_tb(e.__traceback__)] for e in both]

    assert lines(kernel) == lines(chained)


def in_parallel(a, b, out):
    total, bad, last = 0.0, 0, -1
    for i in prange(len(a)):
        try:
            out[i] = provoke(a[i], b)
            total += out[i]
            bad -= 1
        except AtStep:
            last = i
        except (ArithmeticError, LookupError):
            bad += 1
    return total, bad, last


def around_parallel(a, b):
    out = np.zeros(len(a))
    for attempt in range(3):
        try:
            for i in prange(len(a)):
                out[i] = provoke(a[i] + attempt, b)
        except Diverged:
            continue
        except OSError:
            return -attempt
    return out.sum()


def test_try_inside_a_prange_and_around_one():
    kinds = np.resize([0, 1, 5, 10, 10, 6, 10], 3000)
    odd_one = np.where(np.arange(3000) == 1700, 5, 10)
    with warnings.catch_warnings(action="error"):
        inside, around = (pydsl.compile(f, threads=2) for f in (in_parallel, around_parallel))
        assert inside(kinds, A, np.zeros(3000)) == in_parallel(kinds, A, np.zeros(3000))
        for given in (odd_one, odd_one + 5):
            assert around(given, A) == around_parallel(given, A)


def test_a_prange_runs_in_order_if_a_handler_reads_what_it_assigns():
    def partial_sum(a, n):
        total = 0
        with contextlib.suppress(IndexError):
            for i in prange(n):
                total += a[i]
        return total

    with pytest.warns(pydsl.PerformanceWarning, match="`total` may then be read"):
        assert pydsl.compile(partial_sum, threads=2)(A, 1000) == partial_sum(A, 1000)


def test_a_prange_runs_in_order_if_it_raises_what_was_caught_outside():
    def again(a):
        try:
            a[len(a)] = 1
        except IndexError as e:
            for i in prange(len(a)):
                if a[i] < 0:
                    raise e

    warning = pytest.warns(pydsl.PerformanceWarning, match="caught outside it")
    with warning, pytest.raises(IndexError):
        pydsl.compile(again, threads=2)(A)


def test_ctrl_c_is_caught_with_the_state_so_far():
    @pydsl.compile
    def count(inside, limit):
        n = 0
        if inside:
            while n < limit:
                try:
                    n += 1
                except KeyboardInterrupt:
                    return n
        try:
            while n < limit:
                n += 1 + n % 2
        except KeyboardInterrupt:
            return n
        return -1

    assert count(False, 5) == -1
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        for inside in (False, True):
            signal.setitimer(signal.ITIMER_REAL, 0.1)
            assert count(inside, 1 << 40) > 1000
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


@pydsl.interpreted
def resident_pages() -> int:
    with open("/proc/self/statm") as file:
        return int(file.read().split()[1])


def owns_buffers(i, x, depth):
    own = np.empty(len(x) + 3000)
    own[::512] = i
    if depth:
        return owns_buffers(i, own[:5], depth - 1) + own[0]
    if i % 64 == 0:
        raise AtStep(i)
    return own[len(own) + i]


def test_catching_leaks_nothing():
    @pydsl.compile
    def many(n, x, pages):
        state, last = x.copy(), None
        for i in range(n):
            try:
                try:
                    state = np.full(3000, 1.0)
                    owns_buffers(i, state, 2)
                except IndexError as e:
                    raise KeyError(i) from e
                finally:
                    state = state + 1
            except (KeyError, AtStep) as e:
                last = e
        pages[0] = resident_pages()
        return state[0], isinstance(last, KeyError)

    few, lots = np.zeros(1, int), np.zeros(1, int)
    assert many(1000, X, few) == many(100_000, X, lots) == (2.0, True)
    assert lots[0] - few[0] < 500


def safe_quotients(a, b, out):
    bad = 0
    for i in range(len(out)):
        try:
            row = a * 2
            out[i] = int(row[i]) // int(b[i])
            bad -= 1
            out[i] += a[i + 1]
        except ZeroDivisionError as e:
            if bad > 5:
                raise ValueError(bad) from e
            bad += 1
        except IndexError:
            break
    return bad


def test_mlir_lowers_upstream_and_reads_back():
    kernel, given = pydsl.compile(safe_quotients), lambda: (A + 7, A, np.zeros(9, int))
    text = kernel.mlir(*given())
    assert "scf.execute_region" in text
    EXACT.assert_same_call(
        Call.of(pydsl.jit(text).safe_quotients, *given()), Call.of(safe_quotients, *given())
    )
    module = ir.parse(text)
    ir.run_passes(module, "convert-upstream-to-py")
    assert ir.to_text(ir.parse(ours := ir.to_text(module))) == ours
    assert "py.try" in ours
    assert "define" in upstream_llvm_ir(text)


def test_the_tools_take_a_kernel_that_catches():
    kernel, given = pydsl.compile(safe_quotients), (A + 7, A, np.zeros(9, int))
    kernel.check(*given)
    assert "IndexError" in kernel.specialize(*given).explain()
    assert pickle.loads(pickle.dumps(kernel))(*given) == safe_quotients(*given)
    for form in ("tensor", "affine"):
        with pytest.raises(pydsl.CompileError, match=f"catching an exception has no {form} form"):
            pydsl.emit(kernel, given, form=form)


def test_c_export_refuses_to_catch(tmp_path):
    command = "build", f"{__file__}:deepest", "--args", "i64", "-o", tmp_path / "out"
    status, _, errors = pydsl_command(*command)
    assert status == 1 and "an exported function cannot catch an exception" in errors


def first_above(a, least):
    return next(x for x in a if x > least)


def sum_of_firsts(a):
    return sum(first_above(a, x - 1) for x in a)


def test_a_generator_whose_helper_may_stop_needs_no_handler_in_c(tmp_path):
    command = "build", f"{__file__}:sum_of_firsts", "--args", "f64[?]", "-o", tmp_path / "out"
    status, _, errors = pydsl_command(*command)
    assert (status, errors) == (0, "")


def test_what_only_python_knows_of_an_exception_is_refused():
    def step_of(a):
        try:
            return provoke(a[0], a)
        except ArithmeticError as e:
            return e.step + 1

    def is_caused(a):
        try:
            return a[9] > 0
        except IndexError as e:
            return e.__cause__ is None

    def takes_apart(a):
        try:
            return a[9]
        except Exception as e:
            match e:
                case AtStep(step=_):
                    return 0

    for function in (step_of, is_caused, takes_apart):
        assert "an exception" in str(refusal(function, A))

"""A `yield` inside `try`, whose handlers are not its consumer's, and the value of `yield from`."""

import numpy as np

from support.python_oracle import on, refusal


def quotients(numbers):
    for number in numbers:
        try:
            yield 12 // number
            yield 12 // (number - 1)
        except ZeroDivisionError:
            yield -1


NUMBERS = (np.array([3, 1, 0, 4]).tolist(),), ([],), ([13, 2],)


@on(*NUMBERS)
def test_a_handler_finds_the_consumers_variables_as_it_left_them(numbers):
    total, seen = 0, []
    for item in quotients(numbers):
        total = total * 3 + item
        seen.append(total)
    return total, seen, list(quotients(numbers)), sum(x * x for x in quotients(numbers))


@on(*NUMBERS)
def test_the_consumers_exception_passes_the_generators_handler(numbers):
    total = 0
    try:
        for item in quotients(numbers):
            total += 1
            total += 5 // (item - 12) + 5 // item
    except ZeroDivisionError:
        return -total
    return total


@on(*NUMBERS)
def test_the_consumer_jumps_out_of_the_try_and_out_of_the_handler(numbers):
    for item in quotients(numbers):
        if item == 4:
            continue
        if item < 0:
            break
        if item == 12:
            return 1.5
    else:
        return 0.5
    return float(item)


@on(*NUMBERS)
def test_what_the_generator_handles_is_not_the_consumers_context(numbers):
    contexts = []
    for item in quotients(numbers):
        try:
            raise KeyError(item)
        except KeyError as error:
            contexts.append(str(error.__context__))
    try:
        raise ValueError("outer")
    except ValueError:
        for item in quotients(numbers):
            try:
                raise KeyError(item)
            except KeyError as error:
                contexts.append(str(error.__context__))
    return contexts


def inverses(numbers):
    try:
        for item in quotients(numbers):
            yield 24 // item
    except ZeroDivisionError as error:
        yield len(type(error).__name__)


@on(*NUMBERS)
def test_guarded_generators_nest(numbers):
    total = 0
    for item in inverses(numbers):
        total = total * 2 + 7 // (item + 24)
    return total


def pairs(items):
    rest = iter(items)
    try:
        while True:
            yield next(rest), next(rest)
    except StopIteration:
        return


@on(([1, 2, 3, 4, 5],), ([],))
def test_a_loop_inside_the_try(items):
    return list(pairs(items))


def test_one_that_is_kept_is_refused():
    def function(numbers):
        items = quotients(numbers)
        return next(items), next(items)

    assert "kept or passed on" in refusal(function, [1]).message


def until_large(values):
    for count, value in enumerate(values):
        if value > 2:
            return count
        yield value


def forwarded(values):
    return (yield from until_large(values))


def with_counts(values):
    for _ in range(2):
        count = yield from forwarded(values)
        yield -1.0 if count is None else float(count)


@on((np.arange(5.0),), (np.arange(2.0),), (np.arange(0.0),))
def test_the_value_of_yield_from(values):
    kept = with_counts(values)
    return list(with_counts(values)), float(next(kept)), list(kept)


def depth(n):
    yield n
    below = yield from depth(n - 1) if n else ()
    return below


def test_that_of_anything_but_a_generator_function_is_refused():
    assert "this `yield from`" in refusal(lambda n: list(depth(n)), 2).message

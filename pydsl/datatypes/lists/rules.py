"""What operators, builtins and methods compile to for sequences that are boxes, or must be."""

from __future__ import annotations

import contextlib
import copy
import functools
import itertools
import operator
from collections import deque
from collections.abc import Callable
from typing import Any

from pydsl.datatypes import comparing
from pydsl.datatypes.lists import (  # noqa: F401 (some only register rules)
    CHANGES,
    ITEM,
    MAXLEN,
    algorithms,
    deques,
    methods,
    sorting,
    spreading,
)
from pydsl.errors import CompileError
from pydsl.frontend import facts, flow, registry
from pydsl.frontend.boxes import primitives as box
from pydsl.frontend.boxes.cursors import Cursor
from pydsl.frontend.boxes.heap import MAX_FIXED, boxers, is_fixed, the_heap
from pydsl.frontend.boxes.shapes import Shape
from pydsl.frontend.comprehensions import Generator
from pydsl.frontend.context import call
from pydsl.frontend.facts import Bounded
from pydsl.frontend.frames import innermost
from pydsl.frontend.iterables import (
    Counted,
    Generated,
    growing,
    iterate,
    unrolled,
    with_star,
)
from pydsl.frontend.numbers import as_bool, as_index, truth
from pydsl.frontend.raising import fail
from pydsl.frontend.registry import implements, rule
from pydsl.frontend.text import is_plain
from pydsl.frontend.values import (
    Bound,
    BoxValue,
    InMemory,
    active_heap,
    class_of,
    is_known,
    is_number,
    parts,
)

SEQUENCES = (list, tuple, deque)
_WITHOUT_ITEMS = (type(None), bool, int, float, complex)
Test = Callable[..., bool]


def _with_boxes(test: Test) -> Test:
    """A test for a rule that a translation without boxes must pass over."""
    return lambda *args: active_heap.get() is not None and test(*args)


def _is_a(*classes: type) -> Test:
    """Whether the first argument has one of these very classes, as a box or as a fixed value."""
    return _with_boxes(
        lambda value, *_: isinstance(value, BoxValue | list | tuple) and class_of(value) in classes
    )


def _is_boxed(value: Any = None, *_: Any) -> bool:
    return isinstance(value, BoxValue) and value.cls in SEQUENCES


_is_list, _is_deque, _is_indexed = _is_a(list), _is_a(deque), _is_a(list, tuple)


# Making them


def _from_fixed(items: Any, shape: Shape) -> BoxValue:
    """A run of one item, as `[0] * 1000` has, becomes a loop."""
    made, start = box.allocate(shape, len(items)), 0
    for _, group in itertools.groupby(items, id):
        run = list(group)
        item = box.boxed(run[0]) if is_fixed(run[0]) else run[0]
        if len(run) > 4:
            call(methods.fill, made, start, start + len(run), item)
        else:
            for position in range(start, start + len(run)):
                box.init(made, ITEM, item, position)
        start += len(run)
    box.set_length(made, len(items))
    return made


boxers[list] = boxers[tuple] = _from_fixed


def _is_short(items: Any) -> bool:
    """Whether there seem to be few items, whose number is known."""
    if isinstance(items, Generator):
        return _is_short(items.first)
    if isinstance(items, Counted):
        return isinstance(count := items.length(), int) and count <= MAX_FIXED
    return not isinstance(items, Cursor)


def _collect(cls: type, iterable: Any = ()) -> Any:
    if _is_boxed(iterable):
        return iterable if cls is tuple is iterable.cls else call(methods.copy_as, cls, iterable)
    items = iterate(iterable)
    if not isinstance(items, Counted | Generated):
        return cls(items)
    if _is_short(items) and not the_heap().is_boxed_here():
        with contextlib.suppress(CompileError):
            return flow.tentatively(innermost.get(), lambda: cls(unrolled(items)))
    room = items.length() if isinstance(items, Counted) else 0
    return call(methods.extended, box.new(cls, room), items)


for _cls in (list, tuple):
    rule(_cls, when=_with_boxes(lambda *_: True))(functools.partial(_collect, _cls))
implements(deque)(deques.make)
implements(sorted)(sorting.sorted_items)
rule(copy.copy, when=_is_a(list, deque))(lambda items: call(call(getattr, items, "copy")))


def _are_alike(first: Any, second: Any) -> bool:
    pair = class_of(first), class_of(second)
    is_alike = any(all(issubclass(each, cls) for each in pair) for cls in SEQUENCES)
    return is_alike and all(isinstance(x, BoxValue | list | tuple) for x in (first, second))


def _is_either_boxed(first: Any, second: Any) -> bool:
    return _are_alike(first, second) and (_is_boxed(first) or _is_boxed(second))


def _is_repeated(items: Any, times: Any) -> bool:
    if not (_is_indexed(items) and is_number(times) and hasattr(class_of(times), "__index__")):
        return False
    is_few = not _is_boxed(items) and is_known(times) and len(items) * int(times) <= MAX_FIXED
    return not is_few or the_heap().is_boxed_here()


implements(operator.add, when=_is_either_boxed)(methods.concatenate)
implements(operator.add, when=lambda a, b: _is_deque(a) and _is_deque(b))(deques.concatenate)
implements(operator.mul, when=_is_repeated)(methods.repeat)
rule(operator.mul, when=lambda a, b: _is_repeated(b, a))(lambda a, b: call(methods.repeat, b, a))
implements(operator.mul, when=lambda a, b: _is_deque(a) and is_number(b))(deques.repeat)
rule(operator.mul, when=lambda a, b: is_number(a) and _is_deque(b))(
    lambda a, b: call(deques.repeat, b, a)
)


# Items and slices


def _is_slice(items: Any, key: Any, *_: Any) -> bool:
    return _is_indexed(items) and isinstance(key, slice)


def _needs_box(items: Any, key: Any) -> bool:
    """A few fixed items are picked from by selects."""
    if _is_boxed(items):
        return True
    return (
        _is_indexed(items)
        and not is_known(key)
        and (isinstance(key, slice) or len(items) > MAX_FIXED)
    )


def _on_box(method: Any) -> Callable[..., Any]:
    return lambda items, *args: call(method, box.boxed(items), *args)


def _is_item(classes: Test) -> Test:
    return lambda items, key, *_: classes(items) and not isinstance(key, slice)


rule(operator.getitem, when=lambda a, key: _needs_box(a, key) and not isinstance(key, slice))(
    _on_box(methods.get_item)
)
rule(operator.getitem, when=lambda a, key: _needs_box(a, key) and _is_slice(a, key))(
    _on_box(methods.get_slice)
)
implements(operator.getitem, when=lambda a, key: class_of(a) is range and isinstance(key, slice))(
    methods.slice_of_range
)
implements(operator.setitem, when=_is_item(_is_a(list, deque)))(methods.set_item)
implements(operator.delitem, when=_is_item(_is_list))(methods.delete_item)
implements(operator.delitem, when=_is_item(_is_deque))(deques.delete_item)
implements(operator.setitem, when=lambda a, key, _: _is_list(a) and _is_slice(a, key))(
    methods.set_slice
)
implements(operator.delitem, when=lambda a, key: _is_list(a) and _is_slice(a, key))(
    methods.delete_slice
)
implements(operator.iadd, when=lambda a, b: _is_list(a) and not isinstance(b, InMemory))(
    methods.extended
)
implements(operator.iadd, when=_is_deque)(deques.extended)
implements(operator.imul, when=_is_list)(methods.repeat_in_place)
implements(operator.imul, when=_is_deque)(deques.repeat_in_place)
implements(operator.contains, when=_is_boxed)(methods.contains)
rule(len, when=_is_boxed)(box.length)
rule(operator.truth, bool, when=_is_boxed)(lambda items: as_bool(truth(box.length(items))))


@rule(
    operator.getitem,
    operator.setitem,
    operator.contains,
    when=_with_boxes(lambda x, *_: class_of(x) in _WITHOUT_ITEMS),
)
def _no_items(value: Any, *_: Any) -> None:
    """One member of a variant may be a number, on a path that never runs."""
    fail(TypeError, f"'{class_of(value).__name__}' object is not subscriptable")


def _either(name: str, for_boxes: Any) -> None:
    """A method that fixed lists and tuples have a rule of their own for."""
    for cls in SEQUENCES:
        fixed = registry.attributes.get((cls, name))

        def method(items: Any, fixed: Any = fixed) -> Any:
            return Bound(for_boxes, items) if fixed is None or _is_boxed(items) else fixed(items)

        registry.attribute(cls, name)(method)


_either("index", methods.index)
_either("count", methods.count)
for _method in (
    *(methods.append, methods.extend, methods.insert, methods.pop, methods.remove),
    *(methods.clear, methods.reverse, methods.copy, sorting.sort),
):
    registry.method(list, _method.__name__, _method)
for _method in deques.METHODS:
    registry.method(deque, _method.__name__, _method)
registry.attribute(deque, MAXLEN)(lambda queue: box.get(queue, MAXLEN))
registry.modules.add(deque.__module__)


# Iteration


def cursor(items: BoxValue, start: Any, step: int) -> Cursor:
    changes = box.get(items, CHANGES) if items.cls is deque else None

    def seek(position: Any) -> tuple[Any, Any]:
        if changes is not None:
            call(deques.check_unchanged, items, changes, position)
        at, count = Bounded(as_index(position)), as_index(box.length(items))
        has_item = at < count if step > 0 else at.compare("ult", count)
        return as_bool(has_item.folded), position

    def take(position: Any) -> tuple[Any, Any]:
        following = (Bounded(as_index(position)) + step).folded
        return box.get(items, ITEM, position), facts.as_int(following)

    return Cursor(start, seek, take)


rule(iter, when=_is_boxed)(lambda items: cursor(items, 0, 1))
rule(reversed, when=_is_boxed)(
    lambda items: cursor(items, call(operator.sub, box.length(items), 1), -1)
)


# Comparisons


def _needs_steps(first: Any, second: Any) -> bool:
    """Whether items must be compared one at a time, since comparing has effects or can fail."""
    is_simple = all(is_number(part) or is_plain(part) for part in parts((first, second)))
    return _are_alike(first, second) and not is_simple


def _is_one_pair(first: Any, second: Any) -> bool:
    return type(first) is type(second) is tuple and len(first) == len(second) == 1


@rule(operator.eq, when=_with_boxes(_needs_steps))
def _equal(first: Any, second: Any) -> Any:
    if not _is_one_pair(first, second):
        return call(comparing.are_equal, first, second)
    (a,), (b,) = first, second
    if any(isinstance(part, InMemory) for part in parts((a, b))):
        return NotImplemented
    if not (isinstance(a, BoxValue) and isinstance(b, BoxValue) and a.cls is b.cls):
        return as_bool(truth(call(operator.eq, a, b)))
    is_same = truth(call(operator.eq, box.address(a), box.address(b)))
    return flow.choose(
        innermost.get(), is_same, lambda: True, lambda: as_bool(truth(call(operator.eq, a, b)))
    )


rule(operator.ne, when=_with_boxes(_needs_steps))(
    lambda a, b: call(operator.not_, call(operator.eq, a, b))
)
for _relation in (operator.lt, operator.le, operator.gt, operator.ge):
    rule(_relation, when=_with_boxes(_needs_steps))(
        lambda a, b, relation=_relation: call(comparing.compare, a, b, relation)
    )


def _are_unrelated(first: Any, second: Any) -> bool:
    """Whether one is a sequence, and the other of a built-in class that never equals it."""
    builtin = (
        isinstance(x, BoxValue | list | tuple) or is_plain(x) or is_number(x)
        for x in (first, second)
    )
    homes = {class_of(x).__module__ for x in (first, second)}
    is_either = _is_boxed(first) or _is_boxed(second)
    return (
        is_either
        and all(builtin)
        and homes <= {"builtins", "collections"}
        and not _are_alike(first, second)
    )


rule(operator.eq, when=_are_unrelated)(lambda a, b: False)
rule(operator.ne, when=_are_unrelated)(lambda a, b: True)


@rule(operator.is_, when=lambda a, b: _is_a(list, deque)(a) and class_of(a) is class_of(b))
def _is_same(first: Any, second: Any) -> Any:
    return first is second or call(operator.eq, box.address(first), box.address(second))


# Keys for sorting


def _get_items(keys: Any, holder: Any) -> Any:
    return holder[keys[0]] if len(keys) == 1 else tuple(holder[key] for key in keys)


def _get_attributes(names: Any, holder: Any) -> Any:
    found = tuple(functools.reduce(getattr, name.split("."), holder) for name in names)
    return found[0] if len(names) == 1 else found


rule(operator.itemgetter)(lambda key, *keys: Bound(_get_items, (key, *keys)))
rule(operator.attrgetter)(lambda name, *names: Bound(_get_attributes, (name, *names)))
rule(growing)(lambda items: call(methods.extended, box.new(list), items))
registry.takes_as_given(growing)
implements(with_star)(methods.split_at_star)

"""`inline`: replace calls by the bodies of the functions that they call."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from ir import builder, traits
from ir.analysis.symbol_uses import SymbolUses, is_private
from ir.core import Block, Op, Region, Value
from ir.interfaces import Call, CallableOp, Inliner
from ir.location import CallSiteLocation
from ir.passes.manager import register_pass
from ir.passes.symbol_dce import erase_dead_symbols


@register_pass("inline")
def inline(root: Op, *, threshold: int = 500) -> None:
    """Inline functions that cost at most `threshold`, and private ones that are used once.

    Recursive functions are left alone. Private functions that are no longer used are erased.
    """
    _Inlining(root, threshold).run()
    erase_dead_symbols(root, lambda symbol: _body(symbol) is not None)


def _body(op: Op) -> Region | None:
    function = CallableOp.of(op)
    return None if function is None else function.callable_region()


class _Inlining:
    """Walks the call graph bottom-up, so that each callee is finished before it is copied."""

    def __init__(self, root: Op, threshold: int) -> None:
        self.root = root
        self.threshold = threshold
        self.symbols = SymbolUses()
        self.use_counts = Counter(symbol for op in root.walk() for symbol in self.symbols.of(op))
        self.bodies = {op: body for op in root.walk() if (body := _body(op)) is not None}
        self.costs: dict[Op, int] = {}
        """The cost of each finished function that is not recursive."""

    def run(self) -> None:
        calls = {function: dict(self.calls_in(function)) for function in self.bodies}
        graph = {function: list(found.values()) for function, found in calls.items()}
        for cycle in _components(graph):
            for function in cycle:
                # From the last call back, so that splitting a block moves no op twice.
                for call, callee in reversed(calls[function].items()):
                    if self.is_worthwhile(callee) and _is_legal(call, callee, self.bodies[callee]):
                        self.expand(call, callee)
            if len(cycle) == 1 and cycle[0] not in graph[cycle[0]] and self.use_counts[cycle[0]]:
                self.costs[cycle[0]] = sum(map(_cost, self.bodies[cycle[0]].walk()))

    def calls_in(self, function: Op) -> Iterator[tuple[Op, Op]]:
        """Each call whose callee has a body, and sees the same symbols as the caller."""
        for op in function.walk():
            call = Call.of(op)
            if call is not None and not isinstance(target := call.call_target(), Value):
                callee = self.symbols.lookup(op, target)
                if callee in self.bodies and callee.parent is function.parent:
                    yield op, callee

    def is_last_use(self, callee: Op) -> bool:
        return self.use_counts[callee] == 1 and is_private(callee, self.root)

    def is_worthwhile(self, callee: Op) -> bool:
        cost = self.costs.get(callee)
        return cost is not None and (cost <= self.threshold or self.is_last_use(callee))

    def expand(self, call: Op, callee: Op) -> None:
        body = self.bodies[callee]
        if self.is_last_use(callee):
            body = body.take()
            callee.erase()
        else:
            used = (symbol for op in body.walk() for symbol in self.symbols.of(op))
            self.use_counts.update(used)
            body = callee.clone().regions[callee.regions.index(body)]
        self.use_counts[callee] -= 1
        for op in body.walk():
            op.location = CallSiteLocation(op.location, call.location)
        _splice(call, body)


def _cost(op: Op) -> int:
    inliner = Inliner.of(op.dialect)
    return 1 if inliner is None else inliner.cost(op)


def _is_straight_line(body: Region) -> bool:
    """Whether a body is one block that ends by returning."""
    last = body.entry.last
    return len(body.blocks) == 1 and last is not None and last.has(traits.RETURN_LIKE)


def _is_legal(call: Op, callee: Op, body: Region) -> bool:
    inliner, parent = Inliner.of(call.dialect), call.parent_op
    into = None if call.parent is None else call.parent.parent
    if inliner is None or parent is None or into is None:
        return False
    if not _is_straight_line(body):
        takes_blocks = parent.traits and not parent.traits & traits.SINGLE_BLOCK
        if not takes_blocks or call.next is None:
            return False
    return inliner.can_inline_call(call, callee) and all(
        (own := Inliner.of(op.dialect)) is not None and own.can_inline_op(op, into)
        for op in body.walk()
    )


def _splice(call: Op, body: Region) -> None:
    """Move the ops of a body into the place of a call."""
    block, entry, interface = call.parent, body.entry, Call.of(call)
    assert block is not None and block.parent is not None and interface is not None
    if _is_straight_line(body):
        entry.inline_before(call, interface.call_arguments())
        returned = call.prev
        assert returned is not None
        results = returned.operands
        returned.erase()
        call.replace(results)
        return

    assert call.next is not None
    rest = block.split_before(call.next)
    for each in body.blocks:
        last = each.last
        if last and last.has(traits.RETURN_LIKE) and (inliner := Inliner.of(last.dialect)):
            with builder.before(last):
                inliner.branch_to(last, rest)
            last.erase()
    entry.inline_before(call, interface.call_arguments())
    call.replace([rest.add_argument(result.type, call.location) for result in call.results])
    _insert_after(block, block.parent, [*body.blocks[1:], rest])


def _insert_after(anchor: Block, region: Region, blocks: Sequence[Block]) -> None:
    position = region.blocks.index(anchor) + 1
    region.blocks[position:position] = blocks
    for block in blocks:
        block.parent = region


def _components(graph: Mapping[Op, Sequence[Op]]) -> Iterator[list[Op]]:
    """The strongly connected components, each after all that it leads to, by Gabow's method."""
    places: dict[Op, int] = {}
    finished: set[Op] = set()
    path: list[Op] = []
    starts: list[int] = []
    stack: list[tuple[Op | None, Iterator[Op]]] = [(None, iter(graph))]
    while stack:
        node, remaining = stack[-1]
        following = next(remaining, None)
        if following is None:
            stack.pop()
            if node is not None and starts[-1] == places[node]:
                component = path[starts.pop() :]
                del path[places[node] :]
                finished.update(component)
                yield component
        elif following not in places:
            places[following] = len(path)
            starts.append(len(path))
            path.append(following)
            stack.append((following, iter(graph[following])))
        elif following not in finished:
            while starts[-1] > places[following]:
                starts.pop()

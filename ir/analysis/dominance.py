"""Dominance: a block dominates another if every path from the entry to that one passes it."""

from __future__ import annotations

from ir.core import Block, Region


def reverse_post_order(region: Region) -> list[Block]:
    """The reachable blocks, each after all that dominate it."""
    if len(region.blocks) <= 1:
        return list(region.blocks)
    order, seen = [], {region.entry}
    stack = [(region.entry, iter(region.entry.successors))]
    while stack:
        block, remaining = stack[-1]
        unseen = next((successor for successor in remaining if successor not in seen), None)
        if unseen is None:
            order.append(block)
            stack.pop()
        else:
            seen.add(unseen)
            stack.append((unseen, iter(unseen.successors)))
    return order[::-1]


def predecessors(region: Region) -> dict[Block, list[Block]]:
    """For each block, those that branch to it, once for each edge."""
    found: dict[Block, list[Block]] = {block: [] for block in region.blocks}
    for block in region.blocks:
        for successor in block.successors:
            found.setdefault(successor, []).append(block)
    return found


class DominatorTree:
    """The dominator tree of a region, by the iterative method of Cooper, Harvey and Kennedy."""

    def __init__(self, region: Region) -> None:
        order = reverse_post_order(region)
        self.children: dict[Block, list[Block]] = {block: [] for block in order}
        parents = _immediate_dominators(order, predecessors(region))
        for block, parent in zip(order[1:], parents[1:], strict=True):
            self.children[order[parent]].append(block)
        # A block dominates those whose preorder number lies within the span of its subtree.
        size = dict.fromkeys(order, 1)
        for block in reversed(order):
            size[block] += sum(size[child] for child in self.children[block])
        self._span = {block: (0, size[block]) for block in order[:1]}
        for block in order:
            start = self._span[block][0] + 1
            for child in self.children[block]:
                self._span[child] = (start, start + size[child])
                start += size[child]

    def is_reachable(self, block: Block) -> bool:
        return block in self._span

    def dominates(self, first: Block, second: Block) -> bool:
        if second not in self._span:
            return True
        start, stop = self._span.get(first, (0, 0))
        return start <= self._span[second][0] < stop


def _immediate_dominators(order: list[Block], before: dict[Block, list[Block]]) -> list[int]:
    number = {block: i for i, block in enumerate(order)}
    parents = [0] + [-1] * (len(order) - 1)

    def meet(a: int, b: int) -> int:
        while a != b:
            a, b = (parents[a], b) if a > b else (a, parents[b])
        return a

    changed = True
    while changed:
        changed = False
        for i, block in enumerate(order[1:], 1):
            known = [number[p] for p in before[block] if p in number and parents[number[p]] >= 0]
            known.sort(reverse=True)  # from the deepest, so that no path is climbed twice
            parent = known[0]
            for other in known[1:]:
                parent = meet(parent, other)
            changed |= parent != parents[i]
            parents[i] = parent
    return parents

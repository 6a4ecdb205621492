"""`symbol-dce`: erase the symbols that nothing can reach."""

from __future__ import annotations

from collections.abc import Callable

from ir import traits
from ir.analysis.symbol_uses import SymbolUses, is_private
from ir.core import Op
from ir.passes.manager import register_pass


@register_pass("symbol-dce")
def symbol_dce(root: Op) -> None:
    """Erase the private symbols that nothing public refers to, however indirectly."""
    if not root.traits & traits.SYMBOL_TABLE:
        raise root.error("is not a symbol table, which 'symbol-dce' needs")
    erase_dead_symbols(root, lambda symbol: True)


def erase_dead_symbols(root: Op, may_erase: Callable[[Op], bool]) -> None:
    """Like `symbol-dce`, but keeping every symbol for which `may_erase` does not hold."""
    uses = SymbolUses()
    candidates: list[Op] = []
    live: set[Op] = set()
    pending = [root]
    while pending:
        op = pending.pop()
        if op in live:
            continue
        live.add(op)
        if op is not root:
            pending += uses.of(op)
        for child in op.children():
            is_candidate = is_private(child, root) and may_erase(child)
            (candidates if is_candidate else pending).append(child)
    for symbol in candidates:
        if symbol not in live:
            symbol.erase()

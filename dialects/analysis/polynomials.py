"""Polynomials over SSA values, with exact integer coefficients."""

from __future__ import annotations

from collections.abc import Iterable

from ir.core import Value

Monomial = tuple[Value, ...]


class Polynomial:
    """Immutable. Its variables are called *atoms*."""

    __slots__ = ("terms",)

    def __init__(self, terms: Iterable[tuple[Monomial, int]]) -> None:
        merged: dict[Monomial, int] = {}
        for monomial, coefficient in terms:
            merged[monomial] = merged.get(monomial, 0) + coefficient
        self.terms = {monomial: factor for monomial, factor in merged.items() if factor}

    @staticmethod
    def of(term: Polynomial | Value | int) -> Polynomial:
        if isinstance(term, Polynomial):
            return term
        return Polynomial([((), term) if isinstance(term, int) else ((term,), 1)])

    def __add__(self, other: Polynomial | int) -> Polynomial:
        return Polynomial([*self.terms.items(), *Polynomial.of(other).terms.items()])

    def __neg__(self) -> Polynomial:
        return Polynomial((monomial, -factor) for monomial, factor in self.terms.items())

    def __sub__(self, other: Polynomial | int) -> Polynomial:
        return self + -other

    def __mul__(self, other: Polynomial) -> Polynomial:
        return Polynomial(
            (tuple(sorted(first + second, key=id)), a * b)
            for first, a in self.terms.items()
            for second, b in other.terms.items()
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Polynomial) and self.terms == other.terms

    def __hash__(self) -> int:
        return hash(frozenset(self.terms.items()))

    @property
    def atoms(self) -> list[Value]:
        return list(dict.fromkeys(atom for monomial in self.terms for atom in monomial))

    @property
    def offset(self) -> int:
        return self.terms.get((), 0)

    @property
    def constant(self) -> int | None:
        return None if any(self.terms) else self.offset

    def split(self, atom: Value) -> tuple[Polynomial, Polynomial] | None:
        """(a, b) such that this is `a * atom + b`; None unless it is linear in the atom."""
        slope: list[tuple[Monomial, int]] = []
        rest: list[tuple[Monomial, int]] = []
        for monomial, factor in self.terms.items():
            others = tuple(other for other in monomial if other is not atom)
            if len(monomial) - len(others) > 1:
                return None
            (rest if len(others) == len(monomial) else slope).append((others, factor))
        return Polynomial(slope), Polynomial(rest)

"""Polynomials with exact integer coefficients: the normal form of every index expression."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Mapping
from typing import Generic, TypeVar

from typing_extensions import override

from ir.affine import OPERATORS, AffineBinary, AffineConstant, AffineDim, AffineExpr, AffineSymbol

Atom = TypeVar("Atom", bound=Hashable)
Other = TypeVar("Other", bound=Hashable)


class Polynomial(Generic[Atom]):
    """An immutable polynomial. Its variables, the *atoms*, are SSA values or affine expressions."""

    __slots__ = ("terms",)

    def __init__(self, terms: Iterable[tuple[tuple[Atom, ...], int]]) -> None:
        merged: dict[tuple[Atom, ...], int] = {}
        for monomial, coefficient in terms:
            merged[monomial] = merged.get(monomial, 0) + coefficient
        self.terms = {monomial: factor for monomial, factor in merged.items() if factor}

    @staticmethod
    def of(term: Polynomial[Atom] | Atom | int) -> Polynomial[Atom]:
        if isinstance(term, Polynomial):
            return term
        return Polynomial([((), term) if isinstance(term, int) else ((term,), 1)])

    def __add__(self, other: Polynomial[Atom] | int) -> Polynomial[Atom]:
        return Polynomial([*self.terms.items(), *self.of(other).terms.items()])

    def __neg__(self) -> Polynomial[Atom]:
        return Polynomial((monomial, -factor) for monomial, factor in self.terms.items())

    def __sub__(self, other: Polynomial[Atom] | int) -> Polynomial[Atom]:
        return self + -other

    def __mul__(self, other: Polynomial[Atom] | int) -> Polynomial[Atom]:
        return Polynomial(
            (tuple(sorted(first + second, key=id)), a * b)
            for first, a in self.terms.items()
            for second, b in self.of(other).terms.items()
        )

    @override
    def __eq__(self, other: object) -> bool:
        return isinstance(other, Polynomial) and self.terms == other.terms

    @override
    def __hash__(self) -> int:
        return hash(frozenset(self.terms.items()))

    @property
    def atoms(self) -> list[Atom]:
        return list(dict.fromkeys(atom for monomial in self.terms for atom in monomial))

    @property
    def offset(self) -> int:
        """The constant term."""
        return self.terms.get((), 0)

    @property
    def constant(self) -> int | None:
        """The value, if there are no atoms."""
        return None if any(self.terms) else self.offset

    def coefficient(self, atom: Atom) -> int:
        """The coefficient of the term that is this atom alone."""
        return self.terms.get((atom,), 0)

    def renamed(self, atoms: Mapping[Atom, Other]) -> Polynomial[Other]:
        """The same polynomial in other atoms."""
        terms = self.terms.items()
        return Polynomial((tuple(sorted((atoms[a] for a in m), key=id)), n) for m, n in terms)

    def split(self, atom: Atom) -> tuple[Polynomial[Atom], Polynomial[Atom]] | None:
        """(a, b) such that this is `a * atom + b`; None unless it is linear in the atom."""
        slope: list[tuple[tuple[Atom, ...], int]] = []
        rest: list[tuple[tuple[Atom, ...], int]] = []
        for monomial, factor in self.terms.items():
            others = tuple(other for other in monomial if other is not atom)
            if len(monomial) - len(others) > 1:
                return None
            (rest if len(others) == len(monomial) else slope).append((others, factor))
        return Polynomial(slope), Polynomial(rest)


def from_affine(expr: AffineExpr) -> Polynomial[AffineExpr]:
    """A linear form whose atoms are dimensions, symbols, and the parts that are not linear.

    Like `to_affine`, this raises OverflowError if such a part needs a coefficient beyond 64 bits.
    """
    if not isinstance(expr, AffineBinary):
        return _term(expr)
    left, right = from_affine(expr.lhs), from_affine(expr.rhs)
    if expr.kind == "+":
        return left + right
    number = right.constant
    if expr.kind == "*" and number is not None:
        return left * number
    if number is None or number <= 0:
        return _term(OPERATORS[expr.kind](to_affine(left), to_affine(right)))
    whole = Polynomial((term, n // number) for term, n in left.terms.items() if n % number == 0)
    rest = left - whole * number
    if expr.kind == "mod":
        return _term(to_affine(rest) % number)
    common = math.gcd(number, *rest.terms.values())
    reduced = to_affine(Polynomial((term, n // common) for term, n in rest.terms.items()))
    return whole + _term(OPERATORS[expr.kind](reduced, AffineConstant(number // common)))


def to_affine(form: Polynomial[AffineExpr]) -> AffineExpr:
    """A linear form as a sum: of its dimensions, then its symbols, then its other terms."""
    total: AffineExpr = AffineConstant(0)
    for monomial, factor in sorted(form.terms.items(), key=lambda term: _rank(*term[0])):
        if abs(factor) >= 1 << 63:
            raise OverflowError
        total += monomial[0] * factor if monomial else factor
    return total


def _term(expr: AffineExpr) -> Polynomial[AffineExpr]:
    return Polynomial.of(expr.value if isinstance(expr, AffineConstant) else expr)


def _rank(atom: AffineExpr | None = None) -> tuple[int, int]:
    if isinstance(atom, AffineDim | AffineSymbol):
        return atom.is_symbolic, atom.position
    return 2, 0

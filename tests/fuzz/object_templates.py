"""What programs of objects can do with each family of types, as templates with holes.

| Hole | Is filled with |
|---|---|
| `$C`, `$V`, `$W` | A value, or a variable, of the type itself: the same all through a template |
| `$Q`, `$O` | `$C`, if its items have equality, or an order |
| `$X`, `$T`, `$K` | Any value of the type, of its items or of its keys |
| `$I`, `$P` | An iterable of items; the inside of a comprehension of keys and items |
| `$n`, `$i`, `$s`, `$b`, `$a` | An int, an index, a string, a condition, an array |
| `$y`, `$d`, `$k` | A new name for an item, that item's digest, and a key to sort it by |
| `$G`, `$L` | The inside of a comprehension of items; a list of items |
"""

import dataclasses


@dataclasses.dataclass
class Family:
    """Each is a row of templates, with ` ; ` or a line's end between them."""

    literal: str
    """Without variables, for arguments."""
    makes: str
    digest: str = "len($C)"
    """An int that depends on the contents. `$d` is the digest of `$y`, and `$D(...)` of an item."""
    items: str = ""
    ints: str = ""
    tests: str = ""
    changes: str = ""
    loops: str = ""
    """Iterables of the items."""

    def __getitem__(self, row):
        lines = getattr(self, row).strip().splitlines()
        return [each.strip().replace("\\n", "\n") for line in lines for each in line.split(" ; ")]


_SUM = "sum($d for $y in $C) + len($C)"
_SEQUENCE_LOOPS = "$C ; $C ; $C ; reversed($C) ; sorted($O) ; itertools.islice($C, 2)"
_SEQUENCE_TESTS = "$C ; not $C ; $T in $Q ; $Q == $X ; $O < $X"
_SEQUENCE_CHANGES = r"""
    $C.append($T) ; $C.append($T) ; $C[$i] = $T ; $C[$i] = $T ; $C.insert($i, $T) ; del $C[$i]
    $C.extend($I) ; $C.extend($X) ; $V += $X ; $C.reverse() ; $C.clear() ; $Q.remove($T)
    $C[0], $C[-1] = $C[-1], $C[0] ; if $C:\n    $C.pop() ; $C[$i] = $C[$i] ; $C.append($C[$i])
"""

FAMILIES = {
    "int": Family(
        "0 ; 1 ; 2 ; 3 ; 5 ; -1",
        """0 ; 1 ; 2 ; 7 ; n ; m ; n ; m ; ($n + $n) ; ($n - 1) ; ($n * 3 % 7) ; max($n, $n)
        (6 // $n) ; int(rng.integers(4)) ; labs($n) ; inverse($n)""",
        "$C",
        tests="$n < $n ; $n % 2 ; n > m ; n ; m != 1 ; $n == $n",
        changes="$V += $n",
    ),
    "number": Family(
        "1 ; 2.5 ; 0 ; -0.5 ; True ; np.int32(3)",
        "$n ; 0.5 ; ($n / 2) ; ($X + $X) ; np.int32($n) ; ($n > 1)",
        "int($C * 2) + isinstance($C, float)",
    ),
    "str": Family(
        "'' ; 'a' ; 'ab' ; 'b a' ; 'é😀 a'",
        """'a' ; 'ab' ; '' ; 'b é' ; str($n) ; ($s + $s) ; $C[1:] ; $C[::-1] ; $C[:$i] ; $C.upper()
        f"{$n}-{$V}" ; ($C * 2) ; $C.replace('a', $s) ; $C.strip('a') ; '-'.join($C.split())
        chr(97 + $n % 3) ; $C.partition('a')[2] ; $C[$i] ; min($s, $s) ; ''.join(sorted($C))""",
        "sum(map(ord, $C))",
        ints="len($C) ; $C.find($s) ; $C.count('a') ; len($C.encode()) ; len($C.split('a'))",
        tests="$C ; $C == $s ; $s in $C ; $C < $s ; $C.startswith($s) ; $C.isdigit()",
        changes="$V += $s ; $V += $s",
    ),
    "array": Family(
        "np.arange(19) ; np.arange(19) % 3 ; np.arange(38)[::2]",
        """np.arange(19) ; np.full(19, $n) ; np.zeros(19, np.int64) ; ($a + $a) ; ($C * 2 - $a)
        $C[::-1] ; $C.copy() ; np.where($C > 3, $a, 1) ; np.cumsum($C)
        np.insert($C[1:], 3, $n) ; np.vectorize(twice)($C)
        np.array([[j] * (n + 1) for j in range(19)])[:, 0] ; np.array([*$C])
        sum([z * $n for z in (1, 2)], start=$a)""",
        "int(($C * np.arange(19)).sum() % 97)",
        ints="int($C[$i] % 9) ; int(($C + $a).sum() % 9)",
        changes=r"""$C[$i] = $n ; $C[:] = $a + $a ; $C[:] = $a * 2 + $C ; $V += $a ; $C[:] += 1
        $C[1:] = $a[:-1] + 1 ; for j in range(19):\n    $C[j] = $a[j - 1] + j
        for j in range(19):\n    $C[j] += $a[18 - j] ; $V = $C * 2\n$a[$i] = 9\n$V = $V + $a
        for z, j in zip($C[:3], (1, 2, 0)):\n    $C[j] += z % 5
        for j in range(19):\n    for k in range(3):\n        $C[j] += $a[k] % 5""",
    ),
    "records": Family(
        "np.zeros(3, ROW) ; np.ones(6, ROW)[::2]",
        "np.zeros(3, ROW) ; np.ones(3, ROW) ; $C.copy() ; $C[::-1] ; $C[[2, 0, 0]]",
        "int(($C['a'] * np.arange(1, 4)).sum() + $C['b'].sum())",
        ints="int($C[$i]['a']) ; int($C['b'][$i, 1])",
        changes=r"""$C[$i]['a'] = $n % 9 ; $C['b'] += 1 ; $C[$i] = $X[$i] ; $C[:] = $X
        $C[$i] = ($n % 9, (1, 2)) ; $C[0], $C[1] = $C[1], $C[0]
        for row in $C:\n    row['b'][0] += row['a']""",
    ),
    "function": Family(
        "abs ; twice",
        """abs ; twice ; (lambda z: z + n) ; (lambda z, k=$n: z * k % 7) ; ticker($n)
        chained($X, $X) ; functools.partial(max, $n) ; [1, $n].count""",
        "$C(2)",
        ints="$C($n)",
    ),
    "list": Family(
        "[$T, $T] ; [$T, $T, $T] ; [$T]",
        """[$T, $T] ; [$T, $T] ; [$T] ; [$T, $T, $T] ; ([$T] * 3) ; list($I) ; [*$I, $T] ; $C[1:]
        $C[::-1] ; $C[:] ; ($X + $X) ; $C.copy() ; sorted($O) ; sorted($C, key=lambda $y: $k)
        [$G] ; [$G] ; ($C or $X) ; copy.copy($C) ; ($C * 2) ; copy.deepcopy($Q)""",
        _SUM,
        """$C[$i] ; $C[$i] ; $C[$i] ; $C.pop() ; $C.pop(0) ; max($O) ; min($C, key=lambda $y: $k)
        heapq.heappop($O) ; next(iter($C), $T) ; $C[rng.integers(len($C))]""",
        "len($C) ; $Q.count($T) ; bisect.bisect(sorted($O), $T)",
        _SEQUENCE_TESTS + " ; $C is $X",
        _SEQUENCE_CHANGES
        + r"""$C[1:] = $X ; $C[:1] = $I ; del $C[::2] ; $O.sort() ; $C.sort(key=lambda $y: $k)
        $V = [] ; $V = []\n$V.append($T) ; $V *= 2 ; heapq.heappush($O, $T) ; _, *$V = $X
        while len($V) > 1:\n    t += $D($V.pop()) ; $V[$i] = $V[$i] = $T ; $V = [$T] + $V
        match $C:\n    case [first, *_, last]:\n        $C[0], $C[-1] = last, first
        for j in range(len($V)):\n    $V[j] = $V[j - 1] ; $V, $W = $W, $V ; rng.shuffle($C)
        match $C:\n    case [$y] | [_, $y] | [_, _, $y, *_]:\n        t += $d
        for j in range(len($V))[::-2]:\n    $V[j] = $V[0]
        for j in range(len($V)):\n    t += $D($V[0])\n    $W[0] = $T
        for j in range(3):\n    t += len($V)\n    $W.append($T)
        for $y, _ in zip(map(lambda z: $V.pop(), (1, 2)), range(m)):\n    t += $d + len($V)
        for $y in guarded($C, m):\n    t += 6 // $d ; t += sum(1 for _ in counted($C))
        for $y in guarded($C, m):\n    t += 1\n    if $d % 2:\n        break""",
        _SEQUENCE_LOOPS + " ; $C[1:] ; itertools.chain($C, $X) ; filter(lambda $y: $k, $C)",
    ),
    "deque": Family(
        "collections.deque([$T, $T]) ; collections.deque([$T], 3)",
        """collections.deque([$T, $T]) ; collections.deque($I) ; collections.deque($I, 3)
        $C.copy() ; ($C * 2)""",
        _SUM,
        "$C[$i] ; $C[$i] ; $C.pop() ; $C.popleft()",
        "len($C) ; $Q.count($T)",
        _SEQUENCE_TESTS + " ; $C is $X",
        _SEQUENCE_CHANGES + "$C.appendleft($T) ; $C.rotate($n) ; $C.extendleft($X)",
        _SEQUENCE_LOOPS,
    ),
    "tuple": Family(
        "($T,) ; ($T, $T)",
        "($T, $T) ; ($T,) ; tuple($I) ; ($X + $X) ; $C[1:] ; (*$C, $T)",
        _SUM,
        "$C[$i]",
        "len($C)",
        _SEQUENCE_TESTS,
        "$V += ($T,)",
        _SEQUENCE_LOOPS,
    ),
    "pair": Family(
        "($K, $T)",
        "($K, $T) ; ($K, $T) ; ($C[0], $T)",
        "$D($C[1])",
        "$C[1]",
        tests="$Q == $X",
    ),
    "optional": Family(
        "$T ; $T ; None",
        "None ; $T ; $T ; ($T if $b else None)",
        "(0 if $C is None else $D($C))",
        "($T if $V is None else $V)",
        tests="$C is None ; $C is not None",
    ),
    "dict": Family(
        "{$K: $T, $K: $T} ; {$K: $T}",
        """{$K: $T, $K: $T} ; {$K: $T} ; {$P} ; $C.copy() ; ($X | $X) ; {**$C, $K: $T} ; dict($C)
        dict.fromkeys([$K, $K], $T)""",
        "sum($d for $y in $C.values()) + len($C)",
        """$C.get($K, $T) ; $C.get($K, $T) ; $C.setdefault($K, $T) ; $C.pop($K, $T) ; $C[$K]
        $C.popitem()[1] ; $C[next(iter($C))]""",
        "len($C)",
        "$C ; $K in $C ; $K not in $C ; $Q == $X ; $C is $X",
        r"""$C[$K] = $T ; $C[$K] = $T ; $C[$K] = $T ; $C.pop($K, None) ; del $C[$K] ; $C.clear()
        $C.update($X) ; $V |= $X ; $V = {} ; $V = {}\n$V[$K] = $T
        for key in $V.keys():\n    $V[key] = $T ; for key in list($V)[:1]:\n    del $V[key]""",
        "$C.values() ; $C.values() ; reversed($C.values()) ; [x for _, x in $C.items()]",
    ),
    "set": Family(
        "{$T, $T} ; {$T}",
        "{$T, $T} ; set($I) ; {$G} ; ($X | $X) ; ($X & $X) ; ($X - $X) ; ($X ^ $X) ; $C.copy()",
        _SUM,
        "min($C, default=$T)",
        "len($C)",
        "$C ; $T in $C ; $C <= $X ; $C == $X ; $C.isdisjoint($X) ; $C is $X",
        """$C.add($T) ; $C.add($T) ; $C.discard($T) ; $C.remove($T) ; $C.update($I) ; $C.clear()
        $V |= $X ; $V -= $X ; $V &= $X ; $V ^= $X ; $V = set()""",
        "sorted($C)",
    ),
    "Counter": Family(
        "collections.Counter([$T, $T])",
        "collections.Counter($I) ; collections.Counter() ; ($C + $C) ; $C.copy()",
        "sum($d * count for $y, count in $C.items())",
        "max($C, key=$C.get) ; next(iter($C))",
        "$C[$T] ; $C.total()",
        "$T in $C ; $C == $X",
        "$C[$T] += 1 ; $C[$T] -= $n ; $C.update($I) ; del $C[$T] ; $C.subtract($I)",
        "$C.keys() ; list($C) ; list($C.elements())",
    ),
    "defaultdict": Family(
        "collections.defaultdict(list, {$K: [$T]})",
        "collections.defaultdict(list) ; $C.copy()",
        "sum($d for row in $C.values() for $y in row) + len($C)",
        "$C[$K].pop()",
        "len($C[$K])",
        "$K in $C ; $C[$K]",
        "$C[$K].append($T) ; $C[$K].append($T) ; $C[$K] += [$T] ; $C[$K] = $C[$K] ; $C[$K] = $L",
        "$C[$K] ; itertools.chain.from_iterable($C.values())",
    ),
    "Entry": Family(
        "Entry($n, $T)",
        "Entry($n, $T) ; Entry(item=$T, v=$n) ; $C._replace(v=$n)",
        "$C.v + $D($C.item)",
        "$C.item ; $C[1]",
        "$C.v",
    ),
    "Node": Family(
        "Node($n, $T) ; Twig($n, $T) ; Node($n, $T, Twig($n, $T)) ; Node($n, $T).tied()",
        """Node($n, $T) ; Node($n, $T) ; Twig($n, $T) ; Node($n, $T, $X) ; ($C.next or $X)
        $C.tied() ; copy.copy($C) ; $C.last(3)""",
        "$C.weight() + $D($C.item)",
        "$C.item ; $C.item ; $C.swap($T) ; $C.held",
        "$C.v ; $C.weight()",
        "$C is $X ; $C.next is None ; isinstance($C, Twig) ; $C == $X ; hasattr($C, 'mark')",
        r"""$C.item = $T ; $C.item = $T ; $C.v += $n ; $C.next = $X ; $C.next = $X ; $C.next = None
        $C.held = $T ; $C.mark = $n ; $V.next, $V = $X, $V.next or $V
        if $V.next is not None:\n    $V.next = $V.next.next
        for j in range(3):\n    t += $D($V.item)\n    $W.item = $T ; $V, $W = $W, $V
        while $V.next and t % 4:\n    $V = $V.next\n    t += 1""",
        "$C.walk(2)",
    ),
    "Cell": Family(
        "Cell($n, $T)",
        "Cell($n, $T) ; Cell($n, $T) ; ($C + $X) ; dataclasses.replace($C, v=$n) ; copy.copy($C)",
        "$C.v + $D($C.item)",
        "$C.item",
        "$C.v",
        "$Q == $X ; $C is $X",
        "$C.v = $n ; $C.item = $T ; $V += $X ; $V = $V + $X ; $C.v += 1 ; $V, $W = $W, $V",
    ),
    "Point": Family(
        "Point($n, $n)",
        "Point($n, $n) ; ($X + $X) ; Point($C.y, $n)",
        "$C.x + 2 * $C.y",
        ints="$C.x ; $C.y",
        tests="$C == $X ; $C < $X",
        changes="$V += $X",
    ),
    "iterator": Family(
        "",
        """iter($L) ; iter($L) ; reversed($L) ; itertools.chain($L, $L) ; each($L) ; each($L)
        itertools.islice(itertools.cycle($L), 5) ; itertools.repeat($T, 2) ; each($X)
        map(checked, $L, (1, 0, 2)) ; map(lambda pair: pair[1], enumerate($X))
        map(checked, $X, range(1, 2)) ; filter(lambda z: True, $X)""",
        "sum($d for $y in itertools.islice($C, 2))",
        "next($C, $T) ; next($C, $T) ; next($C)",
        changes="next($C, None)",
        loops="$C ; itertools.islice($C, 2)",
    ),
}

DEFINITIONS = {
    r"Node|Twig": """
class Node:
    def __init__(self, v, item, next=None):
        self.v = v
        self.item = item
        self.next = next

    def weight(self):
        return self.v

    def tied(self):
        self.next = self
        return self

    def swap(self, item):
        old, self.item = self.item, item
        return old

    def last(self, depth):
        return self.next.last(depth - 1) if self.next and depth else self

    def walk(self, depth):
        yield self.item
        if self.next is not None and depth:
            yield from self.next.walk(depth - 1)

    @property
    def held(self):
        return self.item

    @held.setter
    def held(self, item):
        self.item = item
        self.v += 1

class Twig(Node):
    def __init__(self, v, item):
        super().__init__(v, item)
        self.extra = v + 1

    def weight(self):
        return super().weight() + self.extra
""",
    r"Cell": """
@dataclasses.dataclass(slots=True)
class Cell:
    v: int
    item: object

    def __add__(self, other):
        return Cell(self.v + other.v, other.item)
""",
    r"Point": """
@dataclasses.dataclass(frozen=True, order=True)
class Point:
    x: int
    y: int

    def __add__(self, other):
        return Point(self.x + other.x, self.y + other.y)
""",
    r"ROW": 'ROW = np.dtype([("a", "i2"), ("b", "f8", 2)])\n',
    r"labs": """
labs = ctypes.CDLL(None).labs
labs.argtypes, labs.restype = [ctypes.c_long], ctypes.c_long
""",
    r"inverse": """
@interpreted(returns=int)
def inverse(k):
    return 6 // k
""",
    r"twice": """
def twice(z):
    return 2 * z
""",
    r"checked": """
def checked(item, k):
    return (6 // k, item)[1]
""",
    r"ticker": """
def ticker(count):
    def tick(z):
        nonlocal count
        count += 1
        return z + count

    return tick
""",
    r"chained": """
def chained(f, g):
    return lambda z: f(g(z)) % 11
""",
    r"guarded": """
def guarded(items, m):
    for item in items:
        try:
            yield item
            m = 2 // m - 1
        except ZeroDivisionError:
            yield item
""",
    r"counted": """
def first_two(items):
    yield from items[:2]
    return len(items)

def counted(items):
    count = yield from first_two(items)
    yield from items[count // 2 :]
""",
    r"rng": "rng = np.random.default_rng(1)\n",
    r"Entry": 'Entry = collections.namedtuple("Entry", "v item")\n',
    r"\beach\(": """
def each(items):
    for item in items:
        yield item
""",
}
"""What a program starts with, if it matches the pattern."""

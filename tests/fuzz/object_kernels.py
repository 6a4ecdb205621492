"""Writes programs that make, share and change containers, strings, instances and iterators.

Each has a few types, one inside the other, so that its statements meet the same objects. Every
function has the ints `n` and `m`, and adds what it sees to `t`.
"""

import contextlib
import itertools
import re
from typing import NamedTuple

from object_calls import expected_states
from object_templates import DEFINITIONS, FAMILIES
from program import Program, block


class Type(NamedTuple):
    family: str
    item: "Type | None" = None
    key: "Type | None" = None

    def parts(self):
        return [self, *(part for inner in self[1:] if inner for part in inner.parts())]

    def is_made_of(self, families):
        return all(part.family in families for part in self.parts())


INT, STR, ARRAY, POINT, NUMBER = map(Type, ["int", "str", "array", "Point", "number"])
LEAVES = [INT] * 5 + [STR, STR, ARRAY, ARRAY, POINT, NUMBER]
LEAVES += [Type("records"), Type("function"), Type("function")]
KEYS = [INT] * 5 + [STR, STR, POINT, Type("pair", INT, INT), Type("tuple", INT)]
HOLDERS = ["list"] * 7 + ["Node", "Node", "Node", "Cell", "Cell", "dict", "dict", "deque", "set"]
HOLDERS += ["tuple", "pair", "optional", "Counter", "defaultdict", "Entry"]
KEYED = {"dict", "defaultdict", "pair"}
ORDERED = {"int", "number", "str", "Point", "list", "deque", "tuple", "pair"}
EQUATABLE = set(FAMILIES) - {"array", "records", "function", "iterator"}
PASSABLE = set(FAMILIES) - {"function", "iterator"}
INDICES = ["0", "0", "0", "-1", "-1", "1", "m", "n % 2"]
CAUGHT = ["Exception", "Exception", "LookupError", "(IndexError, ValueError, ZeroDivisionError)"]
FAULTS = ["assert $b", "t += 6 // $n", "if $b:\n    raise ValueError(t)"]
MAX_LENGTH = 560
"""In characters, without the classes. Compiling is nearly all of a program's cost."""
HOLE = re.compile(r"\$D\(((?:[^()]|\(\))*)\)|\$(\w)")


class UnfitError(Exception):
    """A template does not suit the type, or the variables that there are."""


class ObjectWriter:
    def __init__(self, random):
        self.random, self.pick = random, random.choice

    def chance(self, probability):
        return self.random.random() < probability

    def name(self, letter):
        return f"{letter}{next(self.numbers)}"

    @contextlib.contextmanager
    def changed(self, **attributes):
        before = {name: getattr(self, name) for name in attributes}
        vars(self).update(attributes)
        try:
            yield
        finally:
            vars(self).update(before)

    def seeing(self, **variables):
        return self.changed(variables=self.variables | variables)

    def one_of(self, options):
        """What the first function gives that suits, in a random order."""
        for option in self.random.sample(options, len(options)):
            with contextlib.suppress(UnfitError):
                return option()
        raise UnfitError

    # Expressions

    def filled(self, template, type, subject=None):
        same = {"C": subject} if subject else {}

        def fill(match):
            if match[1]:
                return self.digest(type.item, HOLE.sub(fill, match[1]))
            hole = match[2]
            if hole in "QO":
                if not type.item.is_made_of(EQUATABLE if hole == "Q" else ORDERED):
                    raise UnfitError
                hole = "C"
            if hole in "dk":
                name = same.setdefault("y", self.name("y"))
                return self.digest(type.item, name) + " % 3" * (hole == "k")
            if hole not in "CVWy":
                return self.hole(hole, type)
            if hole not in same:
                same[hole] = self.hole(hole, type)
            return same[hole]

        with self.changed(depth=self.depth + 1):
            return HOLE.sub(fill, template)

    def hole(self, hole, type):
        match hole:
            case "C":
                return self.place(type)
            case "V" | "W":
                return self.variable(type, self.assignable)
            case "y":
                return self.name("y")
            case "i":
                return self.pick(INDICES)
            case "b":
                return self.test()
            case "I":
                return self.iterable(type.item)
            case "G" | "P":
                return self.comprehension(type.item, type.key)
        wanted = {"X": type, "T": type.item, "K": type.key, "L": Type("list", type.item)}
        return self.value((wanted | {"n": INT, "s": STR, "a": ARRAY})[hole])

    def from_row(self, row, types):
        pairs = [(each, type) for type in types for each in FAMILIES[type.family][row]]
        return self.one_of([lambda pair=pair: self.filled(*pair) for pair in pairs])

    def holders(self, item):
        return [type for type in self.types if type.item == item]

    def variable(self, type, among=None):
        names = [name for name, each in self.variables.items() if each == type]
        if not (names := [name for name in names if among is None or name in among]):
            raise UnfitError
        return self.pick(names + names[-1:])

    def item(self, type):
        if self.depth > 3:
            raise UnfitError
        return self.from_row("items", self.holders(type))

    def place(self, type):
        """A value that something else refers to."""
        return self.one_of([lambda: self.variable(type)] * 3 + [lambda: self.item(type)])

    def value(self, type):
        options = [lambda: self.place(type)] * 5
        if self.depth < 3:
            options += [lambda: self.from_row("makes", [type])] * (5 - self.depth)
            options += [lambda: self.call(type)] * 2
            options += [lambda: self.from_row("ints", self.types)] * 2 * (type == INT)
        if self.depth < 2:
            options.append(lambda: self.filled("($X if $b else $X)", type))
        with contextlib.suppress(UnfitError):
            return self.one_of(options)
        return self.literal(type)

    def literal(self, type, made=None):
        """With `made`, it may name its objects there, and use those that are."""
        if type.family == "iterator":
            return f"iter({self.literal(Type('list', type.item))})"
        if made and made.get(type) and self.chance(0.3):
            return self.pick(made[type])
        parts = {"T": type.item, "K": type.key, "n": INT}
        template = self.pick(FAMILIES[type.family]["literal"])
        text = HOLE.sub(lambda match: self.literal(parts[match[2]], made), template)
        if made is None or type in (INT, STR):
            return f"({text})" if type == ARRAY else text
        made.setdefault(type, []).append(name := self.name("a"))
        return f"({name} := {text})"

    def digest(self, type, subject):
        return f"({self.filled(FAMILIES[type.family].digest, type, subject)})"

    def test(self):
        types = [INT] if self.depth > 2 else [INT, self.pick(self.types)]
        return "n > m" if self.depth > 3 else self.from_row("tests", types)

    def iterable(self, item):
        options = [lambda: self.from_row("loops", self.holders(item))] * 4
        options += [lambda: self.call(Type("generator", item))] * 4
        if self.depth < 3:
            options.append(lambda: f"({self.comprehension(item)})")
        if item == INT:
            options.append(lambda: self.pick(["range(3)", "range(n)", "range(m + 1)"]))
        with contextlib.suppress(UnfitError):
            return self.one_of(options)
        return f"[{self.value(item)}, {self.value(item)}]"

    def comprehension(self, item, key=None):
        with self.changed(depth=self.depth + 1):
            name, source = self.name("x"), self.pick([item, INT, *self.item_types()])
            loop = f"for {name} in {self.iterable(source)}"
            with self.seeing(**{name: source}):
                head = f"{self.value(key)}: " if key else ""
                return f"{head}{self.value(item)} {loop}" + f" if {self.test()}" * self.chance(0.2)

    def item_types(self):
        return [type.item for type in self.types if FAMILIES[type.family].loops]

    def call(self, result):
        if not (found := [each for each in self.functions if each[2] == result]) or self.depth > 3:
            raise UnfitError
        name, parameters, _ = self.pick(found)
        with self.changed(depth=self.depth + 1):
            return f"{name}({', '.join([*map(self.value, parameters), 'n', 'm'])})"

    # Statements

    def statements(self, count):
        with self.changed(variables=dict(self.variables), level=self.level + 1):
            return [self.statement() for _ in range(count)]

    def body(self):
        return self.statements(self.pick([1, 1, 2, 2, 3]))

    def statement(self):
        options = [self.assignment, self.definition, self.observation] * 2
        options += (
            [self.assignment] * 4 if self.is_calm else [self.change] * 9 + [self.displacement] * 2
        )
        options += [self.jump] * (self.level > 1)
        if self.level < 3:
            options += [self.loop] * 4 + [self.branch, self.attempt, self.invocation] * 2
        if self.level == 1 and self.result is None:
            options += [self.parallel_loop, self.closure]
        return self.one_of(options)

    def change(self):
        return self.from_row("changes", [self.pick(self.types)])

    def assignment(self):
        target, _, value = self.filled("$V = $X", self.pick(self.types)).partition(" = ")
        if target == value:
            raise UnfitError
        return f"{target} = {value}"

    def definition(self, type=None):
        name, type = self.name("v"), type or self.pick(self.types)
        text = f"{name} = {self.value(type)}"
        self.variables[name] = type
        self.assignable.add(name)
        return text

    def displacement(self):
        """An item must outlive its place."""
        type, name = self.pick(self.types), self.name("v")
        if not (item := type.item):
            raise UnfitError
        lines = [f"{name} = {self.from_row('items', [type])}", self.from_row("changes", [type])]
        return "\n".join([*lines, f"t += {self.digest(item, name)}"])

    def observation(self):
        type = self.pick(self.types)
        return f"t = (t * 3 + {self.digest(type, self.place(type))}) % 1009"

    def invocation(self):
        if not self.functions:
            raise UnfitError
        return self.use(self.pick(self.functions)[2])

    def use(self, result):
        """A statement that calls a function with this result."""
        source, name = self.call(result), self.name("v")
        if result.family == "generator":
            if self.chance(0.5):
                return self.loop(item=result.item, source=source)
            result = Type("iterator", result.item)
            self.types += [result] * (result not in self.types)
        self.variables[name] = result
        return f"{name} = {source}\nt += {self.digest(result, name)}"

    def jump(self):
        jumps = ["break", "continue"] * self.in_loop + [self.ending()]
        return block(f"if {self.test()}", [self.pick(jumps)])

    def branch(self):
        text = block(f"if {self.test()}", self.body())
        return text + "\n" + block("else", self.body()) if self.chance(0.4) else text

    def loop(self, last=None, item=None, source=None):
        name, item = self.name("x"), item or self.pick([INT, *self.item_types() * 2])
        head = self.pick(
            ["for {0} in {1}"] * 4
            + ["for _, {0} in enumerate({1})", "for {0}, _ in zip({1}, range(3))"]
        ).format(name, source or self.iterable(item))
        # A loop may not assign what its generator expression reads.
        free = self.assignable - set(re.findall(r"\w+", head) if " for " in head else ())
        with self.seeing(**{name: item}), self.changed(in_loop=True, assignable=free):
            lines = self.body() + ([last()] if last else [])
            # What the loop took must outlive all that the body did to its holder.
            lines += [f"t += {self.digest(item, name)}"] * self.chance(0.5)
        return block(head, lines)

    def attempt(self):
        lines = self.body()
        if self.chance(0.6):
            lines.insert(self.random.randint(1, len(lines)), self.filled(self.pick(FAULTS), INT))
        handler = ["t += 1", *self.statements(self.pick([0, 0, 1]))]
        clauses = [block("try", lines), block(f"except {self.pick(CAUGHT)}", handler)]
        if self.chance(0.15):
            clauses[self.pick([1, 2]) :] = [block("finally", [self.change_or_pass()])]
        return "\n".join(clauses)

    def change_or_pass(self):
        with contextlib.suppress(UnfitError):
            return self.change()
        return "pass"

    def parallel_loop(self):
        """It writes to no array and assigns no variable from outside, so it cannot race."""
        out, index = self.name("out"), self.name("i")
        with self.seeing(**{index: INT}), self.changed(assignable=set(), functions=[]):
            lines = [self.definition() for _ in range(self.pick([0, 1, 1]))]
            if self.chance(0.3) and not {ARRAY, Type("records")} & {*self.types}:
                lines.append(re.sub(r"(?s).*\bt\b.*", "pass", self.change()))
            type = self.pick(self.types)
            lines.append(f"{out}[{index}] = {self.digest(type, self.value(type))}")
        loop = block(f"for {index} in prange(24)", lines)
        return f"{out} = np.zeros(24, np.int64)\n{loop}\nt += int({out}.sum())"

    # Functions

    def function(self, is_closure=False):
        name, result = self.name("f"), self.pick(self.types)
        parameters = {self.name("p"): self.pick(self.types) for _ in range(self.pick([1, 1, 2]))}
        is_generator = not is_closure and self.chance(0.35)
        outer = self.variables if is_closure else self.globals
        assigned = [each for each in outer if each in self.assignable and self.chance(0.2)]
        ending = (lambda: "return") if is_generator else lambda: f"return {self.value(result)}"
        with self.changed(
            variables=outer | parameters,
            assignable={*parameters, *assigned},
            result=result,
            ending=ending,
            level=1,
        ):
            lines = [f"nonlocal {', '.join(['t', *assigned])}" if is_closure else "t = 0"]
            if is_generator:
                lines.append(self.loop(lambda: f"yield {self.value(result)}"))
                lines += [f"yield {self.value(result)}"] * self.chance(0.4)
            else:
                lines += self.body()
            if not is_closure and self.chance(0.25):
                again = f"{name}({', '.join(map(self.value, parameters.values()))}, n - 1, m)"
                verb = "yield from" if is_generator else "return"
                lines.append(block("if n > 1", [f"{verb} {again}"]))
            lines += [] if is_generator else [ending()]
        result = Type("generator", result) if is_generator else result
        self.functions.append((name, list(parameters.values()), result))
        return block(f"def {name}({', '.join([*parameters, 'n', 'm'])})", lines)

    def closure(self):
        return self.function(is_closure=True)

    def choose_types(self):
        type = self.pick(LEAVES)
        for _ in range(self.pick([1, 1, 2, 2, 2, 3])):
            family = self.pick(HOLDERS)
            if family in ("set", "Counter"):
                type = Type(family, self.pick(KEYS))
            # An instance from outside would share the type of the one that it lies in.
            elif family not in {"optional", "Node", "Cell"} & {p.family for p in type.parts()}:
                type = Type(family, type, self.pick(KEYS) if family in KEYED else None)
        extra = [Type(self.pick(["list", "iterator", "iterator"]), self.pick(type.parts()))]
        # The outer types come up more often.
        parts = [each for each in type.parts() if each != INT]
        extra += [Type("list", extra[0])] * self.chance(0.25)
        return [type, *parts, *extra * self.chance(0.3)]

    def draft(self):
        self.numbers, self.types = itertools.count(), self.choose_types()
        self.depth, self.level, self.in_loop, self.result, self.ending = 0, 1, False, None, None
        self.functions, self.assignable, self.globals = [], set(), {}
        # Objects that are only passed around stay fixed values, until one late change boxes them.
        self.is_calm = self.chance(0.3)
        passable = [type for type in self.types if type.is_made_of(PASSABLE)] or [INT]
        lines = []
        if self.chance(0.15):
            self.globals = {"shared": self.pick(passable)}
            lines.append(f"shared = {self.literal(self.globals['shared'])}")
        self.variables = self.globals
        lines += [self.function() for _ in range(self.pick([0, 0, 1, 1, 2]))]
        parameters = {self.name("p"): self.pick(passable) for _ in range(self.pick([0, 0, 1, 2]))}
        self.variables, self.assignable = self.globals | parameters, set(parameters)
        body = ["t = 0", self.definition(self.types[0])]
        body += [self.definition() for _ in range(self.pick([0, 1, 1, 2]))]
        # A number that is returned by itself may have a joined type.
        shown = [
            name
            for name, type in self.variables.items()
            if type in passable and type.family != "number" and self.chance(0.6)
        ]
        self.ending = lambda: f"return {', '.join(['t', *shown])}"
        body += [self.statement() for _ in range(self.pick([2, 3, 3, 4]))]
        body += [self.change_or_pass()] if self.is_calm and self.chance(0.7) else []
        for name, _, result in list(self.functions):
            if "\n".join(lines + body).count(f"{name}(") < 2:
                body.append(self.use(result))
        for name, type in self.variables.items():
            if name not in shown and self.chance(0.5):
                body.append(f"t += {self.digest(type, name)}")
        head = f"def kernel({', '.join([*parameters, 'n', 'm'])})"
        source = "\n\n".join([*lines, block(head, [*body, self.ending()])])
        calls, given = [], None
        for n, m in [(2, 1), (3, 0), (0, 0), (1, 2)]:
            made = {}
            values = [self.literal(type, made) for type in parameters.values()]
            # Other objects may need another version, which takes as long again to compile.
            given = given if calls and self.chance(0.8) else values
            calls.append(f"({', '.join([*given, str(n), str(m)])})")
        text = source + "".join(calls)
        if "popitem" in text and ".keys():" in text:
            raise UnfitError  # A loop raises if its key is put back, which Python may not notice.
        if "deepcopy" in text and "Point" in text:
            raise UnfitError  # It may be a key.
        if (
            re.search(r"copy\.(deep)?copy", text)
            and re.search("Node|Twig", text)
            and (parameters or self.globals)
        ):
            raise UnfitError  # An instance from outside may have attributes that no kernel knows.
        if "inverse" in text and (self.globals or re.search("Node|Twig|Cell", "".join(calls))):
            raise UnfitError  # Python would not see the kernel's copy of a global or an attribute.
        needed = [code for pattern, code in DEFINITIONS.items() if re.search(pattern, text)]
        if len(source) > MAX_LENGTH:
            raise UnfitError
        source = "\n".join([*needed, source]).lstrip()
        options = {"has_unions": NUMBER in self.types, "unoptimized": self.chance(0.1)}
        return Program(source, tuple(calls), has_objects=True, **options)

    def program(self):
        """The first draft of which at least two calls return."""
        while True:
            with contextlib.suppress(UnfitError):
                program = self.draft()
                outcomes = [state[0] for state in expected_states(program)]
                if sum(not str(each).endswith("Error") for each in outcomes) > 1:
                    return program

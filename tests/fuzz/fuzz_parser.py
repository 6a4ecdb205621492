"""Fuzz the parser: any input must give a module or an `IRError`, quickly, and round-trip.

    python tests/fuzz/fuzz_parser.py --seconds 60             # mutations of the tests' .mlir files
    python tests/fuzz/fuzz_parser.py --seconds 60 --atheris   # guided by coverage; needs atheris

Each kind of fault is shown once, with a shrunk input, and makes the exit status 1.
"""

import argparse
import contextlib
import importlib
import random
import re
import sys
import time
import traceback
from pathlib import Path

TESTS = Path(__file__).parent.parent
SLOW_SECONDS = 2.0
LONGEST_SEED = 6000

_tokens = re.compile(r'"[^"\n]*"|[%^@#!]?[A-Za-z_][\w.$]*|[%^]?\d+|->|\s+|.', re.DOTALL).findall
_SPICE = """0 1 -1 2 7 9223372036854775807 -9223372036854775808 1.0 ? * x [ ] ( ) { } < > , : = ->
    i1 i64 ui8 index f16 none unit true "" [] {} () tensor<*xf32> tensor<f32> tensor<?xi1>
    memref<f32> memref<*xf32> memref<0x?xi8> vector<f32> vector<[4]xi1> vector<2x2xindex>
    complex<f32> !t.t array<i64> array<i32:1,1> affine_map<()->()>
    affine_map<(a)[b]->(b,a*2)> \0 é""".split()  # noqa: SIM905


def check(source):
    """Raise unless the promise holds for this input."""
    import ir

    start = time.process_time()
    try:
        module = ir.parse(source, allow_unregistered=True)
    except ir.IRError as error:
        str(error)
        if error.__cause__ is not None:  # an op's own code tripped, and the net caught it
            raise error.__cause__ from None
    else:
        generic = ir.to_text(module, generic=True)
        for text in (generic, ir.to_text(module, locations=True)):
            assert ir.to_text(ir.parse(text, True), generic=True) == generic, "round trip"
    assert time.process_time() - start < SLOW_SECONDS, "slow"


def load_seeds(folders):
    """Each valid part of each .mlir file, in custom and in generic form."""
    import ir

    importlib.import_module("dialects")
    seeds = []
    for path in sorted(path for folder in folders for path in Path(folder).rglob("*.mlir")):
        for part in path.read_text(encoding="utf-8").split("// -----"):
            with contextlib.suppress(ir.IRError):
                module = ir.parse(part, allow_unregistered=True)
                pieces = [module] if len(part) < LONGEST_SEED else list(module.children())
                seeds += [ir.to_text(op, generic) for op in pieces for generic in (False, True)]
    return [seed for seed in seeds if len(seed) < LONGEST_SEED]


def _kind(token):
    return "0" if token[0].isdigit() else "a" if token[0].isalpha() else token[0]


def mutate(text, generator):
    """One or two small edits, most of which keep the text near enough to valid to be verified."""
    tokens = _tokens(text)
    for _ in range(generator.choice([1, 1, 2])):
        places = [place for place, token in enumerate(tokens) if token.strip()]
        if not places:
            break
        place = generator.choice(places)
        old, roll = tokens[place], generator.random()
        if roll < 0.35:
            tokens[place] = generator.choice([t for t in tokens if t and _kind(t) == _kind(old)])
        elif roll < 0.5:
            tokens[place] = generator.choice(_SPICE)
        elif roll < 0.7:
            del tokens[place : place + generator.choice([1, 2, 3, 3, 6])]
        elif roll < 0.8:
            tokens[place:place] = tokens[place : place + generator.choice([2, 3, 3, 6])]
        else:  # change a type everywhere, so that the uses still agree
            types = re.findall(r"\w+<[^<>]*>|\b(?:[if]\d+|index)\b", text) or [old]
            others = [*types, *(spice for spice in _SPICE if spice[0].isalpha())]
            edited = "".join(tokens).replace(generator.choice(types), generator.choice(others))
            tokens = _tokens(edited)
    return "".join(tokens)


def fault(source):
    """What `check` raises and where, or None."""
    try:
        check(source)
    except Exception as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        what = re.sub(r"\d+|<.*", "", getattr(error, "message", ""))[:60]
        return f"{type(error).__name__} at {frame.filename}:{frame.lineno} {what}"
    return None


def shrink(text, wanted):
    lines = text.split("\n")
    for place in reversed(range(len(lines))):
        if fault("\n".join(lines[:place] + lines[place + 1 :])) == wanted:
            del lines[place]
    return "\n".join(lines)


def run_mutations(seeds, seconds, seed):
    generator, found, count = random.Random(seed), set(), 0
    while time.process_time() < seconds:
        text = mutate(generator.choice(seeds), generator)
        count += 1
        if (problem := fault(text)) and problem not in found:
            found.add(problem)
            print(f"// ----- {problem}\n{shrink(text, problem)}", flush=True)
    print(f"// {count:,} inputs from {len(seeds):,} seeds, {len(found)} kinds of fault")
    return int(bool(found))


def run_atheris(folders, seconds, seed):
    import tempfile

    import atheris

    with atheris.instrument_imports(include=["ir", "dialects"]):
        seeds = load_seeds(folders)
    with tempfile.TemporaryDirectory() as corpus:
        for number, text in enumerate(seeds):
            Path(corpus, str(number)).write_text(text, encoding="utf-8")
        limits = [
            f"-max_total_time={seconds}",
            f"-seed={seed}",
            "-rss_limit_mb=2048",
            "-timeout=10",
        ]
        atheris.Setup([sys.argv[0], corpus, *limits], check)
        atheris.Fuzz()


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folders", nargs="*", default=[TESTS], help="where to find .mlir seeds")
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--atheris", action="store_true")
    args = parser.parse_args()
    if args.atheris:
        return run_atheris(args.folders, args.seconds, args.seed)
    return run_mutations(load_seeds(args.folders), args.seconds, args.seed)


if __name__ == "__main__":
    sys.exit(main())

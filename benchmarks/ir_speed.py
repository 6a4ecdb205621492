"""Parse, verify, print and canonicalize one large module, with `ir` and with xDSL in turn.

    pip install xdsl
    python benchmarks/ir_speed.py [--ops 50000] [--generic]

Times are CPU seconds, the best of several runs. Without xDSL, only our own figures are shown.
"""

import argparse
import gc
import importlib.util
import io
import random
import time
import tracemalloc

import dialects  # noqa: F401 (registers them)
import ir

OPS_PER_FUNCTION = 100
STEPS = ("parse", "verify", "print", "canonicalize")


def function(number: int, generator: random.Random) -> list[str]:
    """Integer and float arithmetic, some of it foldable, then a loop that loads and stores."""
    buffer = f"memref<{generator.choice(['?', 64, 256])}xf32>"
    lines = [f"func.func @f{number}(%m: {buffer}, %n: index, %i0: i32, %f0: f32) -> (i32, f32) {{"]
    ints, floats = ["%i0"], ["%f0"]
    while len(lines) < OPS_PER_FUNCTION - 9:
        name, roll = f"%v{len(lines)}", generator.random()
        if roll < 0.15:
            lines.append(f"  {name} = arith.constant {generator.randrange(100)} : i32")
            lines.append(f"  {name}_ = arith.addi {ints[-1]}, {name} : i32")
            ints.append(f"{name}_")
        elif roll < 0.25:
            lines.append(f"  {name} = arith.cmpi slt, {ints[-1]}, {generator.choice(ints)} : i32")
            lines.append(f"  {name}_ = arith.select {name}, {floats[-1]}, %f0 : f32")
            floats.append(f"{name}_")
        else:
            values, type, names = generator.choice(
                [(ints, "i32", ["addi", "muli", "subi", "xori"]), (floats, "f32", ["addf", "mulf"])]
            )
            operands = f"{values[-1]}, {generator.choice(values)}"
            lines.append(f"  {name} = arith.{generator.choice(names)} {operands} : {type}")
            values.append(name)
    return [
        *lines,
        "  %zero = arith.constant 0 : index",
        "  %one = arith.constant 1 : index",
        f"  %r = scf.for %k = %zero to %n step %one iter_args(%s = {floats[-1]}) -> (f32) {{",
        f"    %x = memref.load %m[%k] : {buffer}",
        "    %y = arith.addf %x, %s : f32",
        "    %z = arith.mulf %y, %x : f32",
        f"    memref.store %z, %m[%k] : {buffer}",
        "    scf.yield %y : f32",
        "  }",
        f"  func.return {ints[-1]}, %r : i32, f32",
        "}",
    ]


def module_text(ops: int, generic: bool) -> str:
    generator = random.Random(0)
    functions = (function(number, generator) for number in range(ops // OPS_PER_FUNCTION))
    text = "\n".join(line for lines in functions for line in lines)
    return ir.to_text(ir.parse(text), generic=True) if generic else text


def ours(text: str, generic: bool):
    """Runs one of the `STEPS` at each `next`. Our parse includes verifying; xDSL's does not."""
    yield (module := ir.parse(text))
    yield ir.verify(module)
    yield ir.to_text(module, generic)
    yield ir.run_passes(module, "canonicalize", verify=False)


def xdsl(text: str, generic: bool):
    from xdsl.context import Context
    from xdsl.dialects import arith, builtin, func, memref, scf
    from xdsl.parser import Parser
    from xdsl.printer import Printer
    from xdsl.transforms.canonicalize import CanonicalizePass

    context = Context()
    for dialect in (builtin.Builtin, arith.Arith, func.Func, memref.MemRef, scf.Scf):
        context.load_dialect(dialect)
    yield (module := Parser(context, text).parse_module())
    yield module.verify()
    yield Printer(io.StringIO(), print_generic_format=generic).print_op(module)
    yield CanonicalizePass().apply(context, module)


def measure(toolkit, text: str, generic: bool, runs: int) -> dict[str, float]:
    list(toolkit(module_text(OPS_PER_FUNCTION, generic), generic))  # load what loads on first use
    best = dict.fromkeys(STEPS, float("inf"))
    for _ in range(runs):
        steps = toolkit(text, generic)
        for step in STEPS:
            gc.collect()
            start = time.process_time()
            next(steps)
            best[step] = min(best[step], time.process_time() - start)
    return best


def bytes_per_op(text: str) -> float:
    gc.collect()
    tracemalloc.start()
    module = ir.parse(text)
    gc.collect()
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return held / sum(1 for _ in module.walk())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--ops", type=int, default=50_000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--generic", action="store_true", help="read and write the generic form")
    args = parser.parse_args()
    text = module_text(args.ops, args.generic)
    large = measure(ours, text, args.generic, args.runs)
    small = measure(ours, module_text(args.ops // 10, args.generic), args.generic, args.runs)
    peer = measure(xdsl, text, args.generic, args.runs) if importlib.util.find_spec("xdsl") else {}
    print(f"{args.ops:,} ops, {bytes_per_op(text):.0f} bytes an op")
    print(f"{'':14}{'ir':>9}{'xDSL':>9}{'faster by':>11}{'10x the ops take':>18}")
    for step in STEPS:
        theirs = f"{peer[step]:8.3f}s{peer[step] / large[step]:10.1f}x" if peer else " " * 20
        print(f"{step:14}{large[step]:8.3f}s{theirs}{large[step] / small[step]:17.1f}x")


if __name__ == "__main__":
    main()

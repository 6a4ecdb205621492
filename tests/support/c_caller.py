"""Calls exported functions from a generated C program, and compares them with plain Python."""

import itertools
import subprocess
from typing import NamedTuple

import numpy as np

from pydsl.language.types import DTYPES
from support.commands import pydsl_command, require_tool
from support.comparison import Comparison, epsilon, largest, magnitudes

SHORT_NAMES = {dtype: name for name, dtype in DTYPES.items()}
STRICT = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror"]
BINARY_OUTPUT = "#ifdef _WIN32\nint _setmode(int, int);\n_setmode(1, 0x8000);\n#endif"
COMPARISON = Comparison(
    lambda want: 8 * epsilon(want) * (magnitudes(want) + largest(want)), any_nan_part=True
)


class Machine(NamedTuple):
    """How to build for a processor, and how to run on it."""

    options: tuple = ()
    architecture: str = ""
    emulated: str = ""

    def compiler(self):
        if self.architecture == "aarch64":
            return [require_tool("aarch64-linux-gnu-gcc", "gcc-aarch64-linux-gnu"), "-static"]
        return [require_tool("gcc", "gcc")]

    def runner(self):
        if not self.emulated:
            return []
        return [require_tool(f"qemu-{self.architecture}", "qemu-user"), "-cpu", self.emulated]


HOST = Machine()


def build(folder, function, types, machine=HOST):
    """Export a module-level function into a folder."""
    name = function.__name__
    target = f"{getattr(function, 'py_func', function).__code__.co_filename}:{name}"
    output = ("-o", folder / name)
    status, _, errors = pydsl_command("build", target, "--args", types, *output, *machine.options)
    assert status == 0, errors


def run_c(folder, names, body, machine=HOST):
    """The output of a program with this `main`, linked with those exported functions."""
    includes = ["<stdio.h>", "<string.h>", *(f'"{name}.h"' for name in names)]
    source = "".join(f"#include {file}\n" for file in includes)
    main = f"int main(void) {{\n{BINARY_OUTPUT}\n{body}\nreturn 0;\n}}\n"
    (folder / "main.c").write_text(source + main)
    objects = [f"{name}.o" for name in names]
    link = [*machine.compiler(), *STRICT, "main.c", *objects, "-lm", "-o", "main.exe"]
    for command in (link, [*machine.runner(), "./main.exe"]):
        done = subprocess.run(command, cwd=folder, capture_output=True, timeout=120)
        assert done.returncode == 0, done.stderr.decode()
    return done.stdout


def agree(folder, cases, machine=HOST):
    """Each case is a function, its `--args`, and the argument lists of some calls."""
    blocks, expected = [], []
    for function, types, calls in cases:
        build(folder, function, types, machine)
        for args in calls:
            call = _Call(function, args)
            blocks.append(call.code)
            expected += [(function.__name__, value) for value in call.expected]
    output = run_c(folder, [case[0].__name__ for case in cases], "\n".join(blocks), machine)
    for name, want in expected:
        shape = np.frombuffer(output, np.int64, want.ndim)
        assert tuple(shape) == want.shape, name
        got = np.frombuffer(output, want.dtype, want.size, shape.nbytes).reshape(want.shape)
        output = output[shape.nbytes + got.nbytes :]
        COMPARISON.assert_same(got, want, f"an output of {name}")
    assert not output


def _c_type(dtype):
    name = SHORT_NAMES[dtype]
    if dtype.kind in "iu":
        return f"{dtype.name}_t"
    return {"bool": "bool", "f32": "float", "f64": "double"}.get(name, f"pydsl_{name}")


def _array_type(array):
    return f"pydsl_{SHORT_NAMES[array.dtype]}_{array.ndim}d"


def _braced(numbers):
    return f"{{{', '.join(map(str, numbers))}}}"


class _Call:
    """C that makes a call, and writes its results and then its array arguments to stdout."""

    def __init__(self, function, args):
        self.lines, self.memories, self.numbers = [], {}, itertools.count()
        passed = [self.argument(arg) for arg in args]
        with np.errstate(all="ignore"):
            results = getattr(function, "py_func", function)(*args)
        results = [] if results is None else results if isinstance(results, tuple) else [results]
        outputs = [(f"result{number}", value) for number, value in enumerate(results)]
        for name, value in outputs:
            is_array = isinstance(value, np.ndarray)
            type = _array_type(value) if is_array else _c_type(np.asarray(value).dtype)
            self.lines.append(f"{type} {name};")
        arguments = ", ".join([*passed, *(f"&{name}" for name, _ in outputs), "&error"])
        self.lines.append(f"pydsl_error error; if ({function.__name__}({arguments}))")
        self.lines.append("return fputs(error.message, stderr), 1;")
        arrays = [
            (n[1:], a) for n, a in zip(passed, args, strict=True) if isinstance(a, np.ndarray)
        ]
        for name, value in outputs + arrays:
            self.write(name, value)
        owners = [name for name, value in outputs if isinstance(value, np.ndarray)]
        self.lines += [f"{function.__name__}_free({name}.owner);" for name in owners]
        self.code = "\n".join(["{", *self.lines, "}"])
        self.expected = [np.array(value) for _, value in outputs + arrays]

    def memory(self, content):
        name = f"memory{next(self.numbers)}"
        words = np.frombuffer(content + bytes(8 - len(content) % 8), np.uint64)
        self.lines.append(f"static uint64_t {name}[] = {_braced(map(hex, words))};")
        return name

    def argument(self, value):
        if not isinstance(value, np.ndarray):
            number = np.asarray(value)
            name = f"number{next(self.numbers)}"
            copy = f"memcpy(&{name}, {self.memory(number.tobytes())}, sizeof {name});"
            self.lines.append(f"{_c_type(number.dtype)} {name}; {copy}")
            return "&" * (number.dtype.kind == "c") + name
        base = value if value.base is None else value.base
        if id(base) not in self.memories:
            self.memories[id(base)] = self.memory(base.tobytes("A"))
        offset = value.ctypes.data - base.ctypes.data
        data = f"(void *)((char *){self.memories[id(base)]} + {offset})"
        strides = [stride // value.itemsize for stride in value.strides]
        axes = [_braced(value.shape), _braced(strides)] if value.ndim else []
        name = f"array{next(self.numbers)}"
        self.lines.append(f"{_array_type(value)} {name} = {_braced([data, *axes, 0])};")
        return f"&{name}"

    def write(self, name, value):
        if not isinstance(value, np.ndarray):
            self.lines.append(f"fwrite(&{name}, sizeof {name}, 1, stdout);")
            return
        place = f"{name}.data"
        if value.ndim:
            self.lines.append(f"fwrite({name}.shape, sizeof {name}.shape, 1, stdout);")
        for k in range(value.ndim):
            self.lines.append(f"for (int64_t i{k} = 0; i{k} < {name}.shape[{k}]; i{k}++)")
            place += f" + i{k} * {name}.strides[{k}]"
        self.lines.append(f"fwrite({place}, sizeof *{name}.data, 1, stdout);")

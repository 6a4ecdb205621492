"""Types survive the trip through the disk cache's JSON."""

import enum
import json
from typing import NamedTuple

import numpy as np
import pytest

from pydsl.datatypes.enums import EnumType
from pydsl.dispatch.manifests import decode, encode
from pydsl.dispatch.reads import Recorder
from pydsl.language.captures import Captures
from pydsl.language.types import BOOL, FLOAT, INT, ArrayType, Bundle, Constant, OptionalType, Scalar
from support.commands import run_script

Color = enum.Enum("Color", "RED GREEN")


class Pair(NamedTuple):
    first: int
    second: float


F32 = np.dtype("f4")
CONSTANTS = (None, "1", 1, True, 1.0, 0.0, -0.0, np.float32(1), np.True_, (1, "a"), F32)
TYPES = [
    *(BOOL, INT, Scalar(INT.dtype), EnumType(Color), OptionalType(FLOAT)),
    *(ArrayType(F32, (1, "n", None), "R", None), ArrayType(F32, (), tensor=True)),
    *(Bundle((INT, FLOAT)), Bundle((INT, FLOAT), list), Bundle((INT, FLOAT), Pair, Pair._fields)),
    *map(Constant, (*CONSTANTS, 1 << 2000, np.dtype(">f4"), len, Color.RED)),
]


@pytest.mark.parametrize("type", TYPES, ids=lambda type: str(type)[:30])
def test_a_type_decodes_as_itself_and_as_no_other(type):
    recorder = Recorder([], Captures())
    decoded = decode(json.loads(json.dumps(encode(type, recorder))), recorder.values)
    assert [other for other in TYPES if other == decoded] == [type]


MAIN = """
import enum, sys
import pydsl

class Color(enum.Enum):
    RED = 1
    GREEN = {}

@pydsl.compile
def other(color):
    chosen = Color.GREEN if color is Color.RED else Color.RED
    return chosen, chosen.value if chosen.value > 1 else None

print(*other(Color.RED), *other(Color.GREEN), "ir" in sys.modules)
"""


def test_enums_and_optionals_need_no_compiler_once_cached(tmp_path):
    def expected(value, compiles):
        return ["Color.GREEN", str(value), "Color.RED", "None", str(compiles)]

    assert run_script(tmp_path, MAIN.format(2)) == expected(2, True)
    assert run_script(tmp_path) == expected(2, False)
    assert run_script(tmp_path, MAIN.format(3)) == expected(3, True)

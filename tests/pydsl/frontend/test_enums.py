"""`Enum` and `IntEnum`."""

import enum

from support.python_oracle import on


class Level(enum.IntEnum):
    LOW = 1
    HIGH = 5


class Colour(enum.Enum):
    RED = 0.5
    BLUE = 2.0


@on((Level.LOW, 5), (Level.HIGH, 1), (Level.HIGH, 2))
def test_int_enums(level, n):
    return level * 2, level == n, level < Level.HIGH, Level(n), Level(n) is level


@on((0,), (3,))
def test_an_enum_that_changes_in_a_loop(n):
    colour = Colour.RED
    for _ in range(n):
        colour = Colour.BLUE if colour == Colour.RED else Colour.RED
    return colour, colour.value, colour != 0.5, sum(each.value for each in Colour)

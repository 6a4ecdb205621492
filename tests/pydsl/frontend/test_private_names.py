"""Names that start with two underscores are mangled inside a class."""

from support.python_oracle import assert_same_as_python

_Outer__gain, _Inner__gain, __gain = 2, 3, 5


def keyword(**given):
    return given["__k"]


class _Outer:
    def __init__(self):
        self.__k = 7
        setattr(self, "__k", 11)

    def __twice(self, __x, *, __by=2):
        return __x * __by

    def attributes(self, x):
        return self.__twice(x) + self.__k + __gain + keyword(__k=x)

    def variables(self, x):
        __total = 1

        def __add(__n):
            nonlocal __total
            __total += __n

        __add(x)
        match x, 2:
            case __first, _:
                return _Outer__total + __first + sum(__i for __i in range(x))  # noqa: F821

    def closure(self, __n):
        return lambda x: x + __n

    class Inner:
        def scaled(self, x):
            return x * __gain


class __:
    def scaled(self, x):
        return x * __gain


def test_attributes_globals_and_variables():
    outer = _Outer()
    assert_same_as_python(lambda x: (outer.attributes(x), outer.variables(x)), (4,))
    assert_same_as_python(outer.closure(3), (4,))


def test_only_the_innermost_class_counts():
    inner, unnamed = _Outer.Inner(), __()
    assert_same_as_python(lambda x: (inner.scaled(x), unnamed.scaled(x), x * __gain), (4,))

"""A kernel does not keep alive the instances that it was called on."""

import gc
import weakref

import numpy as np

from pydsl import compile


class Filter:
    def __init__(self, gain):
        self.gain, self.taps = gain, np.ones(2)
        self.callback = self.first

    def first(self):
        return self.taps[0]

    def apply(self, x):
        return self.first() * self.gain * x, self


def test_a_dead_instance_goes_with_its_arrays_and_its_version(monkeypatch):
    kernel, survivor = compile(Filter.apply), Filter(10)
    assert kernel(survivor, 1) == (10, survivor)
    for gain in range(4):
        instance = Filter(gain)
        assert kernel(instance, 2) == kernel(instance, 2) == (2 * gain, instance)
        references = [weakref.ref(instance), weakref.ref(instance.taps)]
        del instance
        gc.collect()
        gc.collect()
        assert [reference() for reference in references] == [None, None]
    assert len(kernel._versions) == 1
    monkeypatch.setattr(kernel, "_bind", None)
    assert kernel(survivor, 2) == (20, survivor)


class Red:
    pass


class Blue:
    pass


def test_a_new_object_at_a_dead_ones_address_gets_its_own_version():
    kernel = compile(lambda thing: isinstance(thing, Red))
    for cls in (Red, Blue) * 3:
        assert kernel(cls()) is (cls is Red)
        gc.collect()
    assert kernel(None) is False


def test_an_instance_may_die_while_a_call_goes_through_the_plans():
    others = [Red() for _ in range(3)]

    class Trigger:
        def __getattr__(self, name):
            if name != "level":
                raise AttributeError(name)
            if is_armed:
                others.clear()
            return level

    trigger, is_armed, level = Trigger(), False, 1
    kernel = compile(lambda thing: 0 if isinstance(thing, Red) else thing.level)
    assert [*map(kernel, others), kernel(trigger)] == [0, 0, 0, 1]
    gc.collect()
    is_armed, level = True, 2
    assert kernel(trigger) == 2
    assert len(kernel._versions) == 2

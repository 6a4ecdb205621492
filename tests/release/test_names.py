"""A release's public names, parameters, op classes, flags and pass names are still there."""


def test_nothing_public_is_missing(recorded, current):
    faults = current.ask("interface.py", "check", recorded)
    assert not faults, "\n".join(faults)

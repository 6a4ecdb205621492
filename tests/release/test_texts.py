"""A release's text, passes and pickled modules do today what they did then."""

import json
import re

import pytest
from releases import Tree

ATTRIBUTES = """arguments axis call checked cold disjoint exception fork in_order masked optimized
    paid parallel routine rows stretch types unsigned"""
TAGS = "check_add check_index check_mul check_stack check_sub libm poll print raise retain"


@pytest.fixture(scope="session")
def replayed(recorded, current_root, tmp_path_factory):
    return Tree(current_root, tmp_path_factory.mktemp("replay")).ask("texts.py", "replay", recorded)


@pytest.fixture(scope="session")
def expected(recorded):
    return json.loads((recorded / "outcomes.json").read_text())


@pytest.mark.parametrize("group", ["mlir", "pickle", "passes"])
def test_calls_do_what_they_did(group, replayed, expected):
    assert replayed[group]
    faults = []
    for key, (kernel, stage, found) in replayed[group].items():
        if isinstance(found, str):
            faults.append(f"{key}: {found}")
        elif not key.endswith("convert-to-llvm"):  # which leaves no function that `jit` calls
            # The calls that need checks come last, and are not made on text without them.
            wanted = expected[kernel][: len(found) if stage == "mlir" else None]
            pairs = zip(found, wanted, strict=True)
            faults += [f"{key}: {now}, but was {then}" for now, then in pairs if now != then]
    assert not faults, "\n".join(faults)


def test_the_release_agrees_with_python(replayed, expected):
    def meaning(outcome):
        """`jit` has its own rule for the class of a number, and some messages of its own."""
        return {key: value for key, value in outcome.items() if key not in ("types", "message")}

    for kernel, outcomes in expected.items():
        python = replayed["python"][kernel]
        assert [*map(meaning, outcomes[: len(python)])] == [*map(meaning, python)], kernel
        assert all(extra["raises"] == "OverflowError" for extra in outcomes[len(python) :])


@pytest.mark.parametrize("recorded", ["c0497e7"], indirect=True, scope="session")
def test_the_kernels_cover_the_attributes_and_tags(recorded):
    text = "".join(path.read_text() for path in recorded.glob("*.mlir"))
    assert not set(ATTRIBUTES.split()) - set(re.findall(r"[{ ]pydsl\.(\w+)[ ,}]", text))
    assert not set(TAGS.split()) - set(re.findall(r'pydsl\.call = "(\w+)"', text))

"""The kernels that a release pickled, and the tuning results that it saved, are still of use."""

import json
import sys

import pytest
from releases import PROGRAMS


@pytest.fixture(scope="session")
def pickled(release):
    folder = release.folder / "pickles"
    folder.mkdir()
    return folder, release.ask("dump_kernels.py", folder)


def comparable(outcomes):
    """A `CompileError` may be reworded, and a traceback stands for a pickle that did not load."""
    assert isinstance(outcomes, list), outcomes
    return [o | {"message": ""} if o.get("raises") == "CompileError" else o for o in outcomes]


@pytest.mark.parametrize("pickler", ["pickle", "cloudpickle"])
def test_pickled_kernels_do_what_they_did(pickler, pickled, current):
    folder, expected = pickled
    refused = [name for name, calls in expected.items() if "raises" in calls[0]]
    assert refused == ["illegal"]
    found = current.ask("load_kernels.py", *sorted(folder.glob(f"*.{pickler}")))
    for name, outcomes in expected.items():
        assert comparable(found[name]) == comparable(outcomes), name


def test_a_saved_tuning_result_is_used(release, current):
    def tune(tree):
        cache = current.folder / "cache"
        done = tree.run(sys.executable, PROGRAMS / "tune.py", PYDSL_CACHE_DIR=str(cache))
        return json.loads(done.stdout), "autotune" in done.stderr

    winner, has_searched = tune(release)
    assert has_searched
    assert tune(current) == (winner, False)

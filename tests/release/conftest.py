"""The trees under test. A test that takes `release` runs once for each released commit."""

import functools

import pytest
from releases import RELEASES, ROOT, STORED, Tree, extract, is_in_history, record


def pytest_addoption(parser):
    parser.addoption(
        "--skip-absent-releases",
        action="store_true",
        help="skip, instead of failing, what needs a commit that this clone lacks",
    )


@pytest.fixture(scope="session")
def extracted(request, tmp_path_factory):
    @functools.cache
    def tree_of(commit):
        if not is_in_history(commit):
            stop = pytest.skip if request.config.getoption("skip_absent_releases") else pytest.fail
            stop(f"the release {commit} is not in this clone: run `git fetch --unshallow`")
        return extract(commit, tmp_path_factory.mktemp(commit))

    return tree_of


@pytest.fixture(scope="session", params=RELEASES)
def release(request, extracted):
    return extracted(request.param)


@pytest.fixture(scope="session", params=["stored", *RELEASES])
def recorded(request, extracted):
    """A folder of what a release wrote. The stored one needs no history."""
    if request.param == "stored":
        return STORED
    tree = extracted(request.param)
    if not (folder := tree.folder / "recorded").exists():
        record(tree, folder)
    return folder


@pytest.fixture(scope="session")
def current_root(tmp_path_factory):
    Tree(ROOT, tmp_path_factory.mktemp("current")).check_imports()
    return ROOT


@pytest.fixture
def current(current_root, tmp_path):
    return Tree(current_root, tmp_path)

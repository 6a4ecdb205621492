"""Runs `.mlir` files as FileCheck tests, and keeps the tests away from the user's cache."""

import os
import sys
import tempfile
import zlib

import hypothesis
import pytest

from support import ROOT
from support.run_lines import run_filecheck_file

# Or else `tests/dialects` could pass for the package of an editable install.
sys.path.append(str(ROOT))

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--one-in", type=int, default=1, metavar="N", help="run a fixed sample")


def pytest_collection_modifyitems(config, items):
    # By name, so that a new test does not change which of the others run.
    count = config.getoption("--one-in")
    items[:] = [item for item in items if zlib.crc32(item.name.encode()) % count == 0]


def pytest_configure(config):
    cache = tempfile.TemporaryDirectory(prefix="pydsl-tests-")
    config.add_cleanup(cache.cleanup)
    os.environ["PYDSL_CACHE_DIR"] = cache.name


def pytest_collect_file(parent, file_path):
    if file_path.suffix == ".mlir" and "// RUN:" in file_path.read_text(encoding="utf-8"):
        return MlirFile.from_parent(parent, path=file_path)
    return None


class MlirFile(pytest.File):
    def collect(self):
        yield pytest.Function.from_parent(
            self, name=self.path.stem, callobj=lambda: run_filecheck_file(self.path)
        )

PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# Tests and benchmarks start many processes, which would each compile every module again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-platforms release-check consumer-check lint bench clean

demo: $(VENV)/.has-core
	$(BIN)/python examples/demo.py

test: $(VENV)/.has-test
	$(BIN)/python -m pytest -q -n auto --dist worksteal

# Other Pythons, AArch64 and Windows. It needs Debian and micromamba: see docs/testing.md.
test-platforms: $(VENV)/.has-test
	$(BIN)/python tools/test_platforms.py $(PLATFORMS)

# What earlier releases offered still works. It takes them from the git history.
release-check: $(VENV)/.has-test
	$(BIN)/python -m pytest -q tests/release $(RELEASE_FLAGS)

# IREE and ptxas take what `pydsl.emit` gives. No GPU is needed.
consumer-check: $(VENV)/.has-consumers
	$(BIN)/python -m pytest -q tests/consumers

lint: $(VENV)/.has-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.has-bench
	$(BIN)/python benchmarks/run.py

clean:
	rm -rf $(VENV) build dist *.egg-info

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# One stamp for each group of dependencies, so that the demo installs no more than it needs.
$(VENV)/.has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.$(if $(filter core,$*),,[$*])'
	touch $@

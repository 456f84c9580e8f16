PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: test test-browser test-slow test-deep test-lowest report speed

$(READY): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip install --quiet --python .venv --compile-bytecode --editable ".[dev]"
	touch $@

test: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -n 2 --dist worksteal

test-browser: $(READY)
	$(BIN)/pytest -m browser

test-slow: $(READY)
	$(BIN)/pytest -m slow

test-deep: $(READY)
	HYPOTHESIS_PROFILE=deep $(BIN)/pytest -n 2 tests/test_exact.py tests/test_properties.py

test-lowest: $(READY)
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv-lowest
	$(BIN)/uv pip install --quiet --python .venv-lowest --resolution lowest-direct --compile-bytecode \
		--requirements pyproject.toml --extra sklearn --extra dask --extra test --editable .
	.venv-lowest/bin/pytest -n 2 --dist worksteal

report: $(READY)
	$(BIN)/asv run
	$(BIN)/comparelsq report --out reports

speed: $(READY)
	$(BIN)/python -m benchmarks.speed $(ARGS)

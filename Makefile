PYTHON ?= python$(shell cat .python-version)
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test test-real test-catalogues lint docs

demo: $(VENV)/product
	$(BIN)/eventrec run

test: $(VENV)/installed
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist worksteal

# Downloads SigLIP 2's weights.
test-real: $(VENV)/installed
	$(BIN)/pytest tests/real

# Runs darktable and digiKam. tests/catalogues/conftest.py lists the packages to install.
test-catalogues: $(VENV)/installed
	$(BIN)/pytest tests/catalogues

lint: $(VENV)/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

docs: $(VENV)/installed
	$(BIN)/python .ci/commands.py docs/commands.md

$(VENV)/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --editable '.[dev]'
	touch $@ $(VENV)/product

$(VENV)/product: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --editable .
	touch $@

$(BIN)/python:
	@command -v $(PYTHON) >/dev/null || { echo "eventrec needs $(PYTHON); install it, or give its path with make PYTHON=PATH" >&2; exit 1; }
	$(PYTHON) -m venv $(VENV)

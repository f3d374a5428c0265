PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
OLDEST := .venv-oldest
PYTEST := pytest -q -n 2 --dist loadfile --benchmark-disable
# `make gpu-check RUN_PYTHON=python3` uses an environment that is already there.
RUN_PYTHON ?= $(BIN)/python

.PHONY: run test lint benchmarks gpu-check test-oldest install-check

run: $(VENV)/installed
	$(BIN)/bench run quickstart

test: $(VENV)/installed-dev
	$(BIN)/$(PYTEST) $(ARGS)

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmarks: $(VENV)/installed-dev
	OMP_NUM_THREADS=$$(getconf _NPROCESSORS_ONLN) $(BIN)/pytest tests/benchmarks

gpu-check: $(if $(filter $(BIN)/python,$(RUN_PYTHON)),$(VENV)/installed-dev)
	HF_HUB_OFFLINE=1 $(RUN_PYTHON) -m tests.benchmarks.gpu_check $(ARGS)

test-oldest: $(OLDEST)/installed
	$(OLDEST)/bin/$(PYTEST) $(ARGS)

install-check: $(VENV)/installed-dev
	$(BIN)/pytest -v tests/release/new_environments.py $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet -c constraints.txt -e .
	touch $@

$(VENV)/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet -c constraints.txt -e '.[demo,ray,dev]'
	touch $@ $(VENV)/installed

# Every lower bound in pyproject.toml becomes an exact pin, so one that cannot be installed fails.
$(OLDEST)/installed: pyproject.toml
	$(PYTHON) -m venv --clear $(OLDEST)
	grep -oE '[][[:alnum:]_-]+>=[0-9.]+' pyproject.toml | sed -E 's/(\[.*])?>=/==/' > $(OLDEST)/pins.txt
	$(OLDEST)/bin/python -m pip install --quiet uv
	$(OLDEST)/bin/uv pip install --quiet --compile-bytecode --python $(OLDEST) \
		-c $(OLDEST)/pins.txt --build-constraints $(OLDEST)/pins.txt -e '.[demo,ray,dev]'
	touch $@

PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
# `make gpu-check RUN_PYTHON=python3` uses an environment that is already there.
RUN_PYTHON ?= $(BIN)/python

.PHONY: run test lint benchmarks gpu-check

run: $(VENV)/installed
	$(BIN)/bench run quickstart

test: $(VENV)/installed-dev
	$(BIN)/pytest -q -n 2 --dist loadfile --benchmark-disable

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmarks: $(VENV)/installed-dev
	OMP_NUM_THREADS=$$(getconf _NPROCESSORS_ONLN) $(BIN)/pytest tests/benchmarks

gpu-check: $(if $(filter $(BIN)/python,$(RUN_PYTHON)),$(VENV)/installed-dev)
	HF_HUB_OFFLINE=1 $(RUN_PYTHON) -m tests.benchmarks.gpu_check $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet -c constraints.txt -e .
	touch $@

$(VENV)/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet -c constraints.txt -e '.[dev]'
	touch $@ $(VENV)/installed

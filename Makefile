PYTHON ?= python3
BIN := .venv/bin
COMMA := ,
CUDA := $(if $(shell nvidia-smi -L 2>/dev/null | grep '^GPU'),cuda)
INSTALL = $(BIN)/pip install --quiet --constraint constraints.txt --editable
PINS := setup.cfg constraints.txt

.PHONY: demo install test lint benchmark constraints

demo: install
	$(BIN)/rgbt train --config=demo

install: .venv/installed

test: .venv/installed-dev
	$(BIN)/pytest --numprocesses=2 --dist=worksteal

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

benchmark: .venv/installed-dev
	$(BIN)/python -m benchmarks.run $(ARGS)

# Needs uv.
constraints:
	uv pip compile setup.cfg --universal --python-version 3.11 --extra dev --extra cuda \
		--no-header --no-annotate --quiet --output-file constraints.txt

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: $(PINS) | $(BIN)/pip
	$(INSTALL) '.$(if $(CUDA),[cuda])'
	touch $@

.venv/installed-dev: $(PINS) | $(BIN)/pip
	$(INSTALL) '.[dev$(if $(CUDA),$(COMMA)cuda)]'
	touch $@ .venv/installed

PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-slicer check package benchmark

demo: .venv/ready
	$(BIN)/dentalscan segment Resources/sample --out out --picture
	$(BIN)/dentalscan abutment Resources/sample/sample-lower.ply --out out/abutment --system OSSTEM --series R \
		--antagonist Resources/sample/sample-upper.ply

test: .venv/ready
	$(BIN)/python -m pytest

test-slicer: .venv/ready
	@$(BIN)/python -m Testing.desktop "$(SLICER)"

check: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

package: .venv/ready
	$(BIN)/python Utilities/package.py

benchmark: .venv/ready
	$(BIN)/python -m Testing.benchmarks

.venv/ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

# Every target installs what it needs into .venv first.
PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
export CREMAD

.PHONY: install demo test lint bench clean

install: $(VENV)/installed

$(VENV)/installed: setup.cfg pyproject.toml
	$(PYTHON) -m venv $(VENV)
	"$(BIN)/python" -m pip install --quiet --editable '.[dev]'
	touch $@

$(VENV)/bench-installed: $(VENV)/installed
	"$(BIN)/python" -m pip install --quiet --editable '.[bench]'
	touch $@

demo: install
	PATH="$(BIN):$$PATH" recipes/demo/run.sh

test: install
	"$(BIN)/python" -m pytest

lint: install
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy" emotk
	"$(BIN)/lint-imports" --no-cache

# make bench CREMAD=dir. The two variables would hold OpenBLAS to an older processor's kernels.
bench: $(VENV)/bench-installed
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE "$(BIN)/python" -m tests.benchmarks $${CREMAD:+--cremad "$$CREMAD"} $(SUITES)

clean:
	rm -rf $(VENV) build *.egg-info .*_cache .hypothesis

# Every target installs what it needs into .venv first.
PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
CUDA ?= 13
export CREMAD

.PHONY: install demo test test-gpu lint bench bench-gpu clean

install: $(VENV)/installed

$(VENV)/installed: setup.cfg pyproject.toml
	$(PYTHON) -m venv $(VENV)
	"$(BIN)/python" -m pip install --quiet --editable '.[dev]'
	touch $@

$(VENV)/bench-installed: $(VENV)/installed
	"$(BIN)/python" -m pip install --quiet --editable '.[bench]'
	touch $@

$(VENV)/cuda-installed: $(VENV)/installed
	"$(BIN)/python" -m pip install --quiet --editable '.[cuda$(CUDA)]'
	touch $@

demo: install
	PATH="$(BIN):$$PATH" recipes/demo/run.sh

test: install
	"$(BIN)/python" -m pytest

test-gpu: $(VENV)/cuda-installed
	"$(BIN)/python" -m pytest --gpu tests/test_cuda.py

lint: install
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy" emotk
	"$(BIN)/lint-imports" --no-cache

# make bench CREMAD=dir. The two variables would hold OpenBLAS to an older processor's kernels.
bench: $(VENV)/bench-installed
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE "$(BIN)/python" -m tests.benchmarks $${CREMAD:+--cremad "$$CREMAD"} $(SUITES)

bench-gpu: $(VENV)/cuda-installed $(VENV)/bench-installed
	"$(BIN)/python" -m tests.benchmarks.gpu

clean:
	rm -rf $(VENV) build *.egg-info .*_cache .hypothesis

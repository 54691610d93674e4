# Every target installs what it needs into .venv first.
PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
CUDA ?= 13
export CREMAD

.PHONY: install demo test test-minimums test-gpu lint bench bench-gpu clean

install: $(VENV)/installed

$(VENV)/installed: setup.cfg pyproject.toml
	$(PYTHON) -m venv $(VENV)
	"$(BIN)/python" -m pip install --quiet --editable .
	touch $@

$(VENV)/with-%: $(VENV)/installed
	"$(BIN)/python" -m pip install --quiet --editable '.[$*]'
	touch $@

demo: install
	PATH="$(BIN):$$PATH" recipes/demo/run.sh

test: $(VENV)/with-dev
	"$(BIN)/python" -m pytest

test-minimums:
	PYTHON="$(PYTHON)" .ci/minimums $(TESTS)

test-gpu: $(VENV)/with-dev $(VENV)/with-cuda$(CUDA)
	"$(BIN)/python" -m pytest --gpu tests/test_cuda.py

lint: $(VENV)/with-dev
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy" emotk
	"$(BIN)/lint-imports" --no-cache

# make bench CREMAD=dir. The two variables would hold OpenBLAS to an older processor's kernels.
bench: $(VENV)/with-bench
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE "$(BIN)/python" -m tests.benchmarks $${CREMAD:+--cremad "$$CREMAD"} $(SUITES)

bench-gpu: $(VENV)/with-cuda$(CUDA) $(VENV)/with-bench
	"$(BIN)/python" -m tests.benchmarks.gpu

clean:
	rm -rf $(VENV) build *.egg-info .*_cache .hypothesis

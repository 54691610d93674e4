# Every target installs what it needs into .venv first.
PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
# CUDA 13 needs Turing (compute capability 7.5) or later, and a driver from 580. Older cards' drivers report it too.
CUDA ?= $(shell nvidia-smi --query-gpu=compute_cap,driver_version --format=csv,noheader 2>/dev/null \
	| awk -F, '$$1 < 7.5 || $$2 + 0 < 580 { old = 1 } END { print old ? 12 : 13 }')
GPU_VENV := $(VENV)-cuda$(CUDA)
MODEL = ready
# As typed, so that a $ in a file's name stays one.
override AUDIO := $(value AUDIO)
export CREMAD AUDIO MODEL

.PHONY: install demo test test-minimums test-gpu lint bench bench-gpu clean

install: $(VENV)/installed

$(VENV)/installed: setup.cfg pyproject.toml
	$(PYTHON) -m venv $(VENV)
	"$(BIN)/python" -m pip install --quiet --editable .
	touch $@

$(VENV)/with-%: $(VENV)/installed
	"$(BIN)/python" -m pip install --quiet --editable '.[$*]'
	touch $@

# make demo AUDIO=call.wav labels that recording. Without AUDIO, it trains and tests on synthetic audio.
demo: install
	@if [ -n "$$AUDIO" ]; then PATH="$(BIN):$$PATH" recipes/demo/answer.sh "$$AUDIO" "$$MODEL"; \
	else PATH="$(BIN):$$PATH" recipes/demo/run.sh; fi

test: $(VENV)/with-dev
	"$(BIN)/python" -m pytest --numprocesses 2 --dist loadfile

test-minimums:
	PYTHON="$(PYTHON)" .ci/minimums $(TESTS)

# One pip command in an environment of its own, so that PyTorch and CuPy come with the same CUDA libraries.
$(GPU_VENV)/installed: setup.cfg pyproject.toml
	$(PYTHON) -m venv --clear $(GPU_VENV)
	"$(GPU_VENV)/bin/python" -m pip install --quiet --editable '.[dev,bench,cuda$(CUDA)]'
	touch $@

test-gpu: $(GPU_VENV)/installed
	"$(GPU_VENV)/bin/python" -m pytest --gpu tests/test_cuda.py

lint: $(VENV)/with-dev
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy" emotk
	"$(BIN)/lint-imports" --no-cache

# make bench CREMAD=dir. The two variables would hold OpenBLAS to an older processor's kernels.
bench: $(VENV)/with-bench
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE "$(BIN)/python" -m tests.benchmarks $${CREMAD:+--cremad "$$CREMAD"} $(SUITES)

bench-gpu: $(GPU_VENV)/installed
	"$(GPU_VENV)/bin/python" -m tests.benchmarks.gpu

clean:
	rm -rf $(VENV) $(VENV)-cuda* build *.egg-info .*_cache .hypothesis

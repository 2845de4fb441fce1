PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
TORCH := $(shell grep '^torch==' constraints.txt)

.PHONY: chat serve test lint format bench lock

chat: .venv/.installed
	@$(BIN)/chinwag chat

serve: .venv/.installed
	@$(BIN)/chinwag serve

test: .venv/.installed-dev
	$(BIN)/pytest $(ARGS)

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/.installed-dev
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

bench: .venv/.installed-dev
	$(BIN)/python -m benchmarks $(ARGS)

# Pins whatever is installed now. The build of torch is left for each machine to choose.
lock:
	{ head -n 1 constraints.txt; $(BIN)/python -m pip freeze --exclude-editable \
		| grep -v -E '^(nvidia-|cuda-|triton)' | sed 's/+.*//'; } > constraints.new
	mv constraints.new constraints.txt

# On Linux, PyPI's torch brings gigabytes of CUDA, so without an NVIDIA GPU take the CPU build:
# from pip's usual sources if they have it, and otherwise from PyTorch.
.venv/.installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit(sys.argv[1])' \
		"Chinwag needs Python 3.11 or newer. Name one with: make PYTHON=python3.12"
	@echo "Installing into .venv; the first time takes a few minutes." >&2
	@test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	@if [ "$$(uname)" = Linux ] && ! nvidia-smi -L 2>/dev/null | grep -q '^GPU'; then \
		$(PIP) --no-deps '$(TORCH)+cpu' 2>/dev/null || \
		$(PIP) --no-deps '$(TORCH)+cpu' --index-url https://download.pytorch.org/whl/cpu; \
	fi
	@$(PIP) --constraint constraints.txt --editable .
	@touch $@

.venv/.installed-dev: .venv/.installed
	@$(PIP) --constraint constraints.txt --editable '.[dev]'
	@touch $@

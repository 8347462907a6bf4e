PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test lint lock

install: .venv/installed

# The lock leaves out torch's CUDA libraries, which differ by machine; pip adds those that its torch needs.
.venv/installed: requirements.lock pyproject.toml
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "phyloglot needs Python 3.11 or later")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --requirement requirements.lock
	$(BIN)/python -m pip install --quiet --no-deps --no-build-isolation --editable .
	touch $@

demo: install
	@$(BIN)/phyloglot demo -o out/demo

test: install
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Needs uv. Versions already in the lock are kept.
lock:
	echo 'torch==2.13.0' | uv pip compile pyproject.toml --extra dev --constraint - --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file requirements.lock
	grep -vE '^(nvidia-|cuda-|triton)' requirements.lock > requirements.tmp && mv requirements.tmp requirements.lock

BIN := .venv/bin
FETCHED_UV := .uv/bin/uv
UV := $(if $(shell command -v uv),uv,$(FETCHED_UV))
GET_UV := $(filter $(FETCHED_UV),$(UV))

.PHONY: install install-dev demo test lint lock

# uv finds or downloads the Python named in .python-version.
install: $(GET_UV)
	$(UV) sync --frozen --no-dev --inexact

install-dev: $(GET_UV)
	$(UV) sync --frozen --inexact

demo: install
	@$(BIN)/phyloglot demo -o out/demo

test: install-dev
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: install-dev
	$(UV) lock --check
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lock: $(GET_UV)
	$(UV) lock --upgrade

# pip runs outside this folder, where pyenv would obey .python-version and might find no Python.
$(FETCHED_UV):
	(cd / && python3 -m pip install --quiet --target "$(CURDIR)/.uv" uv) \
		|| curl --fail --silent --show-error --location https://astral.sh/uv/install.sh | UV_UNMANAGED_INSTALL=.uv/bin sh
	@test -x $@ || { echo "Could not get uv. Install it from https://docs.astral.sh/uv and try again." >&2; exit 1; }

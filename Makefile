PYTHON = python3
UV_VERSION = 0.14.0
HOST = 127.0.0.1
PORT ?= 8000
EXTRAS =

UV = .tools/bin/uv
BIN = .venv/bin
SYNC = $(UV) sync --locked --inexact --compile-bytecode --python $(PYTHON) --no-python-downloads
CLIENTS = tests/api/clients
PYTEST = pytest --numprocesses 2 --dist worksteal

.PHONY: run install test test-services lint bench browser

run: .venv/has-app
	@exec $(BIN)/python manage.py serve --host $(HOST) --port $(PORT)

install: .tools/has-uv-$(UV_VERSION)
	$(SYNC) --no-dev $(addprefix --extra ,$(EXTRAS))

test: browser
	$(BIN)/$(PYTEST) $(ARGS)

# The whole suite on PostgreSQL, with the tests that need Redis, nginx, S3, Firefox or real clients.
test-services: browser .venv/has-services $(CLIENTS)/node_modules/installed
	$(BIN)/python -m tests.support.services $(BIN)/$(PYTEST) --reuse-db -m "not live" $(ARGS)

lint: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m django makemigrations --check --dry-run --settings tests.settings

bench: browser
	$(BIN)/python -m bench $(ARGS)

browser: .venv/has-dev
	@$(BIN)/python -m tests.support.browser

# Each of these marks an installation as done, so that later runs need no network.

.tools/has-uv-$(UV_VERSION):
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Threadmend needs Python 3.11 or later. Name one: make PYTHON=python3.11")'
	$(PYTHON) -m venv .tools
	.tools/bin/python -m pip install --quiet --disable-pip-version-check uv==$(UV_VERSION)
	@touch $@

.venv/has-app: pyproject.toml uv.lock .tools/has-uv-$(UV_VERSION)
	$(SYNC) --no-dev
	@touch $@

.venv/has-dev: pyproject.toml uv.lock .tools/has-uv-$(UV_VERSION)
	$(SYNC)
	@touch $@ .venv/has-app

.venv/has-services: .venv/has-dev
	$(SYNC) --group services
	@touch $@

# Each is one program in a package for this platform, so nothing has to run to install it.
$(CLIENTS)/node_modules/installed: $(CLIENTS)/package.json
	npm install --prefix $(CLIENTS) --no-package-lock --ignore-scripts --no-audit --no-fund --loglevel error
	@touch $@

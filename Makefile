# Each target sets up what it needs in .venv, from Python 3.11 or later.

# The first Python that has a wheel of every dependency. On 3.14 one is built, with a C++ compiler.
HAS_WHEELS = import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 14))
PYTHON = $(or $(shell for name in python3 python3.13 python3.12 python3.11; do \
	$$name -c '$(HAS_WHEELS)' 2> /dev/null && echo $$name && break; done),python3)
VENV = .venv
# What is installed as the package. CI names the built wheel here.
PACKAGE = --editable .
# Passed on, as in `make run ARGS="--port 9000"` or `make test ARGS="-k predict"`.
ARGS =

BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint requirements.lock
COMPILE := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate

.PHONY: run test lint bench openapi lock
.NOTPARALLEL:

run: $(VENV)/has-package
	$(BIN)/separatrix serve $(ARGS)

test: $(VENV)/has-extras $(VENV)/has-test
	$(BIN)/python -m pytest $(ARGS)

lint: $(VENV)/has-extras $(VENV)/has-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/has-package $(VENV)/has-bench
	$(BIN)/python -m benchmarks $(ARGS)

openapi: $(VENV)/has-package
	$(BIN)/separatrix openapi > openapi/openapi.json

# Keeps the pins that still fit pyproject.toml. `make lock ARGS=--upgrade` moves them all.
lock: $(VENV)/has-pip
	@$(INSTALL) uv
	$(COMPILE) pyproject.toml --all-extras --group test --group lint --group bench --group tools \
		--output-file requirements.lock $(ARGS)
	echo kserve | $(COMPILE) - --output-file tests/inference/kserve.lock $(ARGS)

$(VENV)/has-pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed. Name one: make PYTHON=python3.13")'
	$(PYTHON) -m venv $(VENV)
	@$(INSTALL) --upgrade pip
	@touch $@

$(VENV)/has-package: $(VENV)/has-pip pyproject.toml requirements.lock
	@echo "Installing Separatrix into $(VENV). This takes a minute or two, once."
	@$(INSTALL) $(PACKAGE)
	@touch $@

$(VENV)/has-extras: $(VENV)/has-package
	@$(INSTALL) $(PACKAGE)'[postgres,dask]'
	@touch $@

# A dependency group of pyproject.toml.
$(VENV)/has-%: $(VENV)/has-pip pyproject.toml requirements.lock
	@echo "Installing the $* tools."
	@$(INSTALL) --group $*
	@touch $@

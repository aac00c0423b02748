PYTHON ?= python3
BIN := .venv/bin
OPTIONS = $(if $(INVENTORY),-i "$(INVENTORY)") $(if $(RESULTS),--results "$(RESULTS)")

.PHONY: reproduce smoke figures test lint constraints system

reproduce: system .venv/installed
	$(BIN)/iommulab run $(OPTIONS) $(if $(SCALE),--scale "$(SCALE)") $(ARGS)

smoke: system .venv/installed
	$(BIN)/iommulab run mainline/modes $(OPTIONS) --scale smoke $(ARGS)

figures: .venv/installed
	$(BIN)/iommulab report $(if $(RESULTS),--results "$(RESULTS)") $(ARGS)

# One worker has the guests, and the other does the rest while their image is built.
test: system .venv/installed-dev
	$(BIN)/pytest --numprocesses 2 --dist loadgroup $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	PATH="$(CURDIR)/$(BIN):$$PATH" ansible-lint --offline

# Pins the newest versions that pyproject.toml allows.
constraints: .venv/installed
	$(PYTHON) -m venv --clear .venv/resolve
	.venv/resolve/bin/pip install --quiet --editable '.[dev]'
	.venv/resolve/bin/pip freeze --exclude-editable >constraints.txt
	rm -r .venv/resolve

system:
	@scripts/install-system-packages

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed; set PYTHON")'
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || scripts/install-system-packages
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable '.[dev]'
	touch $@ .venv/installed

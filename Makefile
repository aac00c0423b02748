PYTHON ?= python3
BIN := .venv/bin
OPTIONS = $(if $(INVENTORY),-i "$(INVENTORY)") $(if $(RESULTS),--results "$(RESULTS)")

.PHONY: reproduce smoke figures notebook bench test test-kernels test-kernels-debug test-lab test-virt lint constraints system kernel-tools loopback-tools

reproduce: kernel-tools .venv/installed
	$(BIN)/iommulab run $(OPTIONS) $(if $(SCALE),--scale "$(SCALE)") $(ARGS)

smoke: system .venv/installed
	$(BIN)/iommulab run mainline/modes $(OPTIONS) --scale smoke $(ARGS)

figures: .venv/installed
	$(BIN)/iommulab report $(if $(RESULTS),--results "$(RESULTS)") $(ARGS)

notebook: .venv/installed-notebook
	$(if $(RESULTS),IOMMULAB_RESULTS="$$(realpath "$(RESULTS)")") $(BIN)/jupyter lab --notebook-dir notebooks $(ARGS)

# Stock NPF, the baseline, needs expect's unbuffer on its hosts.
bench: kernel-tools loopback-tools .venv/installed
	@scripts/install-system-packages expect
	$(BIN)/python bench/main.py $(ARGS)

# One worker has the guests, and the other does the rest while their image is built.
test: loopback-tools .venv/installed-dev
	@scripts/install-system-packages grub-common iptables nftables
	$(BIN)/pytest --numprocesses 2 --dist loadgroup --ignore tests/kernels --ignore tests/lab --ignore tests/virt $(ARGS)

test-kernels: kernel-tools loopback-tools .venv/installed-dev
	@scripts/install-system-packages git
	$(BIN)/pytest tests/kernels -m kernels $(ARGS)

test-kernels-debug: kernel-tools .venv/installed-dev
	$(BIN)/pytest tests/kernels -m debug_kernel $(ARGS)

test-lab: kernel-tools .venv/installed-dev
	@scripts/install-system-packages fdisk git
	$(BIN)/pytest tests/lab $(ARGS)

test-virt: kernel-tools .venv/installed-dev
	$(BIN)/pytest tests/virt $(ARGS)

lint: .venv/installed-dev
	@scripts/install-system-packages shellcheck
	find src -name '*.sh' -exec shellcheck .ci/run scripts/* {} +
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	PATH="$(CURDIR)/$(BIN):$$PATH" ansible-lint --offline

# Pins the newest versions that pyproject.toml allows.
constraints: .venv/installed
	$(PYTHON) -m venv --clear .venv/resolve
	.venv/resolve/bin/pip install --quiet --editable '.[dev,notebook]'
	.venv/resolve/bin/pip freeze --exclude-editable >constraints.txt
	rm -r .venv/resolve

system:
	@scripts/install-system-packages

kernel-tools:
	@scripts/install-system-packages $$(sed -n 's/^kernel_build.*packages: //p' roles/kernel_build/defaults/main.yml | tr -d '[],')

loopback-tools:
	@scripts/install-system-packages ethtool openssh-server procps

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed; set PYTHON")'
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || scripts/install-system-packages
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@ .venv/installed

.venv/installed-notebook: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[notebook]'
	touch $@ .venv/installed

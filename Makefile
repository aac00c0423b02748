PYTHON ?= python3
BIN := .venv/bin
OPTIONS = $(if $(INVENTORY),-i "$(INVENTORY)") $(if $(RESULTS),--results "$(RESULTS)")
PYTEST = $(BIN)/pytest --numprocesses 2 --dist loadgroup --ignore tests/kernels --ignore tests/lab --ignore tests/hypervisors --ignore tests/simulation --ignore tests/arm --ignore tests/reference

.PHONY: reproduce smoke figures notebook bench check test test-kernels test-kernels-debug test-lab test-boot test-virt test-emulator test-arm test-reference arm-tools lint constraints system kernel-tools loopback-tools test-tools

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
	PYTHONPATH=tests $(BIN)/python bench/main.py $(ARGS)

check: test-tools
	$(PYTEST) --ignore tests/guests -m "not slow" $(ARGS)

# One worker has the guests, and the other does the rest while their image is built.
test: test-tools
	$(PYTEST) $(ARGS)

test-kernels: kernel-tools loopback-tools .venv/installed-dev
	@scripts/install-system-packages cpio git kmod
	$(BIN)/pytest tests/kernels -m kernels $(ARGS)

test-kernels-debug: kernel-tools .venv/installed-dev
	$(BIN)/pytest tests/kernels -m debug_kernel $(ARGS)

test-lab: kernel-tools .venv/installed-dev
	@scripts/install-system-packages fdisk git
	$(BIN)/pytest tests/lab $(ARGS)

test-boot: system .venv/installed-dev
	@scripts/install-system-packages fdisk git
	$(BIN)/pytest tests/lab/test_one_boot.py $(ARGS)

test-virt: kernel-tools .venv/installed-dev
	$(BIN)/pytest tests/hypervisors $(ARGS)

test-emulator: system .venv/installed-dev
	$(BIN)/pytest tests/simulation $(ARGS)

test-arm: arm-tools .venv/installed-dev
	$(BIN)/pytest tests/arm $(ARGS)

test-reference: .venv/installed-dev
	$(BIN)/pytest tests/reference $(ARGS)

lint: .venv/installed-dev
	@scripts/install-system-packages shellcheck
	find src -name '*.sh' -exec shellcheck .ci/run scripts/* {} +
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	@# Ansible gives a role's module_utils a place in its own package.
	@mkdir -p .venv/roles/ansible && ln -sfn ../../../roles/host_modules/module_utils .venv/roles/ansible/
	MYPYPATH=.venv/roles $(BIN)/mypy --cache-dir .mypy_cache/roles roles/*/files/*.py roles/*/library/*.py
	$(BIN)/lint-imports --no-cache --no-logo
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

# The Arm guests' image is built under qemu-user, which binfmt starts.
arm-tools: kernel-tools
	@scripts/install-system-packages arch-test binfmt-support gcc-aarch64-linux-gnu qemu-user-static
	@# Without systemd, nothing has told the kernel of qemu-user yet.
	@arch-test arm64 >/dev/null || $$([ "$$(id -u)" = 0 ] || echo sudo) /usr/sbin/update-binfmts --enable

loopback-tools:
	@scripts/install-system-packages ethtool openssh-server procps

test-tools: loopback-tools .venv/installed-dev
	@scripts/install-system-packages chromium expect fio grub-common iperf iproute2 iptables nftables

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

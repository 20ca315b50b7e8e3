# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Every user-facing target. docs/testing.md describes them.

KDIR ?= /lib/modules/$(shell uname -r)/build
KERNEL ?= stock
SECONDS ?= 600
BASE ?= main
PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib

MAKEFLAGS += --no-print-directory
jobs = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))
all_kernels := stock 6.12 rt debug arm64
# The groups in scripts/deps that it takes to boot the kernels named.
guest_groups = build vm $(filter debug arm64,$(1))
run_tests = tests/runner/run --only '$(T)' $(if $(TIMEOUT),--timeout '$(TIMEOUT)')

all: user modules

user: plain-path
	$(MAKE) -C user

# Packaged headers lack the vmlinux that BTF needs.
modules: plain-path
	@test -e $(KDIR)/Makefile || { echo "make: no kernel headers in $(KDIR); install" \
		"linux-headers-$$(uname -r), set KDIR=, or try evring in a guest with 'make demo'"; \
		exit 1; } >&2
	$(MAKE) -C $(KDIR) M=$(CURDIR) \
		$(if $(wildcard $(KDIR)/vmlinux),,CONFIG_DEBUG_INFO_BTF_MODULES=) modules

plain-path:
	@EVRING_CACHE=/ bash -c '. scripts/common.sh && require_plain_paths' make

install: install-user install-kmod
uninstall: uninstall-user uninstall-kmod
install-user: user
install-kmod: modules

# They reach the script in its environment, which needs no quoting.
installers := $(foreach part,user kmod dkms,install-$(part) uninstall-$(part))
$(installers): export PREFIX := $(PREFIX)
$(installers): export LIBDIR := $(LIBDIR)
$(installers): export KDIR := $(KDIR)
$(installers):
	@scripts/install $@

deb: plain-path
	@scripts/deps build deb
	@scripts/package/build-deb

deps:
	@scripts/deps $(or $(GROUPS),build vm demo test)

demo: plain-path
	@scripts/deps $(call guest_groups,$(KERNEL)) demo
	@$(MAKE) -s $(jobs) -C user
	@scripts/demo $(KERNEL)

test: plain-path
	@scripts/deps $(call guest_groups,$(KERNEL)) test
	@$(run_tests) --kernels '$(KERNEL)' guest host

test-host: plain-path
	@scripts/deps $(call guest_groups,$(KERNEL)) test
	@$(run_tests) --kernels '$(KERNEL)' host

test-model: plain-path
	@scripts/deps build test model
	@$(run_tests) model

test-fleet: plain-path
	@scripts/deps build test
	@$(run_tests) fleet

test-all: plain-path
	@scripts/deps $(call guest_groups,$(all_kernels)) test model
	@$(run_tests) --kernels '$(all_kernels)' guest host model

test-libraries: plain-path
	@scripts/deps build headers
	@tests/libraries

test-packages: plain-path
	@test "$$(id -u)" -eq 0 || { echo "make: debootstrap needs root; use sudo" >&2; exit 1; }
	@scripts/deps vm image
	@$(MAKE) deb
	@tests/packages/run

# Loads the modules into the running kernel: only for a test machine.
kselftest: plain-path
	@test "$$(id -u)" -eq 0 || { echo "make: loading modules needs root; use sudo" >&2; exit 1; }
	@scripts/deps build test
	@$(MAKE) -s $(jobs) all EVRING_TESTS=1
	@$(run_tests) machine

fuzz: plain-path
	@scripts/deps build fuzz
	@$(MAKE) -s $(jobs) -C user O=$(CURDIR)/build/fuzz/user CC=clang library \
		VARIANT='-fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all'
	@$(MAKE) -s -C tests/fuzz OUTPUT=$(CURDIR)/build/fuzz SECONDS=$(SECONDS) \
		$(if $(SEEDS),SEEDS="$$(realpath -- '$(SEEDS)')")

bench: plain-path
	@scripts/deps $(call guest_groups,$(KERNEL)) bench
	@$(MAKE) -s $(jobs) -C user
	@KERNEL='$(KERNEL)' scripts/bench '$(T)'

lint: FILES ?= .
lint: list_files = git ls-files --cached --others --exclude-standard --error-unmatch -- $(FILES)
lint-changed: list_files = git diff --name-only --merge-base $(BASE); \
	git ls-files --others --exclude-standard
lint lint-changed: plain-path
	@scripts/deps build vm lint
	@$(MAKE) -s -C user flags
	@files=$$(set -e; $(list_files)) && \
		$(MAKE) -s -k $(jobs) -O -f scripts/lint.mk FILES="$$(echo $$files)"

clean:
	$(RM) -r build user/evring user/libevring.a Module.symvers modules.order .*.cmd .*.o
	find kmod tests examples \( -name '*.o' -o -name '*.ko' -o -name '*.mod' -o -name '*.mod.c' \
		-o -name '.*.cmd' -o -name '.*.o.d' -o -name modules.order -o -name Module.symvers \) \
		-delete

.PHONY: all user modules plain-path deps demo test test-host test-model test-all kselftest fuzz \
	bench lint lint-changed clean install uninstall $(installers) deb test-packages test-libraries \
	test-fleet

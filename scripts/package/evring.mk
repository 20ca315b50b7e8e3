# SPDX-License-Identifier: GPL-2.0-only OR MIT
# What a module with evring's call sites needs. Its Kbuild says:
#
#	include $(shell pkg-config --variable=kbuild evring)

evring_include := $(dir $(lastword $(MAKEFILE_LIST)))include
subdir-ccflags-y += -I$(evring_include)

# Where "make install-kmod" and DKMS leave it.
EVRING_SYMVERS ?= $(firstword $(wildcard \
	/lib/modules/$(KERNELRELEASE)/updates/evring/Module.symvers \
	/var/lib/dkms/evring/kernel-$(KERNELRELEASE)-*/module/Module.symvers))
KBUILD_EXTRA_SYMBOLS += $(EVRING_SYMVERS)

# Only a warning, since -DEVRING_DISABLE needs no symbols. "clean" has no configuration.
ifeq ($(CONFIG_MODULES)$(EVRING_SYMVERS),y)
$(warning evring.ko is not installed for Linux $(KERNELRELEASE); see 'dkms status', \
	or run 'make install-kmod' for that kernel)
endif

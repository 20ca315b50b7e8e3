# SPDX-License-Identifier: GPL-2.0-only OR MIT
# The ring's core in user space, optimized as in the kernel.
#   OUTPUT  where to build
#   KMOD    the folder with ring/ring.c and ring/ring.h

OUTPUT ?= ../../build/ring
KMOD ?= ../../kmod

# Fixed addresses let addr2line find the instruction that a failure names.
flags := -std=gnu11 -D_GNU_SOURCE -O2 -g -Wall -Werror -Wno-address-of-packed-member \
	-fno-strict-aliasing -fno-pie -no-pie -pthread -I. -I$(KMOD) -I../../include

all: $(addprefix $(OUTPUT)/,torture step bench)

$(OUTPUT)/torture $(OUTPUT)/step: $(OUTPUT)/rig.o
$(OUTPUT)/torture $(OUTPUT)/step $(OUTPUT)/bench: %: %.o $(OUTPUT)/ring.o
	$(CC) $(flags) -Wl,-z,now -o $@ $^

vpath ring.c $(KMOD)/ring
$(OUTPUT)/%.o: %.c $(wildcard *.h) $(KMOD)/ring/ring.h ../../include/evring/abi.h Makefile
	@mkdir -p $(@D)
	$(CC) $(flags) -c -o $@ $<

.PHONY: all
.DELETE_ON_ERROR:

# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Built by "make test" at the top of the tree, against a sanitized library.

TEST_CFLAGS := -I$(abspath ../../user/lib)
TEST_LDFLAGS := -Wl,--wrap=_exit

include ../runner/programs.mk

vpath leak_check.c ../runner
$(programs): $(OUTPUT)/leak_check.o

vpath rig.c ../ring
vpath ring.c ../../kmod/ring
ring_objects := $(addprefix $(OUTPUT)/,ring_test.o rig.o ring.o)
$(ring_objects): TEST_CFLAGS := -I$(abspath ../ring) -I$(abspath ../../kmod)
$(OUTPUT)/ring_test: $(ring_objects)

$(OUTPUT)/recover_test.o: TEST_CFLAGS += -I$(abspath ../ring) -I$(abspath ../../kmod)
$(OUTPUT)/recover_test: $(OUTPUT)/ring.o

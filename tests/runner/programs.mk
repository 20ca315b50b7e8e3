# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Rules for a folder of harness programs: each *_test.c, there or one folder down,
# is linked with the folder's other .c files and with libevring.
#   OUTPUT     where to build
#   LIBRARY    the folder in which user/Makefile built libevring.a
#   SELFTESTS  a kernel's tools/testing/selftests

include $(LIBRARY)/flags.mk

sources := $(wildcard *_test.c */*_test.c)
vpath %_test.c $(dir $(sources))
programs := $(patsubst %.c,$(OUTPUT)/%,$(notdir $(sources)))
support := $(patsubst %.c,$(OUTPUT)/%.o,$(filter-out %_test.c,$(wildcard *.c)))

all: $(programs)

$(programs): %: %.o $(support) $(LIBRARY)/libevring.a
	$(CC) $(EVRING_CFLAGS) $(TEST_LDFLAGS) -o $@ $(filter %.o,$^) $(filter %.a,$^) $(EVRING_LIBS)

$(OUTPUT)/%.o: %.c $(LIBRARY)/flags.mk
	@mkdir -p $(@D)
	$(CC) $(EVRING_CFLAGS) $(TEST_CFLAGS) -isystem $(SELFTESTS) -MMD -MP -c -o $@ $<

-include $(wildcard $(OUTPUT)/*.d)

.PHONY: all
.DELETE_ON_ERROR:

# SPDX-License-Identifier: GPL-2.0-only OR MIT
# libevring (all of lib/) and the CLI (all of cli/).
#   O=DIR        build there and leave this folder alone
#   WITHOUT=...  optional libraries to leave out; by default, those that are not installed
#   VARIANT=...  more flags for compiler and linker, such as sanitizers

PACKAGES := liburcu-memb liburcu-cds json-c uuid zlib libtraceevent libtracefs libzstd
PACKAGES += libdeflate liblzma libcrypto libbpf libelf libdw libsystemd

# Each of these serves only the files beside it. lib/api/left_out.c stands in for them.
OPTIONAL := libkdumpfile babeltrace2 libtracecmd sqlite3
needs.libkdumpfile := lib/recover/kdump.c
needs.babeltrace2 := $(patsubst %,lib/formats/babeltrace/%.c,blank events fields graph merge \
	source views worker)
needs.libtracecmd := $(patsubst %,lib/formats/trace_cmd/%.c,calls events header source worker)
needs.sqlite3 := lib/sql/%

PKG_CONFIG ?= pkg-config
WITHOUT ?= $(shell for each in $(OPTIONAL); do $(PKG_CONFIG) --exists $$each || echo $$each; done)
left_out := $(WITHOUT)
ifneq ($(filter-out $(OPTIONAL),$(left_out)),)
$(error WITHOUT takes any of $(OPTIONAL), but not $(filter-out $(OPTIONAL),$(left_out)))
endif
PACKAGES += $(filter-out $(left_out),$(OPTIONAL))

CFLAGS ?= -O2 -g
top := $(abspath ..)
out := $(abspath $(or $(O),../build/user))

ifneq ($(shell $(PKG_CONFIG) --exists $(PACKAGES) && echo found),found)
$(error pkg-config does not find all of $(PACKAGES); run 'make deps')
endif

EVRING_CFLAGS := -std=gnu11 -D_GNU_SOURCE -Wall -Wextra -fPIC -fvisibility=hidden -pthread \
	-I$(top)/include $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(PACKAGES))) \
	$(addprefix -DWITHOUT_,$(shell echo $(left_out) | tr a-z- A-Z_)) \
	$(CPPFLAGS) $(CFLAGS) $(VARIANT)
EVRING_LIBS := $(LDFLAGS) $(shell $(PKG_CONFIG) --libs $(PACKAGES)) -lbz2 -lm

unbuilt := $(foreach library,$(left_out),$(needs.$(library)))
objects = $(patsubst %.c,$(out)/%.o,$(filter-out $(unbuilt),$(sort $(shell find $(1) -name '*.c'))))
lib_objects := $(call objects,lib)
cli_objects := $(call objects,cli)
# Raise this in a release that changes a public structure or function.
soname := libevring.so.1

all: $(out)/evring $(if $(O),,evring libevring.a $(out)/$(soname))
library: $(out)/libevring.a
flags: $(out)/flags.mk
libs:
	@echo $(EVRING_LIBS) -pthread

evring libevring.a: %: $(out)/%
	cp -f $< $@

$(out)/evring: $(cli_objects) $(out)/libevring.a $(out)/objects
	$(CC) $(EVRING_CFLAGS) -o $@ $(filter %.o %.a,$^) $(EVRING_LIBS)
	$(if $(left_out),@echo "evring is built without $(left_out); see docs/installing.md" >&2)

$(out)/libevring.a: $(lib_objects) $(out)/objects
	$(RM) $@
	$(AR) rcs $@ $(lib_objects)

$(out)/$(soname): $(lib_objects) $(out)/objects
	$(CC) $(EVRING_CFLAGS) -shared -o $@ $(lib_objects) $(EVRING_LIBS) \
		-Wl,-soname,$(soname),-z,defs

$(lib_objects): private_headers := -I$(top)/user/lib
$(cli_objects): private_headers := -I$(top)/user/cli
$(out)/%.o: %.c $(out)/flags.mk
	@mkdir -p $(@D)
	$(CC) $(EVRING_CFLAGS) $(private_headers) -MMD -MP -c -o $@ $<

$(out)/lib/formats/page/page.o: $(wildcard $(addprefix lib/formats/page/*.,html css js))

# These change only when their text does, so new flags or a deleted source cause
# a rebuild. Programs that link with the library include flags.mk.
update = @mkdir -p $(@D); text=$$(printf '%s\n' $(1)); \
	[ "$$text" = "$$(cat $@ 2>/dev/null)" ] || printf '%s\n' "$$text" >$@
quote = '$(subst ','\'',$(1))'
$(out)/flags.mk: FORCE
	$(call update,$(foreach v,CC EVRING_CFLAGS EVRING_LIBS,$(call quote,$(v) := $($(v)))))
$(out)/objects: FORCE
	$(call update,$(lib_objects) $(cli_objects))

-include $(lib_objects:.o=.d) $(cli_objects:.o=.d)

.PHONY: all library flags libs FORCE
.DELETE_ON_ERROR:

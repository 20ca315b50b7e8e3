# SPDX-License-Identifier: GPL-2.0-only OR MIT
# The checks behind "make lint", on the files in FILES. A stamp under build/lint
# records each pass, so only what changed is checked again.

stamps := build/lint
kernel_tools := $(shell scripts/kernel kselftest)
include build/user/flags.mk

files := $(wildcard $(patsubst $(CURDIR)/%,%,$(abspath $(FILES))))
with_line = $(if $(2),$(shell grep -lIE '$(1)' $(2)))
run_by = $(shell awk 'FNR == 1 && /^\#!.*($(1))/ { print FILENAME } { nextfile }' $(files) /dev/null)

c_files := $(filter %.c %.h,$(files))
kernel_c := $(sort $(filter kmod/% tests/modules/% include/%,$(c_files)) \
	$(call with_line,^.include <(linux/module|evring/trace)\.h>,$(c_files)))
user_c := $(filter-out $(kernel_c),$(c_files))
shell_files := $(sort $(filter %.sh scripts/guest/%,$(files)) $(call run_by,[ \/](ba)?sh))
python_files := $(sort $(filter %.py,$(files)) $(call run_by,python))
typed_python := $(filter-out tests/host/% %.bench,$(python_files))

stamp = $(patsubst %,$(stamps)/%.$(1),$(2))
passed = @mkdir -p $(@D) && touch $@

all: layers $(if $(filter kmod/% tests/modules/% include/%,$(files)),modules) \
	$(call stamp,tidy,$(filter %.c,$(user_c))) $(call stamp,checkpatch,$(c_files)) \
	$(call stamp,shellcheck,$(shell_files)) $(call stamp,mypy,$(typed_python)) \
	$(call stamp,flake8,$(python_files)) $(if $(filter %.js,$(files)),$(stamps)/page)

layers:
	scripts/check-layers kmod user/lib user/cli

modules:
	scripts/build stock --into $(CURDIR)/$(stamps)/modules W=1 C=1 CF=-Wsparse-error \
		KCFLAGS=-Werror KDOC_WERROR=1

# Macros that declare things or list fields cannot follow the rules for
# expressions, and a format's own spelling is not ours to change.
ignored := COMPLEX_MACRO MACRO_ARG_REUSE MACRO_ARG_PRECEDENCE CAMELCASE
# These are about where lines break, which is left to the author.
ignored += OPEN_ENDED_LINE
# These recommend what only the kernel has, or suit only its logs and types.
ignored_in_user := PREFER_KERNEL_TYPES PREFER_DEFINED_ATTRIBUTE_MACRO BIT_MACRO ARRAY_SIZE \
	STRCPY STRLCPY STRNCPY SSCANF_TO_KSTRTO NAKED_SSCANF VOLATILE SPLIT_STRING ENOSYS \
	SYMBOLIC_PERMS NON_OCTAL_PERMISSIONS AVOID_EXTERNS CONST_STRUCT PREFER_FALLTHROUGH \
	USE_NEGATIVE_ERRNO EMBEDDED_FUNCTION_NAME
$(call stamp,checkpatch,$(user_c) $(filter include/%,$(c_files))): ignored += $(ignored_in_user)
# The call-site macros expand to declarations and lists, which checkpatch takes for statements.
$(stamps)/include/evring/private/%: ignored += TRAILING_SEMICOLON SPACING NEW_TYPEDEFS \
	MULTISTATEMENT_MACRO_USE_DO_WHILE SINGLE_STATEMENT_DO_WHILE_MACRO
$(patsubst %,$(stamps)/%.checkpatch,kmod/feeds/table.h user/lib/api/formats.h \
	user/lib/analysis/analysis.h): ignored += TRAILING_SEMICOLON
$(stamps)/%compat.h.checkpatch: ignored += LINUX_VERSION_CODE CONSTANT_COMPARISON
# TRACE_EVENT() has its own customary layout.
$(stamps)/tests/modules/events.h.checkpatch: ignored += PARENTHESIS_ALIGNMENT
$(stamps)/tests/bench/%: ignored += TRACE_PRINTK
# This one writes every kind of line that can be recorded.
$(stamps)/tests/modules/evring_calls.c.checkpatch: ignored += TRACE_PRINTK LOGGING_CONTINUATION \
	PRINTK_WITHOUT_KERN_LEVEL
# Events are spelled as bytes, where only the end of a string ends a hexadecimal escape.
$(stamps)/tests/%: ignored += STRING_FRAGMENTS
# checkpatch does not know the prefixes of wide strings.
$(stamps)/tests/modules/evring_fields.c.checkpatch: ignored += CONCATENATED_STRING

$(stamps)/%.checkpatch: % scripts/lint.mk
	$(kernel_tools)/scripts/checkpatch.pl --no-tree --strict --terse --no-summary --show-types \
		--max-line-length=100 $(addprefix --ignore=,$(ignored)) --file $<
	$(passed)

private_headers = $(if $(filter user/cli/%,$<),-Iuser/cli,-Iuser/lib)
user_flags = $(EVRING_CFLAGS) $(if $(filter tests/kselftest/%,$<),,$(private_headers)) \
	$(if $(filter tests/ring/% tests/host/kmod/% tests/host/recover/%,$<),-Ikmod -Itests/ring) \
	-isystem $(kernel_tools)/tools/testing/selftests
# The analyzer cannot tell that a failed assertion of the harness ends its test,
# and each assertion is a loop with no body.
# Tests build their rules from macros, which looks like a missing comma.
harness_checks := -clang-analyzer-*,-bugprone-suspicious-semicolon,-bugprone-suspicious-missing-comma
tidy_flags = $(if $(filter tests/host/% tests/kselftest/%,$<),'--checks=$(harness_checks)')

$(stamps)/%.tidy: % .clang-tidy build/user/flags.mk
	@mkdir -p $(@D)
	$(CC) $(user_flags) -g0 -Werror -MMD -MP -MT $@ -MF $@.d -S -o /dev/null $<
	clang-tidy --quiet $(tidy_flags) $< -- $(user_flags) -fno-caret-diagnostics
	$(passed)

$(stamps)/%.shellcheck: % $(wildcard scripts/*.sh)
	shellcheck --external-sources --format=gcc $<
	$(passed)

$(stamps)/%.flake8: % scripts/lint.mk
	flake8 --max-line-length=100 $<
	$(passed)

$(stamps)/%.mypy: % $(filter %.py,$(typed_python))
	MYPYPATH=$(<D) mypy --strict --no-error-summary --cache-dir=$(stamps)/mypy $<
	$(passed)

# The page's scripts share one scope, so tsc finds undefined names in place of ESLint. Only Debian's
# own Node knows where Debian's modules are.
page := user/lib/formats/page
$(stamps)/page: $(wildcard $(page)/*.js $(page)/*.json $(page)/.*.json)
	tsc --project $(page)/jsconfig.json
	NODE_PATH=/usr/share/nodejs:/usr/lib/nodejs eslint --format unix $(page)
	$(passed)

-include $(call stamp,tidy.d,$(filter %.c,$(user_c)))

.PHONY: all layers modules

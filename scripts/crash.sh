# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
# What becomes of a guest's memory when it ends: dumps, and the trace in them.

# What evring.ko says on a panic, if anything was being recorded.
frozen_notice='evring: rings frozen'

json_string() {
	local text=${1//\\/\\\\} code escape
	text=${text//\"/\\\"}
	for code in {1..31}; do
		printf -v escape '\\u%04x' "$code"
		text=${text//"${escape@E}"/"$escape"}
	done
	printf '"%s"' "$text"
}

# qmp COMMAND [ARGUMENTS]: send it, and wait for the answer.
qmp() {
	local line
	printf '{"execute": "%s", "arguments": {%s}}\n' "$1" "${2:-}" >&3
	while read -r line; do
		case $line in
		'{"return"'*) return ;;
		'{"error"'*) say "QEMU refuses $1: $line"; return 1 ;;
		esac
	done
	return 1
}

# dump_memory FILE: compressed if its name ends in .kdump, or else ELF.
dump_memory() {
	local format=elf
	[[ $1 != *.kdump ]] || format=kdump-zlib
	# QEMU leaves its dumps read-only, even to itself.
	[ ! -f "$1" ] || rm -f -- "$1"
	qmp dump-guest-memory \
		"\"paging\": false, \"format\": \"$format\", \"protocol\": $(json_string "file:$1")"
}

# await_stop SECONDS: 0 once the guest has stopped, 1 if QEMU is gone, or over 128 if
# that many seconds, unless they are 0, pass first.
await_stop() {
	local deadline=$((SECONDS + $1)) limit=() line
	while :; do
		[ "$1" -eq 0 ] || limit=(-t $((deadline > SECONDS ? deadline - SECONDS : 1)))
		read -r "${limit[@]}" line || return
		[[ $line != *'"event": "STOP"'* ]] || return 0
	done
}

# attend_guest MONITOR CONSOLE TIMEOUT CRASH_DUMP [DUMP...]: once the guest has stopped
# or its time is up, write the dumps asked for, or CRASH_DUMP if rings froze, and let
# QEMU go. The file MONITOR.late then tells that its time was up.
attend_guest() {
	local monitor=$1 console=$2 timeout=$3 crash_dump=$4 status=0 file
	shift 4
	exec <"$monitor.out" 3<>"$monitor.in"
	qmp qmp_capabilities && qmp cont || return 0
	await_stop "$timeout" || status=$?
	[ "$status" -ne 1 ] || return 0
	if [ "$status" -ne 0 ]; then
		touch "$monitor.late"
		qmp stop || return 0
	fi
	[ $# -gt 0 ] || ! grep -aq "$frozen_notice" "$console" || set -- "$crash_dump"
	for file; do
		dump_memory "$file" || true
	done
	qmp quit || true
}

# recover_trace CONSOLE DUMP: into a new folder in the current one. Fail if the dump
# has events that are not in a trace.
recover_trace() {
	local trace=evring.trace.crash count=1
	grep -aq "$frozen_notice" "$1" && [ -s "$2" ] || return 0
	while [ -e "$trace" ]; do trace=evring.trace.crash$((++count)); done
	# A foreign guest's CLI does not run here.
	make -s --no-print-directory -C "${top:?}/user" >&2 &&
		"$top/user/evring" recover "$2" -o "$trace" || return
	say "the events up to the panic are in $PWD/$trace"
}

# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
# Bash completion for evring. Commands, options and events are asked of evring itself.

# PROVIDER:EVENT for each event that can be recorded now. Tab never loads the module.
_evring_recordable() {
	local run=()
	[ -e /dev/evring ] || return
	[[ -r /dev/evring || ${FUNCNAME[*]} != *_sudo* ]] || run=(sudo -n)
	"${run[@]}" "$evring" list | cut -d ' ' -f 1
}

# The same for the traces on the command line, or the default one.
_evring_recorded() {
	local word traces=()
	for word in "${words[@]:2}"; do
		word=${word/#\~\//$HOME/}
		[[ -f $word || -d $word ]] && traces+=("$word")
	done
	for word in "${traces[@]:-evring.trace}"; do
		timeout 5 "$evring" info --json -- "$word"
	done | grep -o '"provider":"[^"]*","event":"[^"]*"' | cut -d '"' -f 4,8 | tr '"' :
}

# Offer the lines of standard input that complete the word, or its last item if it is a
# list. Names come from traces, so they never pass through compgen, which would expand them.
_evring_offer() {
	local line last=${cur##*,}
	while IFS= read -r line; do
		[[ $line != "$last"* ]] ||
			printf -v "COMPREPLY[${#COMPREPLY[@]}]" %s%q "${cur%"$last"}" "$line"
	done
}

_evring_rules() {
	local source=_evring_recorded
	case ${words[1]} in list | record | live) source=_evring_recordable ;; esac
	_evring_offer < <("$source" 2>/dev/null |
		awk -F: -v bare="${cur##*,}" '{ print } bare != "" && NF == 2 { print $2 }' | sort -u)
	__ltrim_colon_completions "$cur"
}

# Each option in the help of a command, and the name of its value if it takes one.
_evring_options() {
	"$evring" help "$1" 2>/dev/null | sed -nE \
		's/^ {2,6}((-\w), )?(--[-a-z0-9]+)( [^ ]+)?(  .*)?$/\3\4\n\2\4/p' | grep '^-'
}

# The values of option $1. install_test.py compares them with what evring takes.
_evring_choices() {
	case $1 in
	--checksum) printf '%s\n' crc32 md5 sha1 none ;;
	--compress) printf '%s\n' zstd gzip bzip2 xz ;;
	--context) printf '%s\n' none tid pid comm irq preempt stack ;;
	--level) printf '%s\n' critical error warning info verbose ;;
	--mode) printf '%s\n' discard overwrite ;;
	--opcode) printf '%s\n' info start stop send receive reply suspend resume ;;
	--to | -t) "$evring" help convert | sed -nE 's/^ {25}([-a-z0-9]+) \(.*/\1/p' ;;
	esac
}

_evring() {
	local cur prev words cword evring=${1/#\~\//$HOME/} options value index
	_init_completion -s -n : || return
	for ((index = 2; index < COMP_CWORD; index++)); do
		[[ ${COMP_WORDS[index]} = -- && ${words[1]} =~ ^(record|live)$ ]] || continue
		_command_offset $((index + 1))
		return
	done
	if [[ $cword = 1 || ($cword = 2 && $prev = help) ]]; then
		_evring_offer < <("$evring" help 2>/dev/null | awk '/^  [a-z]/ { print $1 }'
			[ "$cword" = 2 ] || printf '%s\n' help --help --version)
		return
	fi

	options=$(_evring_options "${words[1]}")
	value=$(awk -v option="$prev" '$1 == option { print $2 }' <<<"$options")
	case $value in
	RULE) _evring_rules ;;
	DIR | FILE | TRACE) _filedir ;;
	?*) _evring_offer < <(_evring_choices "$prev") ;;
	*)
		if [[ $cur = -* ]]; then
			_evring_offer < <(grep -o '^--[^ ]*' <<<"$options"; echo --help)
		elif [ "${words[1]}" = list ]; then
			_evring_rules
		else
			_filedir
		fi
		;;
	esac
}

complete -F _evring evring

# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Turn the output of "evring help [COMMAND]" into a man page, given -v name= and summary=.

function roff(text) {
	gsub(/\\/, "\\e", text)
	gsub(/-/, "\\-", text)
	gsub(/'/, "\\(aq", text)
	return "\\&" text
}

function enter(title) {
	if (section != title)
		print ".SH " (section = title)
	else if (after_blank && !/^  /)
		print ".PP"
	after_blank = 0
}

BEGIN {
	print ".TH " toupper(name) " 1 \"\" \"evring @VERSION@\" \"evring manual\""
	print ".nh\n.ad l\n.SH NAME\n" name " \\- " summary
}

/^$/ { after_blank = 1; next }

NR == 1 || (section == "SYNOPSIS" && !after_blank) {
	enter("SYNOPSIS")
	sub(/^(usage:)? */, "")
	print roff($0) "\n.br"
	next
}

# An option or a command, then two spaces and what it does.
/^(  [-a-z]|      --)/ {
	enter($1 ~ /^-/ ? "OPTIONS" : "COMMANDS")
	sub(/^ +/, "")
	end = index($0 "  ", "  ")
	term = substr($0, 1, end - 1)
	print ".TP\n" (section == "OPTIONS" ? "\\fB" roff(term) "\\fR" : ".BR evring\\-" term " (1)")
	$0 = substr($0, end)
	if (!NF)
		next
}

/^ / { sub(/^ +/, ""); print roff($0); next }

{ enter(section == "SYNOPSIS" ? "DESCRIPTION" : section); print roff($0) }

END {
	if (name != "evring")
		print ".SH SEE ALSO\n.BR evring (1)"
}

# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Turn the kernel-doc comments of evring.h into a page FUNCTION.3 each, given -v folder= and
# version=. Fail, naming each fault, unless every function is fully described.

function fail(text) {
	print FILENAME ":" first_line ": " text >"/dev/stderr"
	failed = 1
}

function trim(text) {
	gsub(/^[ \t]+|[ \t]+$/, "", text)
	return text
}

function roff(text,    out, i, c) {
	for (i = 1; i <= length(text); i++) {
		c = substr(text, i, 1)
		out = out (c in escapes ? escapes[c] : c)
	}
	return out
}

# A line of text, with @argument in italics, and function() and page(3) in bold.
function prose(text,    out, word) {
	while (match(text, /@[A-Za-z0-9_]+|[A-Za-z0-9_]+\([1-8]?\)/)) {
		out = out roff(substr(text, 1, RSTART - 1))
		word = substr(text, RSTART, RLENGTH)
		text = substr(text, RSTART + RLENGTH)
		if (match(word, /\(/))
			word = "\\fB" substr(word, 1, RSTART - 1) "\\fR" substr(word, RSTART)
		else if (substr(word, 2) in declared)
			word = "\\fI" substr(word, 2) "\\fR"
		out = out word
	}
	return "\\&" out roff(text)
}

function put(line) { print line >page }

function put_paragraphs(text,    lines, count, i) {
	sub(/^\n+/, "", text)
	sub(/\n+$/, "", text)
	gsub(/\n\n+/, "\n\n", text)
	count = split(text, lines, "\n")
	for (i = 1; i <= count; i++)
		put(lines[i] == "" ? ".PP" : prose(lines[i]))
}

# Fill parts[] from a line of a comment: "summary", "@NAME", "description" and "return".
function take_comment(line) {
	sub(/^[ \t]*\*/, "", line)
	line = trim(line)
	if (part == "" && match(line, /^[A-Za-z0-9_]+\(\) - /)) {
		subject = substr(line, 1, index(line, "(") - 1)
		part = "summary"
	} else if (part !~ /^(description|return)$/ && match(line, /^@[A-Za-z0-9_]+:/)) {
		part = substr(line, 1, RLENGTH - 1)
	} else if (match(line, /^Return:/)) {
		part = "return"
	} else {
		if (line == "" && part != "return")
			part = "description"
		RLENGTH = 0
	}
	line = trim(substr(line, RLENGTH + 1))
	parts[part] = parts[part] (parts[part] == "" ? "" : "\n") line
}

function forget_comment() {
	split("", parts)
	subject = part = ""
}

function add_argument(text,    word) {
	text = trim(text)
	if (text == "void" || text == "")
		return
	# The name is in the "(*name)" of a callback, or else last before any "[".
	word = text
	sub(/(\)| *\[).*/, "", word)
	match(word, /[A-Za-z0-9_]*$/)
	arguments[++nr_arguments] = word = substr(word, RSTART)
	declared[word] = 1
	text = roff(substr(text, 1, RSTART - 1)) "\\fI" word "\\fB" \
	       roff(substr(text, RSTART + length(word)))
	signature = signature (nr_arguments > 1 ? ", " : "") text
}

function take_arguments(list,    depth, from, i, c) {
	split("", declared)
	nr_arguments = 0
	signature = ""
	for (i = from = 1; i <= length(list) && depth >= 0; i++) {
		c = substr(list, i, 1)
		depth += (c == "(") - (c == ")")
		if (depth < 0 || (c == "," && !depth)) {
			add_argument(substr(list, from, i - from))
			from = i + 1
		}
	}
}

function check(name, type,    i, key) {
	if (subject != name)
		return fail(name "() has no comment that begins '" name "() - summary'")
	for (key in parts)
		if (key ~ /^@/ && !(substr(key, 2) in declared))
			fail("the comment of " name "() names " key ", which is not an argument")
	for (i = 1; i <= nr_arguments; i++)
		if (parts["@" arguments[i]] == "")
			fail("the comment of " name "() does not describe @" arguments[i])
	if (type != "void" && parts["return"] == "")
		fail("the comment of " name "() has no 'Return:'")
}

# The prototype is filled, with a hanging indent, and breaks only before an argument.
function put_prototype(text,    i, c, out) {
	for (i = 1; i <= length(text); i++) {
		c = substr(text, i, 1)
		out = out (c == " " && substr(text, i - 1, 1) != "," ? "\\ " : c)
	}
	put(".in +4n\n.ti -4n\n\\fB" out "\\fR\n.in")
}

function put_page(name, head,    i) {
	page = folder "/" name ".3"
	gsub(/\n/, " ", parts["summary"])
	put(".TH " toupper(name) " 3 \"\" \"evring " version "\" \"evring manual\"\n.nh\n.ad l")
	put(".SH NAME\n" name " \\- " roff(parts["summary"]))
	put(".SH SYNOPSIS\n.B #include <evring/evring.h>\n.PP")
	put_prototype(head "(\\:" (nr_arguments ? signature : "void") ");")
	if (nr_arguments)
		put(".SH ARGUMENTS")
	for (i = 1; i <= nr_arguments; i++) {
		put(".TP\n.I " arguments[i])
		put_paragraphs(parts["@" arguments[i]])
	}
	put(".SH DESCRIPTION")
	put_paragraphs(toupper(substr(parts["summary"], 1, 1)) substr(parts["summary"], 2) ".\n\n" \
		       parts["description"])
	put(".SH RETURN VALUE")
	put_paragraphs(parts["return"] == "" ? "None." : parts["return"])
	put(".SH SEE ALSO\n.BR libevring (3)")
	close(page)
}

function take_function(text,    head, name, type) {
	gsub(/[ \t]+/, " ", text)
	head = trim(substr(text, 1, index(text, "(") - 1))
	match(head, /[A-Za-z0-9_]*$/)
	name = substr(head, RSTART)
	type = trim(substr(head, 1, RSTART - 1))
	take_arguments(substr(text, index(text, "(") + 1))
	check(name, type)
	if (!failed)
		put_page(name, head)
}

BEGIN {
	escapes["\\"] = "\\e"
	escapes["-"] = "\\-"
	escapes["'"] = "\\(aq"
	escapes["\""] = "\\(dq"
	escapes["`"] = "\\(ga"
	escapes["^"] = "\\(ha"
	escapes["~"] = "\\(ti"
}

/^\/\*\*$/ { forget_comment(); in_comment = 1; next }
in_comment && /^[ \t]*\*\// { in_comment = 0; next }
in_comment { take_comment($0); next }

# A declaration begins in the first column. Members, macros and other comments do not.
statement == "" && !/^[A-Za-z_]/ { forget_comment(); next }

{
	if (statement == "")
		first_line = FNR
	statement = statement " " $0
	if (!sub(/[;{].*/, "", statement))
		next
	if (statement ~ /\(/ && statement !~ /^ typedef /)
		take_function(statement)
	statement = ""
	forget_comment()
}

END { exit failed }

/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The names of a class, and the rules that select classes by them. */
#ifndef _EVRING_SHARED_NAME_H
#define _EVRING_SHARED_NAME_H

#include <evring/eventheader.h>
#include <shared/env.h>

/* The providers whose events are calls. Such an event exists only if a rule spells this out. */
#define EVRING_FUNCTIONS	"func"
#define EVRING_SYSCALLS		"syscall"
#define EVRING_MODULE_ATTRIBUTE	";module="

struct evring_names {
	const char *tracepoint;	/* Provider_L4K2 */
	const char *provider;
	const char *event;	/* without attributes */
	const char *module;	/* of a function: its first attribute; or NULL */
	__u64 keyword;
	__u8 level;
};

/*
 * The size of an event's or a field's name in metadata, up to its attributes. Names from other
 * formats may hold a ';' of their own, which is doubled, as it is in an attribute's value.
 */
static inline size_t evring_name_size(const char *name)
{
	size_t size = strcspn(name, ";");

	while (name[size] && name[size + 1] == ';')
		size += 2 + strcspn(name + size + 2, ";");
	return size;
}

/* Whether the @name in metadata is @plain, which has no attributes and no ';' doubled. */
static inline bool evring_name_is(const char *name, const char *plain)
{
	const char *end = name + evring_name_size(name);

	for (; name < end; name += 1 + (*name == ';'))
		if (*name != *plain++)
			return false;
	return !*plain;
}

/* Turn each ";;" in the @size bytes of a name into ';'. Return the size that is left. */
static inline size_t evring_name_unescape(char *name, size_t size)
{
	size_t from, to = 0;

	for (from = 0; from < size; from += 1 + (name[from] == ';'))
		name[to++] = name[from];
	return to;
}

/* Parse lowercase hexadecimal of at most @max_digits. Return its end, or NULL. */
static inline const char *evring_parse_hex(const char *text, size_t max_digits, __u64 *value)
{
	size_t digits = strspn(text, "0123456789abcdef"), i;

	*value = 0;
	for (i = 0; i < digits; i++)
		*value = *value << 4 | (text[i] <= '9' ? text[i] - '0' : text[i] - 'a' + 10);
	return digits && digits <= max_digits ? text + digits : NULL;
}

/*
 * Check a tracepoint name, and set the level and keyword of @names from it.
 * Return the length of the provider's name, or -EINVAL.
 */
static inline int evring_tracepoint_parse(const char *name, struct evring_names *names)
{
	const char *suffix = strrchr(name, '_'), *at;
	__u64 level;

	if (!suffix || suffix == name || suffix[1] != 'L' || strpbrk(name, " :") ||
	    strlen(name) >= EVENTHEADER_NAME_MAX)
		return -EINVAL;
	at = evring_parse_hex(suffix + 2, 2, &level);
	if (!at || *at != 'K' || !level)
		return -EINVAL;
	at = evring_parse_hex(at + 1, 16, &names->keyword);
	/* Options are a capital letter each, with a value of digits and small letters. */
	if (!at || (*at && (*at < 'A' || *at > 'Z')))
		return -EINVAL;
	for (; *at; at++)
		if (*at & 0x80 || !isalnum((unsigned char)*at))
			return -EINVAL;
	names->level = level;
	return (int)(suffix - name);
}

struct evring_selector {
	const char *source;	/* glob */
	const char *event;	/* glob, or NULL if the pattern had no colon */
	const char *module;	/* glob, for func:MODULE:NAME; or NULL */
	__u64 keyword;		/* any of these bits, or 0 for all */
	__u8 level;		/* the least severe, or 0 for all */
};

/* End @part at its first colon, and return what follows; or NULL. */
static inline char *evring_split_pattern(char *part)
{
	char *colon = strchr(part, ':');

	if (!colon)
		return NULL;
	*colon = '\0';
	return colon + 1;
}

/* Split @pattern in place. An empty part matches everything. */
static inline void evring_selector_init(struct evring_selector *selector, char *pattern,
					__u8 level, __u64 keyword)
{
	char *event = evring_split_pattern(pattern), *function = NULL;

	*selector = (struct evring_selector){ .level = level, .keyword = keyword };
	selector->source = *pattern ? pattern : "*";
	if (event && !strcmp(pattern, EVRING_FUNCTIONS))
		function = evring_split_pattern(event);
	if (function) {
		selector->module = *event ? event : "*";
		/* A module's file may have a dash where its name has an underscore. */
		for (; *event && *event != '['; event++)
			if (*event == '-')
				*event = '_';
		event = function;
	}
	if (event)
		selector->event = *event ? event : "*";
}

static inline bool evring_selects_source(const struct evring_selector *selector,
					 const struct evring_names *names)
{
	/* Without the first test, "Acme_*" would select the provider Acme, as Acme_L4K0. */
	return (strstr(selector->source, "_L") &&
		glob_match(selector->source, names->tracepoint)) ||
	       glob_match(selector->source, names->provider);
}

/* Whether some event of this tracepoint, whatever its name, may be selected. */
static inline bool evring_may_select(const struct evring_selector *selector,
				     const struct evring_names *names)
{
	if (selector->level && names->level > selector->level)
		return false;
	if (selector->keyword && names->keyword && !(selector->keyword & names->keyword))
		return false;
	return !selector->event || evring_selects_source(selector, names);
}

static inline bool evring_selects(const struct evring_selector *selector,
				  const struct evring_names *names)
{
	if (!evring_may_select(selector, names))
		return false;
	if (selector->module && !(names->module && glob_match(selector->module, names->module)))
		return false;
	if (selector->event)
		return glob_match(selector->event, names->event);
	return evring_selects_source(selector, names) || glob_match(selector->source, names->event);
}

/* Whether a rule brings a function's or a system call's events into being. */
static inline bool evring_asks_for_call(const struct evring_selector *selector,
					const struct evring_names *names)
{
	return !strcmp(selector->source, names->provider) && evring_selects(selector, names);
}

/* How much of @symbol is its function's name, without the suffix of a copy that gcc reshaped. */
static inline size_t evring_function_name_size(const char *symbol)
{
	size_t size = strcspn(symbol, ".");

	/* A part that was split off is called by the rest, and would count a call twice. */
	if (strstr(symbol, ".part.") || strstr(symbol, ".cold"))
		return strlen(symbol);
	return size;
}

#endif

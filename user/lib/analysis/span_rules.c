// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <fnmatch.h>
#include "analysis/span_rules.h"
#include "base/nearest.h"

/* As the user would write it, but for the conditions and the cancelling event. */
struct span_text {
	const char *provider, *start, *stop, *key;
	unsigned int flags;
	const char *start_if, *stop_if;
	const char *cancel, *cancel_key;
};

#define INTERRUPT	(SPAN_NESTS | SPAN_IS_INTERRUPT)
#define NO_SECTOR	"0xffffffffffffffff"
/* A task that is woken while it still runs has nothing to wait for, and next leaves its CPU. */
#define WAKE_UP(event)	{ "sched", event, "sched_switch", "pid=next_pid", SPAN_IS_WAKE_UP, \
			  .cancel = "sched_switch", .cancel_key = "prev_pid" }

static const struct span_text kernel_spans[] = {
	{ "block", "block_rq_issue", "block_rq_complete", "dev,sector", SPAN_KEEPS_FIRST,
	  .start_if = "nr_sector", .stop_if = "nr_sector && sector != " NO_SECTOR },
	/* A flush or a command has no sector. It is issued with 0, and completes with -1. */
	{ "block", "block_rq_issue", "block_rq_complete", "dev", SPAN_KEEPS_FIRST,
	  .start_if = "!nr_sector", .stop_if = "sector == " NO_SECTOR },
	{ "irq", "irq_handler_entry", "irq_handler_exit", "$cpu,irq", .flags = INTERRUPT },
	{ "irq", "softirq_entry", "softirq_exit", "$cpu,vec", .flags = INTERRUPT },
	{ "irq_vectors", "*_entry", "*_exit", "$cpu,vector", .flags = INTERRUPT },
	{ "ipi", "ipi_entry", "ipi_exit", "$cpu", .flags = INTERRUPT },
	{ "workqueue", "workqueue_execute_start", "workqueue_execute_end", "$tid,work",
	  .flags = SPAN_NESTS },
	{ "timer", "timer_expire_entry", "timer_expire_exit", "timer", .flags = SPAN_NESTS },
	{ "timer", "hrtimer_expire_entry", "hrtimer_expire_exit", "$cpu,hrtimer",
	  .flags = SPAN_NESTS },
	{ "raw_syscalls", "sys_enter", "sys_exit", "$tid", .flags = SPAN_NESTS },
	{ "syscalls", "sys_enter_*", "sys_exit_*", "$tid,__syscall_nr", .flags = SPAN_NESTS },
	WAKE_UP("sched_waking"),
	WAKE_UP("sched_wakeup"),
	WAKE_UP("sched_wakeup_new"),
	{}
};

#define NR_KERNEL_SPANS (sizeof(kernel_spans) / sizeof(kernel_spans[0]))

static int set_events(struct span_rule_end *end, const char *provider, const char *event,
		      const char *condition)
{
	char pattern[EVRING_MAX_PATTERN + 1];
	int error;

	snprintf(pattern, sizeof(pattern), "%s%s%s", provider ?: "", provider ? ":" : "", event);
	end->events = evring_rules_new();
	if (!end->events)
		return -ENOMEM;
	error = evring_rules_add(end->events, pattern);
	if (error || !condition)
		return error;
	return evring_rules_add_filter(end->events, 0, 1, condition);
}

/* "pid=next_pid" names a part of the key in the start, and then in the stop. */
static int set_key(struct span_rule *rule, const char *text)
{
	struct evring_column_list *start = &rule->ends[SPAN_START].key;
	struct evring_column_list *stop = &rule->ends[SPAN_STOP].key;
	int error = evring_column_list_parse(start, text, "a span's key");

	stop->count = start->count;
	for (unsigned int i = 0; !error && i < start->count; i++) {
		char *rest = start->names[i];

		start->names[i] = evring_trim(strsep(&rest, "="));
		stop->names[i] = rest ? evring_trim(rest + (*rest == '=')) : start->names[i];
		if (!*start->names[i] || !*stop->names[i])
			return evring_fail(EINVAL, "in the key '%s', '=' lacks a field; write it "
					   "like pid=next_pid", text);
	}
	return error;
}

static int add_rule(struct span_rules *rules, const struct span_text *text, bool follows_head)
{
	struct span_rule *rule = &rules->rule[rules->count];
	struct span_rule_end *ends = rule->ends;
	int error;

	rule->flags = text->flags;
	rule->space = EVRING_SPAN_BY_RULE + rules->count++;
	rule->is_asked = rules->are_asked;
	rule->head = follows_head ? rule - 1 : rule;
	error = set_events(&ends[SPAN_START], text->provider, text->start, text->start_if);
	if (error)
		return error;
	error = set_events(&ends[SPAN_STOP], text->provider, text->stop, text->stop_if);
	if (error)
		return error;
	error = set_key(rule, text->key);
	if (error || !text->cancel)
		return error;
	evring_column_list_parse(&ends[SPAN_CANCEL].key, text->cancel_key, "a span's key");
	return set_events(&ends[SPAN_CANCEL], text->provider, text->cancel, NULL);
}

static bool is_special_case(const struct span_text *text)
{
	return text > kernel_spans && text->start && !strcmp(text->start, text[-1].start);
}

static bool names_event(const char *pattern, const char *provider, const char *event)
{
	size_t size = strlen(provider);

	if (!strncmp(pattern, provider, size) && pattern[size] == ':')
		pattern += size + 1;
	return !strcmp(pattern, event);
}

static bool is_same_key(const char *given, const char *usual)
{
	struct evring_column_list a, b;
	unsigned int shared = 0;

	if (!given)
		return true;
	if (evring_column_list_parse(&a, given, "") || evring_column_list_parse(&b, usual, ""))
		return false;
	for (unsigned int i = 0; i < a.count; i++)
		for (unsigned int j = 0; j < b.count; j++)
			shared += !strcmp(a.names[i] + (*a.names[i] == '$'),
					  b.names[j] + (*b.names[j] == '$'));
	return shared == a.count && shared == b.count;
}

/* One of the kernel's usual pairs is paired alike whether or not the user spells it out. */
static int add_asked(struct span_rules *rules, const struct evring_span_spec *spec)
{
	char *start = strndupa(spec->events, 2UL * EVRING_MAX_PATTERN), *stop = strstr(start, "..");
	struct span_text asked = {
		.key = spec->key ?: "$tid",
		.flags = SPAN_KEEPS_FIRST | (spec->key ? 0 : SPAN_NESTS),
	};

	if (stop) {
		*stop = '\0';
		asked.start = evring_trim(start);
		asked.stop = evring_trim(stop + 2);
	}
	if (!stop || !*asked.start || !*asked.stop || *asked.stop == '.' ||
	    strstr(asked.stop, ".."))
		return evring_fail(EINVAL, "a span is two events with '..' between them, such as "
				   "'Acme:Submit..Acme:Done', not '%.100s'", spec->events);
	for (const struct span_text *text = kernel_spans; text->start; text++) {
		int error;

		if (is_special_case(text) || !is_same_key(spec->key, text->key) ||
		    !names_event(asked.start, text->provider, text->start) ||
		    !names_event(asked.stop, text->provider, text->stop))
			continue;
		error = add_rule(rules, text, false);
		return error || !is_special_case(text + 1) ? error :
							     add_rule(rules, text + 1, true);
	}
	return add_rule(rules, &asked, false);
}

int evring_span_rules_init(struct span_rules *rules, const struct evring_span_spec *specs)
{
	size_t nr_specs = 0;
	int error = 0;

	while (specs && specs[nr_specs].events)
		nr_specs++;
	*rules = (struct span_rules){ .are_asked = nr_specs };
	if (nr_specs > EVRING_MAX_SPAN_SPECS)
		return evring_fail(EINVAL, "at most %d spans can be given", EVRING_MAX_SPAN_SPECS);
	rules->rule = calloc(2 * nr_specs ?: NR_KERNEL_SPANS, sizeof(*rules->rule));
	if (!rules->rule)
		return evring_no_memory();
	for (size_t i = 0; i < nr_specs && !error; i++)
		error = add_asked(rules, &specs[i]);
	for (const struct span_text *text = kernel_spans; !nr_specs && text->start && !error;
	     text++)
		error = add_rule(rules, text, is_special_case(text));
	return error;
}

void evring_span_rules_clear(struct span_rules *rules)
{
	for (unsigned int i = 0; i < rules->count; i++) {
		for (int end = 0; end < NR_SPAN_ENDS; end++)
			evring_rules_free(rules->rule[i].ends[end].events);
		free(rules->rule[i].gaps.spans);
	}
	free(rules->rule);
}

/* A call's name stands for its entry, which has the arguments. */
static bool is_end(const struct span_rule_end *end, const struct evring_class *class)
{
	return end->events && evring_rules_select(end->events, class) &&
	       !(evring_class_is_call(class) && class->header.opcode == EVENTHEADER_OPCODE_STOP);
}

bool evring_span_rule_uses(const struct evring_class *class, const void *rule)
{
	const struct span_rule_end *ends = ((const struct span_rule *)rule)->ends;

	return is_end(&ends[SPAN_START], class) || is_end(&ends[SPAN_STOP], class);
}

int evring_span_role(struct span_role *role, struct span_rule *rule, enum span_end which,
		     const struct evring_class *class)
{
	struct span_rule_end *end = &rule->ends[which];

	if (!is_end(end, class))
		return 0;
	*role = (struct span_role){ .rule = rule, .end = which };
	for (unsigned int i = 0; i < end->key.count; i++) {
		if (evring_column_find(&role->key[i], class, end->key.names[i]))
			return -ENOMEM;
		if (!role->key[i].source) {
			end->missing = end->key.names[i];
			end->lacking = class;
			return 0;
		}
	}
	end->is_seen = true;
	role->condition = evring_filter_eval_new(end->events, class);
	return role->condition ? 1 : evring_no_memory();
}

/* Numbers are equal by value, whatever their type. */
static uint64_t key_part(struct evring_row *row, const struct evring_column *column,
			 struct evring_buffer *scratch)
{
	struct evring_value value;

	if (column->source == EVRING_COLUMN_TID)
		return evring_thread_of(row->event);
	if (evring_row_number(row, column, &value))
		return value.u;
	scratch->size = 0;
	evring_row_put_text(row, column, scratch);
	return evring_hash(scratch->size ? scratch->data : (const void *)"", scratch->size);
}

bool evring_span_role_key(const struct span_role *role, const struct evring_event *event,
			  struct evring_buffer *scratch, struct evring_span_key *key)
{
	unsigned int count = role->rule->ends[role->end].key.count;
	uint64_t parts[EVRING_MAX_COLUMN_LIST] = {};
	struct evring_row row;
	uint32_t unused = 0;

	if (!evring_filter_eval_passes(role->condition, event, &unused))
		return false;
	evring_row_init(&row, event);
	for (unsigned int i = 0; i < count; i++)
		parts[i] = key_part(&row, &role->key[i], scratch);
	if (count > 2)
		parts[1] = evring_hash(parts + 1, (count - 1) * sizeof(*parts));
	memcpy(key->id, parts, sizeof(key->id));
	key->space = role->rule->space;
	return true;
}

static int fail_no_event(const char *pattern, const struct evring_class *const *classes,
			 size_t count)
{
	const char *colon = strrchr(pattern, ':');
	struct evring_nearest nearest = { .word = colon ? colon + 1 : pattern };

	for (size_t i = 0; i < count; i++)
		evring_nearest_offer(&nearest, classes[i]->names.event);
	return evring_fail(ENOMSG, "no event in the trace is '%s', an end of the span%s", pattern,
			   evring_nearest_hint(&nearest));
}

int evring_span_rules_check(const struct span_rules *rules,
			    const struct evring_class *const *classes, size_t count)
{
	for (unsigned int i = 0; rules->are_asked && i < rules->count; i++) {
		for (int which = SPAN_START; which >= 0; which -= SPAN_START) {
			const struct span_rule_end *end = &rules->rule[i].ends[which];
			char problem[EVRING_MAX_PATTERN + 32];

			if (end->is_seen)
				continue;
			if (!end->missing)
				return fail_no_event(end->events->rule->pattern, classes, count);
			snprintf(problem, sizeof(problem), "for the span's key, %s has no field",
				 end->events->rule->pattern);
			return evring_fail_no_column(problem, end->missing, &end->lacking, 1);
		}
	}
	return 0;
}

uint32_t evring_interrupt_sort(const struct evring_class *class, enum span_end *end)
{
	for (const struct span_text *text = kernel_spans; text->start; text++) {
		if (!(text->flags & SPAN_IS_INTERRUPT) ||
		    strcmp(text->provider, class->names.provider) != 0)
			continue;
		*end = fnmatch(text->start, class->names.event, 0) ? SPAN_STOP : SPAN_START;
		if (*end == SPAN_START || !fnmatch(text->stop, class->names.event, 0))
			return 1U << (text - kernel_spans);
	}
	return 0;
}

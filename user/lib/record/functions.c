// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <limits.h>
#include <unistd.h>
#include <sys/param.h>
#include "base/array.h"
#include "base/error.h"
#include "linux/c_value.h"
#include "linux/signature.h"
#include "record/functions.h"

/* The kernel sets memory aside for each call that may be under way; newer ones on each CPU. */
#define ACTIVE_IN_ALL	65536
#define MOST_ACTIVE	4096
#define NAMES_SHOWN	4

/* Functions that have one thing wrong with them. */
struct mention {
	unsigned int count;
	char names[NAMES_SHOWN * 64];
};

/* One --fetch, and how it has fared. */
struct attempt {
	const struct evring_fetch *fetch;
	const struct evring_rule *rules;
	bool applies;			/* to the function at hand */
	bool has_worked;
	int error;			/* the most telling so far, or 0 */
	char problem[EVRING_ERROR_SIZE];
};

/* Functions that are described together. */
struct batch {
	struct evring_offers *offers;
	struct evring_class_list *list;
	struct evring_type_files files;
	struct attempt *attempts;
	unsigned int nr_attempts;
	unsigned int max_active;

	const char *module;		/* whose types are open */
	bool has_types;
	bool is_untyped;		/* the function at hand is, all the same */
	struct mention untyped, partial, unsafe, ambiguous;
	bool is_complete;		/* each function was taken */
};

static void mention(struct mention *mention, const char *name)
{
	size_t used = strlen(mention->names);

	if (mention->count++ < NAMES_SHOWN)
		snprintf(mention->names + used, sizeof(mention->names) - used, "%s%s",
			 used ? ", " : "", name);
}

static void warn_of(struct batch *batch, const struct mention *mention, const char *what)
{
	if (mention->count > NAMES_SHOWN)
		evring_warn(&batch->offers->warnings, "%s: %s and %u more", what, mention->names,
			    mention->count - NAMES_SHOWN);
	else if (mention->count)
		evring_warn(&batch->offers->warnings, "%s: %s", what, mention->names);
}

static bool applies(const struct attempt *attempt, const struct evring_function *function)
{
	const struct evring_names names = evring_call_names(function->module, function->name);

	for (unsigned int i = 0; i < attempt->fetch->nr_rules; i++)
		if (evring_asks_for_call(&attempt->rules[i].selector, &names))
			return true;
	return false;
}

/* A wrong member says more than a missing argument does. */
static void note_outcome(struct attempt *attempt, const struct evring_function *function, int error)
{
	attempt->has_worked |= !error;
	if (!error || attempt->error == error || attempt->error == -EINVAL)
		return;
	attempt->error = error;
	snprintf(attempt->problem, sizeof(attempt->problem), "cannot fetch '%s' in %s: %s",
		 attempt->fetch->text, function->name, evring_error());
}

static int try_fetch(struct evring_signature *signature, struct evring_callee *callee,
		     const char *text)
{
	struct evring_argument *root = evring_signature_root(signature, text);
	int error;

	if (!root)
		return -ENOENT;
	error = evring_expression_add(callee, root == &signature->result, text, root->type,
				      root->word, signature->kernel);
	root->is_fetched |= !error && !strcmp(text, root->name);
	return error;
}

/* Whether a fetch has a field of its own. Two rules for one function may give the same. */
static bool adds_field(const struct batch *batch, const struct attempt *attempt)
{
	for (const struct attempt *other = batch->attempts; other < attempt; other++)
		if (other->applies && !strcmp(other->fetch->text, attempt->fetch->text))
			return false;
	return attempt->applies && strpbrk(attempt->fetch->text, "*-.[");
}

static void describe_fields(struct batch *batch, const struct evring_function *function,
			    struct evring_signature *signature, struct evring_callee *callee)
{
	struct attempt *end = batch->attempts + batch->nr_attempts;
	struct evring_callee trial = {};

	/* A string stands in place of its argument, so those must be known first. */
	for (struct attempt *attempt = batch->attempts; attempt < end; attempt++) {
		attempt->applies = applies(attempt, function);
		if (attempt->applies)
			note_outcome(attempt, function,
				     try_fetch(signature, &trial, attempt->fetch->text));
	}
	evring_callee_clear(&trial);
	evring_signature_describe(signature, callee);
	for (struct attempt *attempt = batch->attempts; attempt < end; attempt++)
		if (adds_field(batch, attempt))
			try_fetch(signature, callee, attempt->fetch->text);
}

static void open_types(struct batch *batch, const char *module)
{
	batch->module = module;
	batch->has_types = evring_types_open(&batch->offers->types, module, &batch->files);
	if (batch->has_types)
		return;
	if (!strcmp(module, EVRING_KERNEL_MODULE))
		evring_warn(&batch->offers->warnings, "the kernel has no BTF, so its functions are "
			    "recorded without arguments; build it with CONFIG_DEBUG_INFO_BTF");
	else
		evring_warn(&batch->offers->warnings, "%s has no BTF, and no file of this build "
			    "with DWARF was found, so its functions are recorded without "
			    "arguments; build it with -g, and give --types FILE", module);
}

/* A copy that gcc reshaped has other parameters than its source, and namesakes may differ. */
static void describe(struct batch *batch, const struct evring_function *function,
		     struct evring_callee *callee)
{
	struct evring_types *types = &batch->offers->types;
	struct evring_type prototype = {};
	struct evring_signature signature;

	if (batch->module != function->module)
		open_types(batch, function->module);
	if (!function->has_namesake && !strchr(function->symbol, '.'))
		prototype = evring_types_function(types, function->symbol);
	evring_signature_init(&signature, prototype, types->kernel);
	if (signature.is_partial)
		mention(&batch->partial, function->name);
	describe_fields(batch, function, &signature, callee);
	batch->is_untyped = batch->has_types && !prototype.btf;
}

/* A glob stands for what can be traced, so only a function that is spelled out is missed. */
static bool is_named(const struct evring_offers *offers, const struct evring_function *function)
{
	for (unsigned int list = 0; list < offers->nr_lists; list++)
		for (unsigned int i = 0; i < offers->lists[list]->count; i++)
			if (!strcmp(offers->lists[list]->rule[i].selector.event ?: "",
				    function->name))
				return true;
	return false;
}

static int explain(int error, const struct evring_function *function)
{
	if (error == -ENOSPC)
		return evring_fail(ENOSPC, "a recording traces at most %d functions, and all "
				   "together have %d classes; use narrower rules",
				   EVRING_MAX_FUNCTIONS, EVRING_MAX_CLASSES);
	if (error == -ENODEV)
		return evring_fail(ENODEV, "tracing functions needs a kernel with "
				   "CONFIG_DYNAMIC_FTRACE and CONFIG_KRETPROBES");
	return evring_fail(-error, "cannot trace %s: %m", function->symbol);
}

static int offer(struct batch *batch, const struct evring_function *function,
		 struct evring_callee *callee)
{
	bool in_kernel = !strcmp(function->module, EVRING_KERNEL_MODULE);
	char target[2 * EVENTHEADER_NAME_MAX];
	struct evring_ioc_call request = {
		.target = (uintptr_t)target,
		.address = function->address,
		.max_active = batch->max_active,
	};
	int error = evring_callee_request(callee, &request);

	if (error)
		return error;
	snprintf(target, sizeof(target), "%s%s%s", in_kernel ? "" : function->module,
		 in_kernel ? "" : ":", function->symbol);
	error = evring_ioctl(batch->offers->fd, ADD_CALL, &request);
	if (!error && batch->is_untyped)
		mention(&batch->untyped, function->symbol);
	if (error == -EOPNOTSUPP && is_named(batch->offers, function))
		mention(&batch->unsafe, function->symbol);
	if (error == -EEXIST && function->has_namesake && !function->address)
		mention(&batch->ambiguous, function->symbol);
	/* It may have gone, or have been offered when its module arrived. */
	if (!error || error == -EOPNOTSUPP || error == -EEXIST || error == -ENOENT)
		return 0;
	return explain(error, function);
}

static int take(struct batch *batch, const struct evring_function *function)
{
	struct evring_callee callee;
	struct evring_class *class;
	int error;

	evring_callee_init(&callee, function->name, function->module);
	if (evring_offers_ask_for(function->module, function->name, batch->offers))
		describe(batch, function, &callee);
	class = evring_callee_class(&callee, EVRING_FUNCTIONS);
	if (!class) {
		error = -errno;
	} else if (batch->list) {
		error = evring_class_list_add(batch->list, class);
	} else {
		batch->offers->has_addresses |= class->has_addresses;
		error = offer(batch, function, &callee);
		free(class);
	}
	evring_callee_clear(&callee);
	return error;
}

static int gather(struct batch *batch, const struct evring_rules *rules)
{
	for (unsigned int i = 0; i < rules->nr_fetches; i++) {
		if (evring_array_grow(&batch->attempts, batch->nr_attempts, sizeof(struct attempt)))
			return -ENOMEM;
		batch->attempts[batch->nr_attempts++] = (struct attempt){
			.fetch = &rules->fetches[i],
			.rules = &rules->rule[rules->fetches[i].first_rule],
		};
	}
	for (unsigned int i = 0; i < rules->nr_type_files; i++) {
		if (evring_array_grow(&batch->files.paths, batch->files.count, sizeof(char *)))
			return -ENOMEM;
		batch->files.paths[batch->files.count++] = rules->type_files[i];
	}
	return 0;
}

static int conclude(struct batch *batch)
{
	warn_of(batch, &batch->unsafe, "left out, since they cannot be traced safely");
	warn_of(batch, &batch->untyped,
		"recorded without arguments, since the compiler changed those or left no types");
	warn_of(batch, &batch->partial, "recorded without the arguments from a large struct on");
	warn_of(batch, &batch->ambiguous, "kernel.kptr_restrict hides addresses, so only the first "
		"function of each of these names is recorded");
	for (unsigned int i = 0; i < batch->nr_attempts; i++)
		if (batch->attempts[i].error && !batch->attempts[i].has_worked)
			return evring_fail(EINVAL, "%s", batch->attempts[i].problem);
	return 0;
}

static int run(struct batch *batch, const struct evring_functions *functions)
{
	struct evring_offers *offers = batch->offers;
	long nr_cpus = sysconf(_SC_NPROCESSORS_CONF);
	long share = ACTIVE_IN_ALL / MAX(nr_cpus / 16, 1) / (long)MAX(functions->count, 1);
	int error = 0;

	batch->max_active = MIN(MAX(share, 16 + 2 * nr_cpus), MOST_ACTIVE);
	for (unsigned int list = 0; list < offers->nr_lists && !error; list++)
		error = gather(batch, offers->lists[list]);
	pthread_mutex_lock(&offers->types_lock);
	evring_types_prepare(&offers->types);
	for (size_t i = 0; i < functions->count && !error; i++)
		error = take(batch, &functions->items[i]);
	pthread_mutex_unlock(&offers->types_lock);
	batch->is_complete = !error;
	if (!error)
		error = conclude(batch);
	free(batch->attempts);
	free(batch->files.paths);
	return error;
}

/* The kernel takes a while to list its functions, and a module that is not there has none. */
static bool asks_for_present(const struct evring_offers *offers)
{
	for (unsigned int list = 0; list < offers->nr_lists; list++) {
		for (unsigned int i = 0; i < offers->lists[list]->count; i++) {
			const struct evring_selector *rule = &offers->lists[list]->rule[i].selector;
			char path[PATH_MAX];

			if (strcmp(rule->source, EVRING_FUNCTIONS) != 0)
				continue;
			snprintf(path, sizeof(path), "/sys/module/%s", rule->module ?: "*");
			if (strpbrk(path, "*?[\\") || !access(path, F_OK) ||
			    !strcmp(basename(path), EVRING_KERNEL_MODULE))
				return true;
		}
	}
	return false;
}

int evring_functions_offer(struct evring_offers *offers, struct evring_class_list *list)
{
	struct batch batch = { .offers = offers, .list = list };
	struct evring_functions functions = {};
	int error = 0;

	if (!evring_offers_name(offers, EVRING_FUNCTIONS))
		return 0;
	if (asks_for_present(offers))
		error = evring_functions_read(&functions, list ? NULL : evring_offers_ask_for,
					      offers);
	if (!error && !list && functions.count > EVRING_MAX_FUNCTIONS)
		error = evring_fail(EINVAL, "the rules select %zu functions, and a recording "
				    "traces at most %d; name a module, as in 'func:MODULE:*', or a "
				    "prefix", functions.count, EVRING_MAX_FUNCTIONS);
	if (!error && list)
		evring_functions_drop_unsafe(&functions);
	else if (!error)
		evring_functions_locate(&functions);
	if (!error)
		error = run(&batch, &functions);
	evring_functions_clear(&functions);
	return error;
}

int evring_functions_offer_new(struct evring_offers *offers, struct evring_functions *functions,
			       pid_t loader)
{
	struct batch batch = { .offers = offers, .files.loader = loader };
	int error;

	evring_functions_sort(functions);
	error = run(&batch, functions);
	if (error)
		evring_warn(&offers->warnings, "%s", evring_error());
	return batch.is_complete ? 0 : error;
}

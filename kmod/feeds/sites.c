// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Finds the call sites of modules as they come and go. */
#define pr_fmt(fmt) "evring: " fmt

#include <linux/module.h>
#include <linux/slab.h>
#include <evring/private/site.h>
#include "control/bind.h"
#include "control/modlog.h"
#include "feeds/site_labels.h"
#include "feeds/table.h"

static DEFINE_PER_CPU(struct evring_unwatched, never_collected);
static struct evring_class unbound_class = { .unwatched = &never_collected };

/* Sites for which no class could be made. They stay off, and each new recording tries again. */
static LIST_HEAD(failed_sites);

static int refuse_value(const char *value, const struct kernel_param *param)
{
	return -EPERM;
}

const struct kernel_param_ops __evring_site_ops = { .set = refuse_value };
EXPORT_SYMBOL_GPL(__evring_site_ops);

static struct evring_site *site_of(const struct kernel_param *param)
{
	return param->ops == &__evring_site_ops ? param->arg : NULL;
}

static void name_tracepoint(char *name, const struct evring_site *site)
{
	snprintf(name, EVENTHEADER_NAME_MAX, "%s_L%xK%llx%s", site->provider->name,
		 site->header.level, site->keyword, site->provider->options);
}

static struct evring_class *get_class(const struct evring_site *site)
{
	char tracepoint[EVENTHEADER_NAME_MAX];
	struct evring_class_key key = {
		.tracepoint = tracepoint,
		.raw.header = site->header,
		.raw.metadata = site->metadata,
		.raw.metadata_size = site->metadata_size,
		.raw.nr_activity_ids = site->nr_activity_ids,
		.raw.class_flags = site->test_only ? EVRING_CLASS_TEST_ONLY : 0,
	};
	struct evring_class *class;
	char *metadata;
	int size;

	if (site->metadata_size > U16_MAX)
		return ERR_PTR(-E2BIG);
	name_tracepoint(tracepoint, site);
	if (!site->nr_lists)
		return evring_class_get(&key);
	metadata = kvmalloc(U16_MAX, GFP_KERNEL);
	size = metadata ? evring_site_metadata(site, metadata) : -ENOMEM;
	key.raw.metadata = metadata;
	key.raw.metadata_size = size;
	class = size < 0 ? ERR_PTR(size) : evring_class_get(&key);
	kvfree(metadata);
	return class;
}

/* Tell the recordings that select @site that they lack its events. Memory may be short. */
static noinline void mark_incomplete(const struct evring_site *site)
{
	char tracepoint[EVENTHEADER_NAME_MAX], event[EVENTHEADER_NAME_MAX];
	size_t size = evring_name_size(site->metadata);
	struct evring_names names = {
		.tracepoint = tracepoint,
		.provider = site->provider->name,
		.keyword = site->keyword,
		.level = site->header.level,
	};

	name_tracepoint(tracepoint, site);
	if (size < sizeof(event)) {
		memcpy(event, site->metadata, size);
		event[evring_name_unescape(event, size)] = '\0';
		names.event = event;
	}
	evring_mark_incomplete(&names);
}

/* Give a site of failed_sites its class, and switch it on if that is wanted. */
static int connect_site(struct evring_site *site)
{
	struct evring_class *class = get_class(site);

	if (IS_ERR(class)) {
		mark_incomplete(site);
		return PTR_ERR(class);
	}
	site->class = class;
	list_move(&site->link, &class->sites);
	if (class->attached)
		static_branch_enable(&site->key);
	return evring_feed_add_class(&evring_sites_feed, class);
}

/* A parameter's callbacks may run even after this, so sites are left with a class. */
static void remove_site(struct evring_site *site)
{
	struct evring_class *class;

	if (!site->class)
		return;
	list_del_init(&site->link);
	class = xchg(&site->class, &unbound_class);
	if (class == &unbound_class)
		return;
	if (list_empty(&class->sites))
		evring_feed_remove_class(class);
	evring_class_put(class);
}

static void remove_sites(struct module *module)
{
	unsigned int i, level;

	for (i = 0; i < module->num_kp; i++) {
		struct evring_site *sites = site_of(&module->kp[i]);

		for (level = 0; sites && level < sites->nr_levels; level++)
			remove_site(&sites[level]);
	}
}

static const char *explain(int error)
{
	switch (error) {
	case -ENOSPC:
		return "too many classes or filters; unload a traced module or end a recording";
	case -ELOOP:
		return "its structs nest more than " __stringify(EVRING_MAX_DEPTH) " deep";
	case -E2BIG:
		return "its names exceed 65535 bytes";
	case -ENOMEM:
		return "out of memory";
	default:
		return "its definition is malformed";
	}
}

/* Nothing that fails here stops the module from loading: it only goes untraced. */
static void add_site(struct evring_site *site, struct module *module)
{
	int error;

	site->class = &unbound_class;
	list_add_tail(&site->link, &failed_sites);
	error = connect_site(site);
	if (error)
		pr_err_ratelimited("%s: cannot record %s:%s: %s\n", module->name,
				   site->provider->name, (const char *)site->metadata,
				   explain(error));
}

static void add_sites(struct module *module)
{
	unsigned int i = module->num_kp, level;

	/* gcc emits a file's sites last to first, and the first bound get the short ids. */
	while (i--) {
		struct evring_site *sites = site_of(&module->kp[i]);

		for (level = 0; sites && level < sites->nr_levels; level++) {
			if (sites->nr_levels > 1)
				sites[level].header.level = level + 1;
			add_site(&sites[level], module);
		}
	}
}

static int module_changed(struct notifier_block *block, unsigned long state, void *module)
{
	mutex_lock(&evring_lock);
	if (state == MODULE_STATE_COMING)
		add_sites(module);
	else if (state == MODULE_STATE_GOING)
		remove_sites(module);
	mutex_unlock(&evring_lock);
	evring_modlog_note(module, state);
	return NOTIFY_OK;
}

/* Priority 0 comes after the notifier that sets up the module's static keys. */
static struct notifier_block module_notifier = { .notifier_call = module_changed };

/* A module with sites depends on this one, so none is loaded yet. */
static int sites_init(void)
{
	return register_module_notifier(&module_notifier);
}

static void sites_exit(void)
{
	unregister_module_notifier(&module_notifier);
}

static void retry_failed_sites(struct evring_session *session)
{
	struct evring_site *site, *next;

	list_for_each_entry_safe(site, next, &failed_sites, link) {
		connect_site(site);
		cond_resched();
	}
}

static int enable_sites(struct evring_class *class)
{
	struct evring_site *site;

	list_for_each_entry(site, &class->sites, link)
		static_branch_enable(&site->key);
	return 0;
}

static void disable_sites(struct evring_class *class)
{
	struct evring_site *site;

	list_for_each_entry(site, &class->sites, link)
		static_branch_disable(&site->key);
}

const struct evring_feed evring_sites_feed = {
	.init = sites_init,
	.exit = sites_exit,
	.match = retry_failed_sites,
	.attach = enable_sites,
	.detach = disable_sites,
};

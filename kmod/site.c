// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Finds the call sites of modules as they come and go. */
#define pr_fmt(fmt) "evring: " fmt

#include <linux/module.h>
#include <evring/private/site.h>
#include "bind.h"
#include "modlog.h"
#include "site.h"

static DEFINE_PER_CPU(struct evring_unwatched, never_collected);
static struct evring_class unbound_class = { .unwatched = &never_collected };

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

static int add_site(struct evring_site *site)
{
	char tracepoint[EVENTHEADER_NAME_MAX];
	struct evring_class *class;
	struct evring_class_key key = {
		.tracepoint = tracepoint,
		.raw.header = site->header,
		.raw.metadata = site->metadata,
		.raw.metadata_size = site->metadata_size,
		.raw.nr_activity_ids = site->nr_activity_ids,
		.raw.class_flags = site->test_only ? EVRING_CLASS_TEST_ONLY : 0,
	};

	if (site->metadata_size > U16_MAX)
		return -E2BIG;
	snprintf(tracepoint, sizeof(tracepoint), "%s_L%xK%llx%s", site->provider->name,
		 site->header.level, site->keyword, site->provider->options);
	class = evring_class_get(&key);
	if (IS_ERR(class))
		return PTR_ERR(class);
	site->class = class;
	list_add(&site->link, &class->sites);
	return evring_bind_class(class);
}

/* A parameter's callbacks may run even after this, so sites are left with a class. */
static void remove_sites(struct module *module)
{
	unsigned int i;

	for (i = 0; i < module->num_kp; i++) {
		struct evring_site *site = site_of(&module->kp[i]);

		if (site && site->class && site->class != &unbound_class) {
			list_del(&site->link);
			evring_class_put(xchg(&site->class, &unbound_class));
		}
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

/* A module whose events could go missing in silence does not load. */
static int add_sites(struct module *module)
{
	unsigned int i = module->num_kp;

	/* gcc emits a file's sites last to first, and the first bound get the short ids. */
	while (i--) {
		struct evring_site *site = site_of(&module->kp[i]);
		int error = site ? add_site(site) : 0;

		if (error) {
			pr_err("%s: cannot add %s:%s: %s\n", module->name, site->provider->name,
			       (const char *)site->metadata, explain(error));
			remove_sites(module);
			return error;
		}
	}
	return 0;
}

static int module_changed(struct notifier_block *block, unsigned long state, void *module)
{
	int error = 0;

	mutex_lock(&evring_lock);
	if (state == MODULE_STATE_COMING)
		error = add_sites(module);
	else if (state == MODULE_STATE_GOING)
		remove_sites(module);
	mutex_unlock(&evring_lock);
	if (!error)
		evring_modlog_note(module, state);
	return notifier_from_errno(error);
}

/* Priority 0 comes after the notifier that sets up the module's static keys. */
static struct notifier_block module_notifier = { .notifier_call = module_changed };

/* A module with sites depends on this one, so none is loaded yet. */
int __init evring_sites_init(void)
{
	return register_module_notifier(&module_notifier);
}

void evring_sites_exit(void)
{
	unregister_module_notifier(&module_notifier);
}

/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Writing the meanings of a site's fields, with their tables of names, into its metadata. */
#ifndef _EVRING_SITE_LABELS_H
#define _EVRING_SITE_LABELS_H

#include <evring/private/site.h>

/* Fill the U16_MAX bytes at @text. Return how many are used, or -E2BIG. */
int evring_site_metadata(const struct evring_site *site, char *text);

#endif

// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <strings.h>
#include "base/error.h"
#include "base/url.h"
#include "codec/schemes.h"

static const struct {
	const char *name, *choices;
	const char *schemes[EVRING_NR_COMPRESSIONS + 1];
} stages[EVRING_NR_STAGES] = {
	{ "compression", "zstd, gzip, bzip2 or xz", { "none", "bzip2", "gzip", "xz", "zstd" } },
	{ "encryption", "aes-256-gcm", { "none", "aes-256-gcm" } },
	{ "checksum", "crc32, md5 or sha1", { "none", "md5", "sha1", "crc32" } },
};

static const char *const other_names[][2] = {
	{ "bz2", "bzip2" }, { "gz", "gzip" }, { "zst", "zstd" }, { "sha-1", "sha1" },
	{ "crc-32", "crc32" },
};

const char *evring_stage_name(enum evring_stage stage)
{
	return stages[stage].name;
}

const char *evring_scheme_name(enum evring_stage stage, uint8_t number)
{
	return number ? stages[stage].schemes[number] : NULL;
}

int evring_scheme_parse(enum evring_stage stage, const char *name, uint8_t *number)
{
	const char *usual = name ?: "none";

	for (size_t i = 0; i < sizeof(other_names) / sizeof(other_names[0]); i++)
		if (!strcasecmp(usual, other_names[i][0]))
			usual = other_names[i][1];
	for (*number = 0; stages[stage].schemes[*number]; ++*number)
		if (!strcasecmp(usual, stages[stage].schemes[*number]))
			return 0;
	*number = 0;
	return evring_fail(EINVAL, "there is no %s '%.40s'; choose %s", stages[stage].name, name,
			   stages[stage].choices);
}

int evring_schemes_choose(struct evring_schemes *schemes, const char *path,
			  const struct evring_storage_options *options)
{
	bool encrypt = options && options->flags & EVRING_STORAGE_ENCRYPT;
	int err;

	*schemes = (struct evring_schemes){};
	if (!options)
		return 0;
	if (options->flags & ~EVRING_STORAGE_ENCRYPT)
		return evring_fail(EINVAL, "unknown storage flags; start from %s",
				   "EVRING_STORAGE_DEFAULTS");
	if (encrypt && !options->key)
		return evring_fail(EINVAL, "encryption needs a key; give --key-file FILE");
	if (options->key && !encrypt && !evring_is_url(path))
		return evring_fail(EINVAL, "a key alone encrypts nothing; add --encrypt");
	schemes->key = options->key;
	schemes->unchecked = options->checksum;
	schemes->of[EVRING_ENCRYPTION] = encrypt ? EVRING_ENCRYPT_AES : 0;
	err = evring_scheme_parse(EVRING_COMPRESSION, options->compression,
				  &schemes->of[EVRING_COMPRESSION]);
	if (err)
		return err;
	return evring_scheme_parse(EVRING_CHECKSUM, options->checksum,
				   &schemes->of[EVRING_CHECKSUM]);
}

/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The options for schemes, which record and convert share. */
#ifndef EVRING_CLI_ARGS_STORAGE_H
#define EVRING_CLI_ARGS_STORAGE_H

#include <evring/evring.h>

enum {
	CLI_OPTION_COMPRESS = 0x1c0,
	CLI_OPTION_ENCRYPT,
	CLI_OPTION_CHECKSUM,
};

#define CLI_STORAGE_OPTIONS						\
	{ "compress", required_argument, NULL, CLI_OPTION_COMPRESS },	\
	{ "encrypt", no_argument, NULL, CLI_OPTION_ENCRYPT },		\
	{ "checksum", required_argument, NULL, CLI_OPTION_CHECKSUM }
#define CLI_STORAGE_HELP								\
	"      --compress NAME  each packet: zstd (the best choice), gzip, bzip2 or xz\n"	\
	"      --encrypt        each packet, with AES-256-GCM and the last --key-file\n"	\
	"      --checksum NAME  for each packet: crc32 (the default), md5, sha1 or none\n"

/* Take @option from cli_getopt(), if it is one of CLI_STORAGE_OPTIONS. */
static inline bool cli_storage_option(struct evring_storage_options *storage, int option,
				      const char *argument)
{
	if (option == CLI_OPTION_COMPRESS)
		storage->compression = argument;
	else if (option == CLI_OPTION_CHECKSUM)
		storage->checksum = argument;
	else if (option == CLI_OPTION_ENCRYPT)
		storage->flags |= EVRING_STORAGE_ENCRYPT;
	else
		return false;
	return true;
}

#endif

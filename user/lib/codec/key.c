// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <stdlib.h>
#include <string.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>
#include <urcu-pointer.h>
#include "base/error.h"
#include "codec/key.h"

#define MIN_SECRET	32
#define MAX_FILE	4096
#define MAX_PURPOSE	16
#define HOW_TO_MAKE	"make one with 'openssl rand -hex 32 >FILE'"

struct evring_key {
	struct evring_key *next;
	uint8_t secret[EVRING_KEY_SIZE];
};

static struct evring_key *loaded;

/*
 * Leave out of @data what an editor or a shell may add to the ASCII of a key: white
 * space, a byte-order mark, the zeros of UTF-16. Return false if it is not text.
 */
static bool extract_text(const uint8_t *data, size_t size, char *text)
{
	size_t at = 0;

	if (size >= 3 && !memcmp(data, "\xef\xbb\xbf", 3))
		at = 3;
	else if (size >= 2 && (!memcmp(data, "\xff\xfe", 2) || !memcmp(data, "\xfe\xff", 2)))
		at = 2;
	for (; at < size; at++) {
		if (data[at] > ' ' && data[at] <= '~')
			*text++ = (char)data[at];
		else if (!strchr(" \t\r\n", data[at]))
			return false;
	}
	*text = '\0';
	return true;
}

/* Hexadecimal text stands for its bytes, and other text for itself. */
static int digest_secret(const char *path, uint8_t *data, size_t size, uint8_t *secret)
{
	char text[MAX_FILE + 2];
	bool is_text = extract_text(data, size, text);

	if (size > MAX_FILE)
		return evring_fail(EINVAL, "%s has over %d bytes, so it is no key file; %s", path,
				   MAX_FILE, HOW_TO_MAKE);
	if (is_text) {
		size = strlen(text);
		memcpy(data, text, size);
	}
	if (size < MIN_SECRET)
		return evring_fail(EINVAL, "the key in %s has %zu of the %d %s it needs; %s", path,
				   size, MIN_SECRET, is_text ? "characters" : "bytes", HOW_TO_MAKE);
	if (is_text && !(size % 2) && !text[strspn(text, "0123456789abcdefABCDEF")])
		OPENSSL_hexstr2buf_ex(data, MAX_FILE, &size, text, '\0');
	explicit_bzero(text, sizeof(text));
	return SHA256(data, size, secret) ? 0 : evring_no_memory();
}

static int read_secret(const char *path, uint8_t *secret)
{
	FILE *file = fopen(path, "rbe");
	uint8_t data[MAX_FILE + 1];
	size_t size = file ? fread(data, 1, sizeof(data), file) : 0;
	int err;

	if (!file || ferror(file))
		err = evring_fail(errno, "cannot read the key file %s: %m%s", path,
				  errno == ENOENT ? "; " HOW_TO_MAKE : "");
	else
		err = digest_secret(path, data, size, secret);
	if (file)
		fclose(file);
	explicit_bzero(data, sizeof(data));
	return err;
}

const struct evring_key *evring_key_load(const char *path)
{
	struct evring_key *key = calloc(1, sizeof(*key));

	if (key ? read_secret(path, key->secret) : evring_no_memory()) {
		free(key);
		return NULL;
	}
	/* Publishes the secret. Pairs with rcu_dereference() in evring_key_find(). */
	do {
		key->next = rcu_dereference(loaded);
	} while (rcu_cmpxchg_pointer(&loaded, key->next, key) != key->next);
	return key;
}

int evring_key_derive(const struct evring_key *key, const char *purpose, const uint8_t uuid[16],
		      uint8_t derived[EVRING_KEY_SIZE])
{
	uint8_t input[16 + MAX_PURPOSE];
	uint8_t *end = mempcpy(mempcpy(input, uuid, 16), purpose, strnlen(purpose, MAX_PURPOSE));

	return HMAC(EVP_sha256(), key->secret, sizeof(key->secret), input, end - input, derived,
		    NULL) ? 0 : evring_no_memory();
}

int evring_key_id(const struct evring_key *key, const uint8_t uuid[16], unsigned int version,
		  char id[EVRING_KEY_ID_SIZE])
{
	uint8_t derived[EVRING_KEY_SIZE];
	int err = evring_key_derive(key, version == 1 ? "id" : "id2", uuid, derived);

	if (!err)
		OPENSSL_buf2hexstr_ex(id, EVRING_KEY_ID_SIZE, NULL, derived, EVRING_KEY_ID_SIZE / 2,
				      '\0');
	return err;
}

const struct evring_key *evring_key_find(const uint8_t uuid[16], unsigned int version,
					 const char *id)
{
	const struct evring_key *first = rcu_dereference(loaded);
	char its_id[EVRING_KEY_ID_SIZE];

	for (const struct evring_key *key = first; key; key = key->next)
		if (!evring_key_id(key, uuid, version, its_id) && !strcmp(id, its_id))
			return key;
	if (first)
		evring_fail(EKEYREJECTED, "it is encrypted with another key; give --key-file %s",
			    "the file that it was written with");
	else
		evring_fail(ENOKEY, "it is encrypted; give its key with --key-file FILE");
	return NULL;
}

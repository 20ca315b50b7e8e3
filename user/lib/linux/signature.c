// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "base/error.h"
#include "base/nearest.h"
#include "linux/c_value.h"
#include "linux/signature.h"

#define WORD sizeof(uint64_t)

/* A result of more than two words goes to an address that the caller gives. */
#ifdef __aarch64__
#define NR_REGISTERS		8
#define RESULT_TAKES_A_WORD	false
#else
#define NR_REGISTERS		6
#define RESULT_TAKES_A_WORD	true
#endif

/* Return how many words an argument takes from @word on, or 0 if there is no telling. */
static unsigned int count_words(struct evring_type type, unsigned int word)
{
	size_t size = evring_type_size(type);

	if (!size || word >= EVRING_MAX_CALL_WORDS)
		return 0;
	if (size <= WORD)
		return 1;
	/* A pair goes to the stack rather than be split, and a 128-bit integer may be aligned. */
	if (size > 2 * WORD || word + 2 > NR_REGISTERS || btf_is_int(evring_type_plain(type)))
		return 0;
	return 2;
}

void evring_signature_init(struct evring_signature *signature, struct evring_type prototype,
			   const struct btf *kernel)
{
	const struct btf_type *type = prototype.btf ? evring_type_plain(prototype) : NULL;
	unsigned int word;

	*signature = (struct evring_signature){ .result.name = EVRING_RESULT_FIELD };
	signature->kernel = kernel;
	if (!type || !btf_is_func_proto(type))
		return;
	signature->result.type = (struct evring_type){ prototype.btf, type->type };
	word = RESULT_TAKES_A_WORD && evring_type_size(signature->result.type) > 2 * WORD;
	/* A type of 0 stands for "...". */
	for (int i = 0; i < btf_vlen(type) && btf_params(type)[i].type; i++) {
		struct evring_argument argument = {
			.name = btf__name_by_offset(prototype.btf, btf_params(type)[i].name_off),
			.type = { prototype.btf, btf_params(type)[i].type },
			.word = word,
		};
		unsigned int nr_words = count_words(argument.type, word);

		signature->is_partial = !nr_words;
		if (signature->is_partial)
			return;
		signature->arguments[signature->count++] = argument;
		word += nr_words;
	}
}

static void add_raw_word(struct evring_callee *callee, bool to_stop, const char *name, uint8_t word)
{
	evring_callee_add(callee, to_stop, &(struct evring_call_field){
		.name = name, .format = EVENTHEADER_FORMAT_HEX,
		.value = { .size = WORD, .word = word },
	});
}

static void add_argument(const struct evring_signature *signature, struct evring_callee *callee,
			 const struct evring_argument *argument)
{
	bool to_stop = argument == &signature->result;
	size_t size = evring_type_size(argument->type);
	char name[EVENTHEADER_NAME_MAX];
	struct evring_call_field field = { .name = name, .value.word = argument->word };

	if (*argument->name)
		snprintf(name, sizeof(name), "%s", argument->name);
	else
		snprintf(name, sizeof(name), "arg%td", argument - signature->arguments + 1);
	if (argument->is_fetched) {
		evring_expression_add(callee, to_stop, name, argument->type, argument->word, NULL);
	} else if (size && size <= WORD) {
		evring_c_value_add(callee, to_stop, &field, argument->type);
	} else if (size && !to_stop) {
		for (uint8_t half = 0; half < 2; half++) {
			snprintf(name, sizeof(name), "%s.%u", argument->name, half);
			add_raw_word(callee, to_stop, name, argument->word + half);
		}
	}
}

void evring_signature_describe(const struct evring_signature *signature,
			       struct evring_callee *callee)
{
	for (unsigned int i = 0; i < signature->count; i++)
		add_argument(signature, callee, &signature->arguments[i]);
	if (signature->result.type.btf)
		add_argument(signature, callee, &signature->result);
	else
		add_raw_word(callee, true, EVRING_RESULT_FIELD, 0);
}

struct evring_argument *evring_signature_root(struct evring_signature *signature,
					      const char *expression)
{
	size_t size;
	const char *root = evring_expression_root(expression, &size);
	struct evring_nearest nearest = { .word = strndupa(root, size) };

	if (!signature->result.type.btf) {
		evring_fail(ENOENT, "its types are not known");
		return NULL;
	}
	for (unsigned int i = 0; i < signature->count; i++) {
		if (!strcmp(signature->arguments[i].name, nearest.word))
			return &signature->arguments[i];
		evring_nearest_offer(&nearest, signature->arguments[i].name);
	}
	if (!strcmp(nearest.word, EVRING_RESULT_FIELD))
		return &signature->result;
	evring_fail(ENOENT, "it has no argument '%s'%s", nearest.word,
		    evring_nearest_hint(&nearest));
	return NULL;
}

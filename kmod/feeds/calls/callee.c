// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/random.h>
#include <linux/slab.h>
#include "control/bind.h"
#include "feeds/arrivals.h"
#include "feeds/calls/callee.h"
#include "feeds/calls/fetch.h"
#include "write/scratch.h"

#define CPU_BITS	16

/* The upper half of every call's activity id, which sets it apart from users' and other boots'. */
static u64 id_prefix __read_mostly;
static DEFINE_PER_CPU(u64, last_serial);

static bool is_sound(const struct evring_call_value *value, const struct evring_field *field,
		     unsigned int nr_words)
{
	if (field->array || value->reserved || value->word >= nr_words ||
	    value->nr_offsets > EVRING_MAX_OFFSETS)
		return false;
	if (field->encoding == EVENTHEADER_ENCODING_ZSTRING8)
		return value->nr_offsets && value->size;
	if (!is_power_of_2(value->size) || value->size > sizeof(u64) ||
	    value->shift + value->bits > 8 * value->size || (value->shift && !value->bits))
		return false;
	if (value->nr_offsets)
		return evring_is_optional_integer(field);
	return evring_is_fixed(field->encoding) && value->size == evring_unit_size(field->encoding);
}

/* Whether the values make records that can be walked, and that fit the scratch buffer. */
static bool are_sound(const struct evring_call_value *values, const struct evring_class *class,
		      unsigned int nr_words)
{
	size_t text = 0;
	unsigned int i;

	BUILD_BUG_ON(2 * EVENTHEADER_ACTIVITY_ID_SIZE + EVRING_MAX_CALL_TEXT +
		     EVRING_MAX_CALL_VALUES * (sizeof(u16) + sizeof(u64)) > EVRING_SCRATCH_SIZE);
	for (i = 0; i < class->nr_fields; i++) {
		if (!is_sound(&values[i], &class->fields[i], nr_words))
			return false;
		if (class->fields[i].encoding == EVENTHEADER_ENCODING_ZSTRING8)
			text += max_t(size_t, values[i].size, sizeof(EVRING_UNREAD));
	}
	return text <= EVRING_MAX_CALL_TEXT;
}

static int get_class(struct evring_callee *callee, unsigned int which, u64 session,
		     const struct evring_ioc_call *request)
{
	bool is_stop = which == EVRING_CALL_STOP;
	u16 size = request->metadata_size[is_stop];
	struct evring_class_key key = {
		.tracepoint = request->flags & EVRING_CALL_SYSCALL ? EVRING_SYSCALLS "_L4K0" :
								     EVRING_FUNCTIONS "_L4K0",
		.session = session,
		.raw.header = {
			.flags = EVENTHEADER_FLAG_POINTER64 | EVENTHEADER_FLAG_LITTLE_ENDIAN |
				 EVENTHEADER_FLAG_EXTENSION,
			.opcode = is_stop ? EVENTHEADER_OPCODE_STOP : EVENTHEADER_OPCODE_START,
			.level = EVRING_INFO,
		},
		.raw.metadata = vmemdup_user(u64_to_user_ptr(request->metadata[is_stop]), size),
		.raw.metadata_size = size,
		.raw.nr_activity_ids = which == EVRING_CALL_NESTED_START ? 2 : 1,
	};
	struct evring_class *class;

	if (IS_ERR(key.raw.metadata))
		return PTR_ERR(key.raw.metadata);
	mutex_lock(&evring_lock);
	evring_arrivals_progress();
	id_prefix = id_prefix ?: get_random_u64() | 1;
	class = evring_class_get(&key);
	mutex_unlock(&evring_lock);
	kvfree(key.raw.metadata);
	if (IS_ERR(class))
		return PTR_ERR(class);
	callee->classes[which] = class;
	return 0;
}

static int check_values(struct evring_callee *callee, unsigned int nr_values, bool is_syscall)
{
	const struct evring_class *start = callee->classes[EVRING_CALL_START];
	const struct evring_class *stop = callee->classes[EVRING_CALL_STOP];
	unsigned int i;

	if (start->nr_fields + stop->nr_fields != nr_values ||
	    !are_sound(callee->values, start,
		       is_syscall ? EVRING_SYSCALL_NUMBER_WORD + 1 : EVRING_MAX_CALL_WORDS) ||
	    !are_sound(callee->values + start->nr_fields, stop, 1))
		return -EINVAL;
	for (i = 0; i < start->nr_fields; i++)
		callee->nr_words = max(callee->nr_words, callee->values[i].word + 1U);
	return 0;
}

int evring_callee_init(struct evring_callee *callee, struct evring_session *session,
		       const struct evring_ioc_call *request)
{
	bool is_syscall = request->flags & EVRING_CALL_SYSCALL;
	unsigned int which;
	void *copy;
	int error;

	if (request->nr_values > EVRING_MAX_CALL_VALUES || !request->metadata_size[0] ||
	    !request->metadata_size[1])
		return -EINVAL;
	copy = strndup_user(u64_to_user_ptr(request->target), EVENTHEADER_NAME_MAX);
	if (IS_ERR(copy))
		return PTR_ERR(copy);
	callee->target = copy;
	copy = vmemdup_user(u64_to_user_ptr(request->values),
			    request->nr_values * sizeof(*callee->values));
	if (IS_ERR(copy))
		return PTR_ERR(copy);
	callee->values = copy;
	for (which = 0; which < EVRING_CALL_CLASSES - is_syscall; which++) {
		error = get_class(callee, which, session->id, request);
		if (error)
			return error;
	}
	return check_values(callee, request->nr_values, is_syscall);
}

#define for_each_class(which, callee) \
	for (which = 0; which < EVRING_CALL_CLASSES && (callee)->classes[which]; which++)

void evring_callee_exit(struct evring_callee *callee)
{
	unsigned int which;

	for_each_class(which, callee)
		evring_class_put(callee->classes[which]);
	kvfree(callee->values);
	kfree(callee->target);
}

void evring_callee_add(struct evring_callee *callee, const struct evring_feed *feed)
{
	unsigned int which;

	for_each_class(which, callee)
		evring_feed_add_class(feed, callee->classes[which]);
}

void evring_callee_remove(struct evring_callee *callee)
{
	unsigned int which;

	for_each_class(which, callee)
		if (callee->classes[which]->feed)
			evring_feed_remove_class(callee->classes[which]);
}

void evring_callee_missed(struct evring_callee *callee, u64 nr_calls)
{
	evring_class_missed(callee->classes[EVRING_CALL_START], nr_calls);
	evring_class_missed(callee->classes[EVRING_CALL_STOP], nr_calls);
}

static __always_inline u8 *put_id(u8 *to, u64 serial)
{
	const struct {
		u64 prefix;
		__be64 serial;
	} id = { id_prefix, cpu_to_be64(serial) };

	__builtin_memcpy(to, &id, sizeof(id));
	return to + sizeof(id);
}

/* A word is stored whole, and the next field overwrites what does not belong to it. */
static __always_inline u8 *put_values(u8 *to, const struct evring_class *class,
				      const struct evring_call_value *values,
				      const unsigned long *words)
{
	const struct evring_call_value *value, *end = values + class->nr_fields;

	for (value = values; value < end; value++) {
		if (unlikely(value->nr_offsets)) {
			to = evring_fetch(to, value, &class->fields[value - values],
					  words[value->word],
					  !strcmp(class->names.provider, EVRING_SYSCALLS));
			continue;
		}
		__builtin_memcpy(to, &words[value->word], sizeof(*words));
		to += value->size;
	}
	return to;
}

static __always_inline u32 write_call(struct evring_class *class, u64 serial, u64 caller,
				      const struct evring_call_value *values,
				      const unsigned long *words,
				      const struct evring_origin *origin)
{
	u8 *payload = evring_scratch_get(), *end;
	u32 channels = U32_MAX;

	if (likely(payload)) {
		end = put_id(payload, serial);
		if (caller)
			end = put_id(end, caller);
		end = put_values(end, class, values, words);
		channels = evring_write_class(class,
					      &(struct evring_payload){ payload, end - payload },
					      origin);
	} else {
		evring_lose_class(class);
	}
	evring_scratch_put();
	return channels;
}

bool evring_call_start(const struct evring_callee *callee, struct evring_call *call, u64 caller,
		       const unsigned long *words, struct evring_origin *origin)
{
	struct evring_class *class = callee->classes[EVRING_CALL_START + !!caller];

	if (hlist_empty(&class->bindings))
		return false;
	call->serial = this_cpu_add_return(last_serial, BIT(CPU_BITS)) | raw_smp_processor_id();
	origin->skip_own = true;
	call->channels = write_call(class, call->serial, caller, callee->values, words, origin);
	return call->channels || READ_ONCE(callee->classes[EVRING_CALL_STOP]->fields_are_tested);
}

void evring_call_stop(const struct evring_callee *callee, const struct evring_call *call,
		      unsigned long result, struct evring_origin *origin)
{
	origin->skip_own = !call->channels;
	origin->ends_call = true;
	origin->channels = call->channels;
	write_call(callee->classes[EVRING_CALL_STOP], call->serial, 0,
		   callee->values + callee->classes[EVRING_CALL_START]->nr_fields, &result, origin);
}

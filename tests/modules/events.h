/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM test_events

#if !defined(_EVRING_TEST_EVENTS_H) || defined(TRACE_HEADER_MULTI_READ)
#define _EVRING_TEST_EVENTS_H

#include <linux/tracepoint.h>

TRACE_EVENT(test_stage,
	TP_PROTO(const char *name, int number),
	TP_ARGS(name, number),
	TP_STRUCT__entry(
		__field(u8, small)
		__field(long, negative)
		__array(u16, pair, 2)
		__dynamic_array(char, name, strlen(name) + 1)
		__dynamic_array(u32, squares, 3)
		__field(void *, address)
	),
	TP_fast_assign(
		__entry->small = number;
		__entry->negative = -number;
		__entry->pair[0] = number;
		__entry->pair[1] = 1000 + number;
		memcpy(__get_dynamic_array(name), name, strlen(name) + 1);
		memcpy(__get_dynamic_array(squares), ((u32[]){ 1, 400, 90000 }), 3 * sizeof(u32));
		__entry->address = (void *)0x1000;
	),
	TP_printk("%s %ld", __get_str(name), __entry->negative)
);

TRACE_EVENT(test_large,
	TP_PROTO(unsigned int size),
	TP_ARGS(size),
	TP_STRUCT__entry(__dynamic_array(char, text, size + 1)),
	TP_fast_assign(
		memset(__get_dynamic_array(text), 'x', size);
		__get_str(text)[size] = '\0';
	),
	TP_printk("%s", __get_str(text))
);

/* Types and print formats of the kinds that the kernel's own events use. */
TRACE_EVENT(test_odd,
	TP_PROTO(int state, unsigned int flags, void *handler),
	TP_ARGS(state, flags, handler),
	TP_STRUCT__entry(
		__array(char, mac, 6)
		__array(char, blob, 4)
		__dynamic_array(int, counts, 2)
		__dynamic_array(unsigned long, words, 1)
		__dynamic_array(__le32, little, 1)
		__field(__be16, port)
		__field(__be32, sequence)
		__array(u8, ip, 4)
		__field(int, state)
		__field(unsigned int, flags)
		__field(dev_t, disk)
		__field(void *, handler)
	),
	TP_fast_assign(
		memcpy(__entry->mac, "\x52\x54\x00\x12\x34\xf6", 6);
		memcpy(__entry->blob, "a\0b\xff", 4);
		memcpy(__get_dynamic_array(counts), ((int[]){ -1000, 70000 }), 2 * sizeof(int));
		memcpy(__get_dynamic_array(words), ((long[]){ 1L << 40 }), sizeof(long));
		memcpy(__get_dynamic_array(little), ((__le32[]){ cpu_to_le32(70001) }), 4);
		__entry->port = htons(443);
		__entry->sequence = htonl(70002);
		memcpy(__entry->ip, "\xc0\x00\x02\x01", 4);
		__entry->state = state;
		__entry->flags = flags;
		__entry->disk = MKDEV(259, 3);
		__entry->handler = handler;
	),
	TP_printk("mac=%pM %*ph %s port=%u %pI4 state=%s flags=%s kind=%s%s at %ps after %u ms",
		  __entry->mac, 4, __entry->blob,
		  __print_array(__get_dynamic_array(counts), 2, sizeof(int)), ntohs(__entry->port),
		  __entry->ip, __print_symbolic(__entry->state, { -1, "GONE" }, { 2, "BUSY" }),
		  __print_flags(__entry->flags & 0xf, "|", { 1 << TEST_UNRESOLVED_SHIFT, "HIGH" },
				{ 1 | 2, "BOTH" }, { 1, "READ" }, { 2, "WRITE" }),
		  __print_symbolic((__entry->flags >> 4) & 3, { 0, "FILE" }, { 2, "PIPE" }),
		  __entry->flags & 0x100 ? " SYNC" : "", __entry->handler,
		  jiffies_to_msecs(__entry->state))
);

/* Building its record hits another tracepoint, or with @depth above 1, this one again. */
TRACE_EVENT(test_outer,
	TP_PROTO(void (*nest)(unsigned int depth), unsigned int depth),
	TP_ARGS(nest, depth),
	TP_STRUCT__entry(__field(unsigned int, depth)),
	TP_fast_assign(
		__entry->depth = depth;
		nest(depth - 1);
	),
	TP_printk("%u", __entry->depth)
);

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE events
#include <trace/define_trace.h>

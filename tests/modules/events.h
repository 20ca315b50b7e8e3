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

// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/slab.h>
#include "write/scratch.h"

DEFINE_PER_CPU(struct evring_scratch, evring_scratch);

int __init evring_scratch_init(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		void *buffers = kvmalloc_node(EVRING_NR_SCRATCH * EVRING_SCRATCH_SIZE, GFP_KERNEL,
					      cpu_to_node(cpu));

		if (!buffers) {
			evring_scratch_exit();
			return -ENOMEM;
		}
		per_cpu(evring_scratch.buffers, cpu) = buffers;
	}
	return 0;
}

void evring_scratch_exit(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		kvfree(per_cpu(evring_scratch.buffers, cpu));
}

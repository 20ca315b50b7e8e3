// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/irq_work.h>
#include <linux/kfifo.h>
#include <linux/sched/task.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include "feeds/marks.h"
#include "feeds/table.h"
#include "feeds/user_events.h"
#include "write/scratch.h"
#include "write/write.h"

#define QUEUE_SIZE	SZ_1M

/* The event follows it in the queue. */
struct queued_event {
	struct evring_late late;
	struct evring_class *any_event;
	size_t size;
};

struct evring_user_events {
	raw_spinlock_t lock;		/* for the next three */
	DECLARE_KFIFO_PTR(fifo, u8);
	unsigned int nr_waiting;	/* the one that the worker holds too */
	bool closed;

	/* Also those that no rule selects, so that their events need not wait. */
	struct xarray classes;
	struct irq_work kick;
	struct work_struct work;
	u8 event[EVRING_SCRATCH_SIZE];	/* the worker's */
	u8 space[QUEUE_SIZE];
};

/* By the session's id. */
static DEFINE_XARRAY(queues);

static bool dequeue(struct evring_user_events *queue, struct queued_event *queued,
		    bool finished_one)
{
	bool got;

	raw_spin_lock(&queue->lock);
	WRITE_ONCE(queue->nr_waiting, queue->nr_waiting - finished_one);
	got = kfifo_out(&queue->fifo, (u8 *)queued, sizeof(*queued)) &&
	      kfifo_out(&queue->fifo, queue->event, queued->size);
	raw_spin_unlock(&queue->lock);
	return got;
}

static void lose_here(void *class)
{
	evring_lose_class(class);
}

static void write_waiting(struct work_struct *work)
{
	struct evring_user_events *queue = container_of(work, struct evring_user_events, work);
	struct queued_event queued;
	bool again;

	for (again = false; dequeue(queue, &queued, again); again = true) {
		struct evring_class *any_event = queued.any_event;

		if (evring_emit_private(any_event->names.tracepoint, queue->event, queued.size,
					any_event->session, &queued.late) < 0) {
			preempt_disable();
			if (smp_call_function_single(queued.late.cpu, lose_here, any_event, true))
				lose_here(any_event);
			preempt_enable();
		}
		put_task_struct(queued.late.origin.task);
		cond_resched();
	}
}

static void start_worker(struct irq_work *kick)
{
	schedule_work(&container_of(kick, struct evring_user_events, kick)->work);
}

struct evring_user_events *evring_user_events_get(struct evring_session *session)
{
	struct evring_user_events *queue = xa_load(&queues, session->id);

	if (queue)
		return queue;
	queue = kvzalloc(sizeof(*queue), GFP_KERNEL | __GFP_NOWARN);
	if (!queue)
		return NULL;
	xa_init(&queue->classes);
	raw_spin_lock_init(&queue->lock);
	kfifo_init(&queue->fifo, queue->space, sizeof(queue->space));
	queue->kick = IRQ_WORK_INIT_HARD(start_worker);
	INIT_WORK(&queue->work, write_waiting);
	if (xa_insert(&queues, session->id, queue, GFP_KERNEL)) {
		kvfree(queue);
		return NULL;
	}
	return queue;
}

static bool enqueue(struct evring_user_events *queue, struct evring_class *any_event,
		    const void *event, size_t size, u8 padding)
{
	struct queued_event queued = {
		.late.origin = { .task = current, .time = evring_now(), .padding = padding },
		.late.cpu = smp_processor_id(),
		.late.known = &queue->classes,
		.any_event = any_event,
		.size = size,
	};
	bool room;

	/* Only system calls write user_events, so the lock need not keep out interrupts. */
	if (!in_task() || !size || size > sizeof(queue->event))
		return false;
	raw_spin_lock(&queue->lock);
	room = !queue->closed && kfifo_avail(&queue->fifo) >= sizeof(queued) + size;
	if (room) {
		get_task_struct(current);
		kfifo_in(&queue->fifo, (u8 *)&queued, sizeof(queued));
		kfifo_in(&queue->fifo, (const u8 *)event, size);
		WRITE_ONCE(queue->nr_waiting, queue->nr_waiting + 1);
		irq_work_queue(&queue->kick);
	}
	raw_spin_unlock(&queue->lock);
	return room;
}

void evring_user_events_write(struct evring_user_events *queue, struct evring_class *any_event,
			      const void *event, size_t size, const struct evring_origin *origin)
{
	if (!READ_ONCE(queue->nr_waiting) &&
	    evring_emit_known(any_event->names.tracepoint, event, size, any_event->session, origin))
		return;
	if (!enqueue(queue, any_event, event, size, origin->padding))
		evring_lose_class(any_event);
}

/* Write what is waiting, and from now on let nothing wait. */
static void close_queue(struct evring_session *session)
{
	struct evring_user_events *queue = xa_load(&queues, session->id);

	if (!queue)
		return;
	raw_spin_lock(&queue->lock);
	queue->closed = true;
	raw_spin_unlock(&queue->lock);
	irq_work_sync(&queue->kick);
	flush_work(&queue->work);
}

/* The queue is empty: it was closed, or else its session never ran. */
static void free_queue(struct evring_session *session)
{
	struct evring_user_events *queue = xa_erase(&queues, session->id);
	struct evring_class *class;
	unsigned long index;

	if (!queue)
		return;
	mutex_lock(&evring_lock);
	xa_for_each(&queue->classes, index, class)
		evring_class_put(class);
	mutex_unlock(&evring_lock);
	xa_destroy(&queue->classes);
	kvfree(queue);
}

const struct evring_feed evring_user_events_feed = {
	.flush = close_queue,
	.release = free_queue,
};

// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The file through which a consumer maps one ring, waits for it and takes its packets. */
#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/poll.h>
#include <linux/slab.h>
#include "compat/compat.h"
#include "dev/request.h"
#include "dev/ring_file.h"
#include "write/clock.h"

struct ring_file {
	struct file *session_file;	/* keeps the rest alive */
	struct evring_channel *channel;
	struct evring_buffer *buffer;
};

static void take(struct ring_file *ring_file, struct evring_ioc_take *request)
{
	struct evring_buffer *buffer = ring_file->buffer;
	struct evring_ring *ring = &buffer->ring;

	memset(request->offsets, 0, sizeof(request->offsets));
	request->state = 0;

	mutex_lock(&buffer->reader_lock);
	request->count = evring_ring_take(ring, request->offsets, request->max);
	if (buffer->stopped && request->max && !request->count) {
		/* Only now is there sure to be room, and no writer is left to mind the CPU. */
		preempt_disable();
		evring_ring_flush(ring, evring_now());
		preempt_enable();
		request->count = evring_ring_take(ring, request->offsets, request->max);
		if (!request->count)
			request->state = EVRING_RING_ENDED;
	}
	request->watermark = ring->watermark;
	mutex_unlock(&buffer->reader_lock);

	/* After the ring's barrier [A], this covers every id in the packets. See bind(). */
	request->nr_classes = READ_ONCE(ring_file->channel->nr_bindings);
}

static long ring_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	void __user *user = (void __user *)argument;
	struct evring_ioc_take request;
	int error;

	if (command != EVRING_IOC_TAKE)
		return -ENOTTY;
	error = evring_request_in(&request, sizeof(request), 0, user);
	if (error)
		return error;
	if (request.max > EVRING_TAKE_MAX)
		return -EINVAL;
	/* Packets that the caller cannot hear of would be lost without a count. */
	if (copy_to_user(user, &request, sizeof(request)))
		return -EFAULT;
	take(file->private_data, &request);
	return copy_to_user(user, &request, sizeof(request)) ? -EFAULT : 0;
}

static __poll_t ring_poll(struct file *file, poll_table *table)
{
	struct evring_buffer *buffer = ((struct ring_file *)file->private_data)->buffer;

	poll_wait(file, &buffer->readers, table);
	if (READ_ONCE(buffer->stopped))
		return EPOLLIN | EPOLLRDNORM | EPOLLHUP;
	return evring_ring_readable(&buffer->ring) ? EPOLLIN | EPOLLRDNORM : 0;
}

static int ring_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct evring_buffer *buffer = ((struct ring_file *)file->private_data)->buffer;

	/* Writers trust the packets' headers, so nothing may ever make these pages writable. */
	if (vma->vm_flags & (VM_WRITE | VM_EXEC))
		return -EPERM;
	vm_flags_mod(vma, VM_DONTCOPY | VM_DONTEXPAND | VM_DONTDUMP, VM_MAYWRITE | VM_MAYEXEC);
	return vm_map_pages(vma, buffer->pages, buffer->nr_pages);
}

static int ring_release(struct inode *inode, struct file *file)
{
	struct ring_file *ring_file = file->private_data;

	fput(ring_file->session_file);
	kfree(ring_file);
	return 0;
}

static const struct file_operations ring_operations = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = ring_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.poll = ring_poll,
	.mmap = ring_mmap,
	.release = ring_release,
};

struct file *evring_ring_file_open(struct file *session_file, struct evring_channel *channel,
				   struct evring_buffer *buffer)
{
	struct ring_file *ring_file = kmalloc(sizeof(*ring_file), GFP_KERNEL);
	struct file *file;

	if (!ring_file)
		return ERR_PTR(-ENOMEM);
	file = anon_inode_getfile("[evring]", &ring_operations, ring_file, O_RDONLY);
	if (IS_ERR(file))
		kfree(ring_file);
	else
		*ring_file = (struct ring_file){ get_file(session_file), channel, buffer };
	return file;
}

/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The size and flags that every ioctl's argument starts with. */
#ifndef _EVRING_REQUEST_H
#define _EVRING_REQUEST_H

#include <linux/uaccess.h>
#include <evring/abi.h>

/* Fill @request, of @size bytes, from a caller whose own may be longer. */
static inline int evring_request_in(void *request, size_t size, u32 known_flags, void __user *from)
{
	struct evring_ioc_control *start = request;
	u32 user_size;
	int error;

	if (get_user(user_size, (u32 __user *)from))
		return -EFAULT;
	/* No structure has grown yet, so a shorter one belongs to no release. */
	if (user_size < size)
		return -EINVAL;
	if (user_size > PAGE_SIZE)
		return -E2BIG;
	error = copy_struct_from_user(request, size, from, user_size);
	if (error)
		return error;
	return start->flags & ~known_flags ? -EINVAL : 0;
}

#endif

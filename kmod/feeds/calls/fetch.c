// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/highmem.h>
#include <linux/mm.h>
#include <linux/pagemap.h>
#include <linux/uaccess.h>
#include <shared/filter.h>
#include "feeds/calls/fetch.h"

#define CHUNK 64UL	/* of a string; it divides the size of a page */

/*
 * A program's constant strings often lie in a page that it has not touched yet. The fault would
 * sleep, but a mapping that has no private copies holds just what its file's cache does.
 */
static bool read_untouched(void *to, unsigned long address, size_t size)
{
	struct mm_struct *mm = current->mm;
	struct vm_area_struct *vma;
	struct page *page = NULL;
	bool is_read;

	if (!mm || !mmap_read_trylock(mm))
		return false;
	vma = vma_lookup(mm, address);
	if (vma && vma->vm_file && !vma->anon_vma && vma->vm_flags & VM_READ &&
	    !(vma->vm_flags & (VM_SPECIAL | VM_HUGETLB)))
		page = find_get_page(vma->vm_file->f_mapping,
				     vma->vm_pgoff + (address - vma->vm_start) / PAGE_SIZE);
	is_read = page && PageUptodate(page);
	if (is_read)
		memcpy_from_page(to, page, offset_in_page(address), size);
	if (page)
		put_page(page);
	mmap_read_unlock(mm);
	return is_read;
}

/* Within one page. A system call's pointers are the user's, and it holds no lock yet. */
static bool read_text(void *to, unsigned long address, size_t size, bool is_syscall)
{
	if (address >= TASK_SIZE_MAX && !is_syscall)
		return !copy_from_kernel_nofault(to, (void *)address, size);
	/* An interrupt would see the memory of whatever task it came upon. */
	if (!in_task())
		return false;
	return !copy_from_user_nofault(to, (void __user *)address, size) ||
	       (is_syscall && read_untouched(to, untagged_addr(address), size));
}

static u8 *put_word(u8 *to, const char *word)
{
	return memcpy(to, word, strlen(word) + 1) + strlen(word) + 1;
}

static u8 *put_text(u8 *to, unsigned long address, size_t room, bool is_syscall)
{
	size_t used, size, length;

	if (!address)
		return put_word(to, "(null)");
	for (used = 0; used < room - 1; used += size) {
		size = min(CHUNK - (address + used) % CHUNK, room - 1 - used);
		if (!read_text(to + used, address + used, size, is_syscall))
			return put_word(to, EVRING_UNREAD);
		length = strnlen(to + used, size);
		if (length < size)
			return to + used + length + 1;
	}
	to[used] = '\0';
	return to + used + 1;
}

static u8 *put_number(u8 *to, const struct evring_call_value *value, bool is_signed,
		      unsigned long address)
{
	u64 number = 0;
	u16 size = value->size;

	if (copy_from_kernel_nofault(&number, (void *)address, size))
		size = 0;
	if (value->bits) {
		number <<= 64 - value->shift - value->bits;
		number = is_signed ? (s64)number >> (64 - value->bits) :
				     number >> (64 - value->bits);
	}
	memcpy(to, &size, sizeof(size));
	memcpy(to + sizeof(size), &number, size);
	return to + sizeof(size) + size;
}

u8 *evring_fetch(u8 *to, const struct evring_call_value *value, const struct evring_field *field,
		 unsigned long word, bool is_syscall)
{
	bool is_text = field->encoding == EVENTHEADER_ENCODING_ZSTRING8;
	unsigned long address = word + value->offsets[0];
	unsigned int i;

	for (i = 1; i < value->nr_offsets; i++) {
		if (address < TASK_SIZE_MAX ||
		    copy_from_kernel_nofault(&address, (void *)address, sizeof(address)))
			goto unread;
		address += value->offsets[i];
	}
	if (is_text)
		return put_text(to, address, value->size, is_syscall);
	if (address >= TASK_SIZE_MAX)
		return put_number(to, value, evring_field_is_signed(field), address);
unread:
	if (is_text)
		return put_word(to, EVRING_UNREAD);
	return memset(to, 0, sizeof(u16)) + sizeof(u16);
}

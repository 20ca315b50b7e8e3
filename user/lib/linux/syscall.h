/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A system call's arguments, from the format of its entry in tracefs. */
#ifndef EVRING_LIB_LINUX_SYSCALL_H
#define EVRING_LIB_LINUX_SYSCALL_H

#include "linux/callee.h"

#define EVRING_SYSCALL_ENTRY	"sys_enter_"
/* Stands for the calls of 32-bit programs, and for numbers past the kernel's table. */
#define EVRING_OTHER_SYSCALL	"other"

/* Add the fields of the system call @name. */
int evring_syscall_describe(struct evring_callee *callee, const char *name);

#endif

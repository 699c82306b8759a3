/* The three ways to hook the entry of a wait. They differ in what they cost other syscalls, and in which
 * kernels and privileges allow them. */
#pragma once

#include <bpf/libbpf.h>

#include "probe/probe.h"

typedef struct SyscallHook SyscallHook;

/* Fails, cheaply, where this kind of hook cannot be had. */
SyscallHook *syscall_hook_new(Hook kind, GError **error);
void syscall_hook_free(SyscallHook *hook);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SyscallHook, syscall_hook_free)

/* Before and after the object is loaded. Both set errno when they fail. */
bool syscall_hook_prepare(SyscallHook *hook, struct bpf_object *object);
bool syscall_hook_attach(SyscallHook *hook, struct bpf_object *object);

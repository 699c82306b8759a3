/* One process, held by descriptor, so that a reused PID is never mistaken for it. Nothing here writes to,
 * signals or stops it. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "target/proc_text.h"

typedef struct Process Process;

/* `pid` is in our PID namespace. The error tells no such process, a thread's id and no privilege apart. */
Process *process_open(int32_t pid, GError **error);
void process_free(Process *process);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Process, process_free)

int32_t process_pid(const Process *process);
/* The process keeps the descriptor. It becomes readable when the process exits. */
int process_pidfd(const Process *process);
int32_t process_parent_pid(const Process *process);
/* The base name of the program, and of the script that an interpreter was given ("" if none). Printable.
 * No other argument is ever kept. */
char *process_program(const Process *process);
/* The name of its file, whatever script that runs; not printable. */
char *process_executable_name(const Process *process);
char *process_script(const Process *process);

typedef struct {
    uint64_t cpu_ns;
    uint64_t rss_bytes;
    uint32_t threads;
} ProcessUsage;

/* Cheap enough to call every second on hundreds of processes. False once the process is gone. */
bool process_usage(const Process *process, ProcessUsage *usage);

/* Reads as much of the range as is mapped, from its start, and returns how many bytes that was. */
size_t process_read(const Process *process, uint64_t address, void *buffer, size_t size);

/* Opens a regular file for reading, by its path inside the process's root. No link leads out of that
 * root, and a FIFO or a device is refused without being opened. A relative path starts at its working
 * directory. Returns a descriptor, or -1. */
int process_open_file(const Process *process, const char *path);
/* The same file's content; NULL if it cannot be read or is larger than `max_bytes`. */
GBytes *process_read_file(const Process *process, const char *path, size_t max_bytes);

/* The file behind one of its mappings, even if it was deleted or renamed. Returns a descriptor, or -1. */
int process_open_mapped(const Process *process, const MapsLine *mapping);
/* A path as /proc shows it to us, as the process itself would spell it: they differ under chroot. */
char *process_inner_path(const Process *process, const char *path);

/* The descriptor of /proc/PID, which the process keeps. */
int process_directory(const Process *process);
/* The file /proc/PID/`name`, or the target of that link; NULL if it cannot be read. */
GString *process_read_proc(const Process *process, const char *name);
char *process_read_link(const Process *process, const char *name);
/* Its id in its own PID namespace; -1 once it is gone. */
int32_t process_inner_pid(const Process *process);
bool process_has_exited(const Process *process);

bool process_has_epoll(const Process *process);
/* One that it is not known to share with its parent. */
bool process_has_own_epoll(const Process *process);

/* The int32_t ids of the processes in a cgroup (v1 or v2) and those below it. `path` is absolute, or as
 * /proc/PID/cgroup gives it. */
GArray *cgroup_pids(const char *path, GError **error);

/* Parsers for the text in /proc. Pure: each takes a string that ends with a NUL, and any is accepted. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t start, end, offset, inode;
    bool executable;
    const char *path; /* into the line: "", "[vdso]", or a path, less its " (deleted)" */
} MapsLine;

/* Cuts " (deleted)" off the line, which has no newline. */
bool proc_parse_maps_line(char *line, MapsLine *parsed);
void proc_strip_deleted(char *path);

typedef struct {
    int32_t parent_pid;
    uint32_t threads;
    uint64_t rss_pages;
    bool is_kernel_thread;
} ProcStat;

bool proc_parse_stat(const char *text, ProcStat *stat);

/* The last number on the line "KEY:" of a status file; -1 if there is none. */
int32_t proc_parse_status_id(const char *text, const char *key);

/* Whether a program of this base name runs the script that its arguments name. */
bool proc_is_interpreter(const char *program);
/* The script in an interpreter's cmdline, or NULL; it points into `cmdline`. `size` leaves out the final
 * NUL. `is_file` tells a script from an option's value, which may be a secret. */
typedef bool (*IsFileFunc)(const char *path, const void *context);
const char *proc_parse_script(char *cmdline, size_t size, IsFileFunc is_file, const void *context);

/* A function in /proc/kallsyms. `name` points into the line, which is cut after it. */
bool proc_parse_kallsyms_line(char *line, uint64_t *address, const char **name);

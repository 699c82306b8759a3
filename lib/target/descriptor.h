/* File descriptors that close with their scope, and bounded reads from them. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <unistd.h>

typedef int Descriptor;
G_DEFINE_AUTO_CLEANUP_FREE_FUNC(Descriptor, close, -1)

/* False unless all of the range was read. */
bool descriptor_read_at(int fd, uint64_t offset, void *buffer, size_t size);
/* The rest of the file; NULL on an error, or if there is more than `max_bytes`. */
GString *descriptor_read_all(int fd, size_t max_bytes);

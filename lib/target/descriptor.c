#include "target/descriptor.h"

#include <errno.h>

bool descriptor_read_at(int fd, uint64_t offset, void *buffer, size_t size)
{
    return offset <= INT64_MAX && pread(fd, buffer, size, (off_t)offset) == (ssize_t)size;
}

GString *descriptor_read_all(int fd, size_t max_bytes)
{
    g_autoptr(GString) text = g_string_new(NULL);
    char chunk[16384];
    for (ssize_t size; (size = TEMP_FAILURE_RETRY(read(fd, chunk, sizeof chunk))) != 0;) {
        if (size < 0 || (size_t)size > max_bytes - text->len)
            return NULL;
        g_string_append_len(text, chunk, size);
    }
    return g_steal_pointer(&text);
}

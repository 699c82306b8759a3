#include "recording/lines.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "model/error.h"
#include "model/text.h"
#include "recording/format.h"

#define CHUNK_BYTES 65536U
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

struct Lines {
    gzFile file;
    char *name;
    uint64_t file_bytes;
    GString *buffer;
    size_t taken; /* of the buffer */
    bool at_end;
    uint64_t number;
};

Lines *lines_open(const char *path, GError **error)
{
    bool is_stdin = strcmp(path, "-") == 0;
    g_autofree char *name = text_printable(is_stdin ? "standard input" : path);
    int fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0) {
        int cause = errno;
        fail(error, LOOPLAG_ERROR_INPUT, "cannot open %s: %s. %s.", name, g_strerror(cause),
             cause == EACCES ? "Run this as the file's owner" : "Give the path of a recording");
        return NULL;
    }
    struct stat status;
    Lines *lines = g_new0(Lines, 1);
    lines->file_bytes = fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? (uint64_t)status.st_size : 0;
    lines->file = gzdopen(fd, "rb");
    lines->name = g_steal_pointer(&name);
    lines->buffer = g_string_new(NULL);
    return lines;
}

void lines_free(Lines *lines)
{
    if (!lines)
        return;
    gzclose(lines->file);
    g_string_free(lines->buffer, TRUE);
    g_free(lines->name);
    g_free(lines);
}

/* A gzip stream that stops short simply ends, like a torn line. */
static bool read_more(Lines *lines, GError **error)
{
    g_string_erase(lines->buffer, 0, (gssize)lines->taken);
    lines->taken = 0;
    size_t held = lines->buffer->len;
    g_string_set_size(lines->buffer, held + CHUNK_BYTES);
    int count = gzread(lines->file, lines->buffer->str + held, CHUNK_BYTES);
    int cause = errno, code = Z_OK;
    g_string_set_size(lines->buffer, held + (size_t)MAX(count, 0));
    lines->at_end = count <= 0;
    if (count >= 0)
        return true;
    gzerror(lines->file, &code);
    if (code == Z_ERRNO)
        return fail(error, LOOPLAG_ERROR_INPUT, "cannot read %s: %s. Give the path of a recording.",
                    lines->name, g_strerror(cause));
    return fail(error, LOOPLAG_ERROR_INPUT, "%s is a damaged gzip file. Copy or compress it again.",
                lines->name);
}

static void skip_blanks(Lines *lines)
{
    for (;; lines->taken++) {
        const char *at = lines->buffer->str + lines->taken;
        if (*at == '\n')
            lines->number++;
        else if (strncmp(at, BYTE_ORDER_MARK, 3) == 0)
            lines->taken += 2;
        else if (!g_ascii_isspace(*at))
            return;
    }
}

const char *lines_next(Lines *lines, size_t *length, GError **error)
{
    for (;;) {
        skip_blanks(lines);
        const char *start = lines->buffer->str + lines->taken;
        size_t held = lines->buffer->len - lines->taken;
        const char *newline = memchr(start, '\n', held);
        *length = newline ? (size_t)(newline - start) : held;
        if (*length > RECORDING_MAX_LINE_BYTES) {
            fail(error, LOOPLAG_ERROR_INPUT,
                 "line %" PRIu64
                 " of %s is longer than %u MiB, which no recording's is. Check that it is the "
                 "right file.",
                 lines->number + 1, lines->name, RECORDING_MAX_LINE_BYTES >> 20);
            return NULL;
        }
        if (newline || lines->at_end || (held >= CHUNK_BYTES && *start != '{')) {
            lines->taken += *length;
            while (*length > 0 && g_ascii_isspace(start[*length - 1]))
                --*length;
            return *length ? start : NULL;
        }
        if (!read_more(lines, error))
            return NULL;
    }
}

const char *lines_name(const Lines *lines)
{
    return lines->name;
}

uint64_t lines_number(const Lines *lines)
{
    return lines->number + 1;
}

uint64_t lines_file_bytes(const Lines *lines)
{
    return lines->file_bytes;
}

uint64_t lines_read_bytes(const Lines *lines)
{
    z_off_t offset = gzoffset(lines->file);
    return (uint64_t)MAX(offset, 0);
}

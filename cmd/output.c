#include "cmd/output.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cmd/invoker.h"
#include "model/error.h"
#include "model/text.h"
#include "recording/reader.h"

#define PRIVATE_MODE 0600
#define BUFFER_BYTES 65536

typedef struct {
    Output output; /* first, so that callers see an Output */
    int fd;        /* -1 for a standard stream */
    int directory_fd;
    char *base_name;
    bool is_disposable; /* we created it, and nothing was written */
    bool holds_old_bytes;
    int failure; /* the errno of the first write that failed */
    char buffer[BUFFER_BYTES];
} OutputFile;

static bool refuse_errno(const OutputFile *file, int cause, GError **error)
{
    const char *remedy = "Choose another path";
    if (cause == EACCES && getuid() == 0 && geteuid() != 0)
        remedy =
            "It is written with the rights of the user who ran sudo, so choose a place where that user may";
    else if (cause == ENXIO)
        remedy = "If it is a FIFO, start its reader first";
    else if (cause == ENOENT)
        remedy = "Create its folder first";
    else if (cause == ELOOP)
        remedy = "Root follows no other user's symbolic link, so give the real path";
    return fail(error, LOOPLAG_ERROR_INPUT, "cannot write to %s: %s. %s.", file->output.name,
                g_strerror(cause), remedy);
}

/* Root with nobody's rights to borrow trusts only its own links. */
static bool may_follow(int directory_fd, const char *name)
{
    struct stat link;
    return geteuid() != 0 || (fstatat(directory_fd, name, &link, AT_SYMLINK_NOFOLLOW) == 0 &&
                              S_ISLNK(link.st_mode) && link.st_uid == 0);
}

static int open_step(int directory_fd, const char *name, int flags)
{
    bool follows = may_follow(directory_fd, name);
    int fd = openat(directory_fd, name, flags | O_CLOEXEC | (follows ? 0 : O_NOFOLLOW), PRIVATE_MODE);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0 || !S_ISLNK(status.st_mode))
        return fd;
    close(fd); /* with O_PATH, O_NOFOLLOW opens the link itself */
    errno = ELOOP;
    return -1;
}

/* One name at a time, so that every link on the way is judged. Sets errno on failure. */
static bool open_path(OutputFile *file, const char *path, OutputMode mode)
{
    g_auto(GStrv) names = g_strsplit(path, "/", -1);
    char **name = names;
    file->directory_fd = open(*path == '/' ? "/" : ".", O_PATH | O_CLOEXEC);
    for (; file->directory_fd >= 0 && name[1]; name++) {
        int parent_fd = file->directory_fd;
        file->directory_fd = open_step(parent_fd, **name ? *name : ".", O_PATH);
        int cause = errno;
        close(parent_fd);
        errno = cause;
    }
    if (file->directory_fd < 0)
        return false;
    file->base_name = g_strdup(**name ? *name : ".");
    /* O_NONBLOCK: a FIFO that nobody reads must not hold us. */
    int flags = O_WRONLY | O_CREAT | O_NOCTTY | O_NONBLOCK | (mode == OUTPUT_APPEND ? O_APPEND : 0);
    file->fd = open_step(file->directory_fd, file->base_name, flags | O_EXCL);
    file->is_disposable = file->fd >= 0;
    if (file->fd < 0 && errno == EEXIST)
        file->fd = open_step(file->directory_fd, file->base_name, flags);
    return file->fd >= 0 && fcntl(file->fd, F_SETFL, flags & O_APPEND) == 0;
}

static bool open_file(OutputFile *file, const char *path, OutputMode mode, GError **error)
{
    struct stat status;
    if (!open_path(file, path, mode) || fstat(file->fd, &status) != 0)
        return refuse_errno(file, errno, error);
    bool is_regular = S_ISREG(status.st_mode);
    if (geteuid() == 0 && (is_regular ? status.st_nlink > 1 : S_ISFIFO(status.st_mode) && status.st_uid != 0))
        return fail(error, LOOPLAG_ERROR_INPUT,
                    "%s is %s, which root does not write to. Choose another path.", file->output.name,
                    is_regular ? "a hard link" : "another user's FIFO");
    if (!is_regular || mode == OUTPUT_APPEND)
        return true;

    g_autofree char *same_file = g_strdup_printf("/proc/self/fd/%d", file->fd);
    if (status.st_size > 0 && (mode == OUTPUT_NEW || (mode == OUTPUT_REPORT && recording_is_at(same_file))))
        return fail(error, LOOPLAG_ERROR_INPUT, "%s %s. Choose another name, or give --force to replace it.",
                    file->output.name, mode == OUTPUT_NEW ? "already exists" : "is a recording");
    file->holds_old_bytes = status.st_size > 0;
    /* This fails on another user's file and on FAT, where the mode is not ours to choose. */
    if (mode != OUTPUT_REPORT || file->is_disposable)
        (void)fchmod(file->fd, PRIVATE_MODE);
    return true;
}

static ssize_t write_bytes(void *cookie, const char *bytes, size_t length)
{
    OutputFile *file = cookie;
    if (file->holds_old_bytes && ftruncate(file->fd, 0) != 0)
        file->failure = errno;
    file->holds_old_bytes = file->is_disposable = false;
    size_t done = 0;
    while (!file->failure && done < length) {
        ssize_t count = write(file->fd, bytes + done, length - done);
        if (count >= 0)
            done += (size_t)count;
        else if (errno != EINTR)
            file->failure = errno;
    }
    if (file->failure)
        errno = file->failure;
    return (ssize_t)done;
}

Output *output_open(const char *path, OutputMode mode, GError **error)
{
    OutputFile *file = g_new0(OutputFile, 1);
    g_autoptr(Output) output = &file->output;
    file->fd = file->directory_fd = -1;
    /* These are ours already, though the user who ran sudo may have no right to open them again. */
    bool is_stdout = !path || strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0;
    output->name = text_printable(is_stdout ? "standard output" : path);
    if (is_stdout || strcmp(path, "/dev/stderr") == 0) {
        output->file = is_stdout ? stdout : stderr;
        return g_steal_pointer(&output);
    }
    if (!*path) {
        fail(error, LOOPLAG_ERROR_INPUT,
             "the output's name is empty. Give a path, or - for standard output.");
        return NULL;
    }
    g_auto(Rights) rights = {0};
    if (!invoker_borrow_rights(&rights, error) || !open_file(file, path, mode, error))
        return NULL;
    output->file = fopencookie(file, "w", (cookie_io_functions_t){.write = write_bytes});
    setvbuf(output->file, file->buffer, _IOFBF, sizeof file->buffer);
    return g_steal_pointer(&output);
}

bool output_finish(Output *output, GError **error)
{
    OutputFile *file = (OutputFile *)output;
    if (output->file && (fflush(output->file) != 0 || ferror(output->file)) && !file->failure)
        file->failure = errno ? errno : EIO;
    if (file->fd >= 0) {
        write_bytes(file, "", 0); /* an empty result replaces the old one too */
        fclose(g_steal_pointer(&output->file));
        if (close(file->fd) != 0 && !file->failure)
            file->failure = errno;
        file->fd = -1;
    }
    if (!file->failure)
        return true;
    return fail(error, LOOPLAG_ERROR_ENVIRONMENT, "cannot write to %s: %s. %s.", output->name,
                g_strerror(file->failure),
                file->failure == EPIPE ? "Check the program that was reading it"
                                       : "Free some space, or write to another place");
}

void output_free(Output *output)
{
    OutputFile *file = (OutputFile *)output;
    if (!file)
        return;
    if (file->fd >= 0 && output->file)
        fclose(output->file);
    g_auto(Rights) rights = {0};
    if (file->is_disposable && invoker_borrow_rights(&rights, NULL))
        unlinkat(file->directory_fd, file->base_name, 0);
    if (file->fd >= 0)
        close(file->fd);
    if (file->directory_fd >= 0)
        close(file->directory_fd);
    g_free(file->base_name);
    g_free(output->name);
    g_free(file);
}

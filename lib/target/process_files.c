/* Files that the target names. It may lie, so nothing is opened before it is known to be a plain file. */
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>

#include "target/descriptor.h"
#include "target/process.h"

/* Their files look regular, but reading one can block or consume something, as with /proc/kmsg. */
static bool is_kernel_interface(int handle)
{
    struct statfs system;
    return fstatfs(handle, &system) != 0 || system.f_type == PROC_SUPER_MAGIC ||
           system.f_type == SYSFS_MAGIC || system.f_type == DEBUGFS_MAGIC || system.f_type == TRACEFS_MAGIC;
}

/* Trades an O_PATH descriptor for one that reads. An `inode` of 0 matches any. */
static int reopen_regular(int path_fd, uint64_t inode)
{
    g_auto(Descriptor) handle = path_fd;
    struct stat status;
    if (handle < 0 || fstat(handle, &status) != 0 || !S_ISREG(status.st_mode) ||
        (inode && status.st_ino != inode) || is_kernel_interface(handle))
        return -1;
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", handle);
    /* Without O_NONBLOCK, a lease on the file would hold us up. */
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

static int resolve_in_root(const Process *process, const char *path)
{
    g_auto(Descriptor) root = openat(process_directory(process), "root", O_PATH | O_DIRECTORY | O_CLOEXEC);
    struct open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
    return root < 0 ? -1 : (int)syscall(SYS_openat2, root, path, &how, sizeof how);
}

char *process_inner_path(const Process *process, const char *path)
{
    g_autofree char *root = process_read_link(process, "root");
    size_t length = root && g_str_has_prefix(path, root) ? strlen(root) : 0;
    if (length > 0 && path[length] == '\0')
        return g_strdup("/");
    return g_strdup(path[length] == '/' ? path + length : path);
}

int process_open_file(const Process *process, const char *path)
{
    if (g_path_is_absolute(path))
        return reopen_regular(resolve_in_root(process, path), 0);
    g_autofree char *outer = process_read_link(process, "cwd");
    if (!outer)
        return -1;
    g_autofree char *directory = process_inner_path(process, outer);
    g_autofree char *absolute = g_build_filename(directory, path, NULL);
    return reopen_regular(resolve_in_root(process, absolute), 0);
}

GBytes *process_read_file(const Process *process, const char *path, size_t max_bytes)
{
    g_auto(Descriptor) fd = process_open_file(process, path);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0 || (uint64_t)status.st_size > max_bytes)
        return NULL;
    GString *content = descriptor_read_all(fd, max_bytes);
    return content ? g_string_free_to_bytes(content) : NULL;
}

int process_open_mapped(const Process *process, const MapsLine *mapping)
{
    int directory = process_directory(process);
    g_autofree char *link = g_strdup_printf("map_files/%" PRIx64 "-%" PRIx64, mapping->start, mapping->end);
    int fd = reopen_regular(openat(directory, link, O_PATH | O_CLOEXEC), 0);
    /* map_files takes CAP_CHECKPOINT_RESTORE or CAP_SYS_ADMIN. The other two ways may lead to another file.
     */
    if (fd < 0)
        fd = reopen_regular(openat(directory, "exe", O_PATH | O_CLOEXEC), mapping->inode);
    if (fd < 0) {
        g_autofree char *path = process_inner_path(process, mapping->path);
        fd = reopen_regular(resolve_in_root(process, path), mapping->inode);
    }
    return fd;
}

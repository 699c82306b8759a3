#include <fts.h>
#include <glob.h>
#include <string.h>

#include "model/error.h"
#include "target/process.h"

#define CGROUP_ROOT "/sys/fs/cgroup"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FTS, fts_close)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(glob_t, globfree)

static char *cgroup_under(const char *mount, const char *path)
{
    g_autofree char *members = g_build_filename(mount, path, "cgroup.procs", NULL);
    return g_file_test(members, G_FILE_TEST_IS_REGULAR) ? g_path_get_dirname(members) : NULL;
}

static char *find_cgroup(const char *path)
{
    char *found = cgroup_under("/", path);
    if (!found)
        found = cgroup_under(CGROUP_ROOT, path);
    if (found)
        return found;
    /* With v1, each controller has a mount of its own. */
    g_auto(glob_t) mounts = {0};
    glob(CGROUP_ROOT "/*/release_agent", 0, NULL, &mounts);
    found = cgroup_under(CGROUP_ROOT "/unified", path);
    for (size_t i = 0; !found && i < mounts.gl_pathc; i++) {
        g_autofree char *mount = g_path_get_dirname(mounts.gl_pathv[i]);
        found = cgroup_under(mount, path);
    }
    return found;
}

static void append_members(GArray *pids, const char *directory)
{
    g_autofree char *path = g_build_filename(directory, "cgroup.procs", NULL);
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        return;
    char *rest = text;
    for (const char *line; (line = strsep(&rest, "\n"));) {
        /* A process outside our PID namespace is listed as 0. */
        int32_t pid = (int32_t)g_ascii_strtoll(line, NULL, 10);
        if (pid > 0)
            g_array_append_val(pids, pid);
    }
}

GArray *cgroup_pids(const char *path, GError **error)
{
    g_autofree char *top = *path ? find_cgroup(path) : NULL;
    g_autoptr(FTS) tree =
        top ? fts_open((char *[]){top, NULL}, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT, NULL)
            : NULL;
    if (!tree) {
        fail(error, LOOPLAG_ERROR_INPUT,
             "there is no cgroup %s. Give a directory under " CGROUP_ROOT
             ", or a path from /proc/PID/cgroup.",
             path);
        return NULL;
    }
    GArray *pids = g_array_new(FALSE, FALSE, sizeof(int32_t));
    for (const FTSENT *entry; (entry = fts_read(tree));)
        if (entry->fts_info == FTS_D)
            append_members(pids, entry->fts_path);
    return pids;
}

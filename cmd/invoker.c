#include "cmd/invoker.h"

#include <glib.h>
#include <grp.h>
#include <pwd.h>
#include <unistd.h>

static bool read_id(const char *variable, guint64 *id)
{
    const char *text = g_getenv(variable);
    /* The highest id means "leave unchanged" to the calls that set one. */
    return text && g_ascii_string_to_unsigned(text, 10, 0, G_MAXUINT32 - 1, id, NULL);
}

bool invoker_find(Invoker *invoker)
{
    guint64 uid = 0, gid = 0;
    if (geteuid() != 0 || !read_id("SUDO_UID", &uid) || !read_id("SUDO_GID", &gid) || uid == 0)
        return false;
    *invoker = (Invoker){.uid = (uid_t)uid, .gid = (gid_t)gid};
    return true;
}

bool invoker_take_groups(const Invoker *invoker)
{
    const struct passwd *user = getpwuid(invoker->uid);
    return (user ? initgroups(user->pw_name, invoker->gid) : setgroups(1, &invoker->gid)) == 0;
}

#include "cmd/invoker.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <unistd.h>

#include "model/error.h"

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

/* The effective user changes, not just the file-system one, since /proc/sys goes by the former. */
bool invoker_borrow_rights(Rights *saved, GError **error)
{
    Invoker invoker;
    if (!invoker_find(&invoker))
        return true;
    int count = MAX(getgroups(0, NULL), 0);
    g_autoptr(GArray) groups = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(gid_t)), (guint)count);
    if (getgroups(count, (void *)groups->data) == count && invoker_take_groups(&invoker)) {
        *saved = (Rights){g_steal_pointer(&groups), getegid()};
        if (setegid(invoker.gid) == 0 && seteuid(invoker.uid) == 0)
            return true;
    }
    return fail(error, LOOPLAG_ERROR_ENVIRONMENT,
                "cannot act as user %u, who ran sudo: %s. Unset SUDO_UID to act as root.", invoker.uid,
                g_strerror(errno));
}

void invoker_return_rights(Rights *saved)
{
    g_autoptr(GArray) groups = g_steal_pointer(&saved->groups);
    if (groups &&
        (seteuid(0) != 0 || setegid(saved->gid) != 0 || setgroups(groups->len, (void *)groups->data) != 0))
        g_error("cannot become root again: %s", g_strerror(errno));
}

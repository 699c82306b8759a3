/* The user who ran sudo. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

typedef struct {
    uid_t uid;
    gid_t gid;
} Invoker;

/* False unless we are root on behalf of another user, by SUDO_UID and SUDO_GID. */
bool invoker_find(Invoker *invoker);
/* Replaces this process's supplementary groups with that user's. Sets errno on failure. */
bool invoker_take_groups(const Invoker *invoker);

/* What to go back to. Starts as {0}. */
typedef struct {
    GArray *groups; /* of gid_t; NULL where nothing was borrowed */
    gid_t gid;
} Rights;

/* Acts as that user, if there is one, until `saved` is cleared. Needs CAP_SETUID and CAP_SETGID. */
bool invoker_borrow_rights(Rights *saved, GError **error);
void invoker_return_rights(Rights *saved);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Rights, invoker_return_rights)

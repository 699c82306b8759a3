/* The user who ran sudo. */
#pragma once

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

#include "capture/cause.h"

#include <arpa/inet.h>
#include <linux/futex.h>
#include <string.h>

#include "model/text.h"

typedef struct {
    const char *name;
    enum operand operand;
    Cause cause;
} Syscall;

#define SYSCALL_ROW(name, x86_64, arm64, operand, cause) \
    [SYSCALL_##name] = {#name, OPERAND_##operand, CAUSE_##cause},
static const Syscall syscalls[SYSCALL_LIMIT] = {SYSCALLS(SYSCALL_ROW)};

static const Syscall *syscall_of(const struct sample_record *sample)
{
    bool is_known =
        sample->syscall >= 0 && sample->syscall < SYSCALL_ABSENT && syscalls[sample->syscall].name;
    return is_known ? &syscalls[sample->syscall] : NULL;
}

static char *peer_text(const struct subject *subject)
{
    char address[INET6_ADDRSTRLEN] = "";
    if (subject->family == AF_UNIX)
        return g_strdup("unix socket");
    if (!subject->port || !inet_ntop(subject->family, subject->address, address, sizeof address))
        return g_strdup("socket");
    return g_strdup_printf(subject->family == AF_INET6 ? "[%s]:%u" : "%s:%u", address, ntohs(subject->port));
}

static char *file_text(const struct subject *subject)
{
    GString *path = g_string_new(NULL);
    size_t length = MIN(subject->length, sizeof subject->text), components = 0;
    for (size_t at = 0; at < length; components++) {
        size_t size = strnlen(subject->text + at, length - at);
        g_string_prepend_len(path, subject->text + at, (gssize)size);
        g_string_prepend_c(path, '/');
        at += size + 1;
    }
    if (subject->whole)
        return g_string_free(components ? path : g_string_append_c(path, '/'), FALSE);
    if (components != 1)
        return g_string_free(g_string_prepend(path, "..."), FALSE);
    /* A file in no directory: an eventfd has a name of its own, and a pipe has none. */
    g_string_erase(path, 0, 1);
    return g_string_free(path->len ? path : g_string_append(path, "pipe"), FALSE);
}

static char *subject_text(const struct subject *subject)
{
    switch (subject->kind) {
    case SUBJECT_PATH:
        return g_strndup(subject->text, sizeof subject->text);
    case SUBJECT_FILE:
        return file_text(subject);
    case SUBJECT_SOCKET:
        return peer_text(subject);
    default:
        return NULL;
    }
}

static bool is_poll(const Syscall *call)
{
    return call->operand == OPERAND_POLLFDS || call->operand == OPERAND_FD_SETS;
}

static int32_t polled_count(const struct sample_record *sample, const Syscall *call)
{
    return (int32_t)sample->arguments[call->operand == OPERAND_POLLFDS ? 1 : 0];
}

static Cause cause_of_call(const struct sample_record *sample, const Syscall *call, const char *subject)
{
    if (is_poll(call) && polled_count(sample, call) == 0)
        return CAUSE_SLEEP;
    if (sample->subject.kind == SUBJECT_SOCKET)
        return CAUSE_NETWORK;
    if (sample->subject.kind != SUBJECT_FILE || call->cause == CAUSE_LOCK)
        return call->cause;
    if (strcmp(subject, "[timerfd]") == 0)
        return CAUSE_SLEEP;
    if (strcmp(subject, "[pidfd]") == 0)
        return CAUSE_CHILD;
    if (strcmp(subject, "[eventfd]") == 0)
        return CAUSE_LOCK;
    return subject[0] == '[' ? CAUSE_UNKNOWN : CAUSE_FILE;
}

static Cause cause_in_syscall(const struct sample_record *sample, const Syscall *call, char **detail)
{
    g_autofree char *subject = subject_text(&sample->subject);
    Cause cause = cause_of_call(sample, call, subject);
    if (!(sample->flags & SAMPLE_ASLEEP) && cause != CAUSE_FILE)
        return CAUSE_CPU;
    if (cause == CAUSE_CHILD)
        return cause;
    /* Of several descriptors only one was looked at, and it may not be the one awaited. */
    bool is_one_of_many = call->operand == OPERAND_POLLFDS && polled_count(sample, call) > 1;
    g_autofree char *text = g_strjoin(" ", call->name, is_one_of_many ? NULL : subject, NULL);
    *detail = text_printable(text);
    return cause;
}

Cause cause_of_sample(const struct sample_record *sample, const Reading *reading, char **detail)
{
    bool asleep = sample->flags & SAMPLE_ASLEEP;
    const Syscall *call = syscall_of(sample);
    *detail = NULL;
    if ((sample->flags & SAMPLE_MEMORY_STALL) && !call) {
        *detail = g_strdup("reclaim or swap");
        return CAUSE_PAGING;
    }
    /* Outside a syscall, only a fault puts a thread to sleep. */
    if (asleep && sample->syscall < 0) {
        *detail = g_strdup("page fault");
        return CAUSE_PAGING;
    }
    if (reading->gc_kind) {
        *detail = g_strconcat(reading->gc_kind, strcmp(reading->gc_kind, "collection") ? " GC" : NULL, NULL);
        return CAUSE_GC;
    }
    if (reading->waits_for_child && sample->syscall >= 0)
        return CAUSE_CHILD;
    if (call)
        return cause_in_syscall(sample, call, detail);
    if (asleep)
        *detail = g_strdup_printf("syscall %d", sample->syscall);
    return asleep ? CAUSE_UNKNOWN : CAUSE_CPU;
}

bool sample_awaits_one_socket(const struct sample_record *sample)
{
    const Syscall *call = syscall_of(sample);
    return call && call->operand == OPERAND_POLLFDS && polled_count(sample, call) == 1 &&
           sample->subject.kind == SUBJECT_SOCKET &&
           (sample->subject.port || sample->subject.family == AF_UNIX);
}

bool sample_is_parked(const struct sample_record *sample)
{
    return (sample->flags & SAMPLE_ASLEEP) && sample->syscall == SYSCALL_futex &&
           ((int)sample->arguments[1] & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET;
}

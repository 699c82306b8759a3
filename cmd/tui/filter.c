#include "cmd/tui/filter.h"

#include <string.h>

bool text_matches(const char *text, const GString *filter)
{
    /* On short names this is several times as fast as strcasestr. */
    const char firsts[] = {g_ascii_tolower(filter->str[0]), g_ascii_toupper(filter->str[0]), '\0'};
    for (const char *at = text; at && (at = strpbrk(at, firsts)); at++)
        if (g_ascii_strncasecmp(at, filter->str, filter->len) == 0)
            return true;
    return filter->len == 0;
}

bool loop_matches(const Loop *loop, const GString *filter)
{
    char ids[32] = "";
    if (g_ascii_isdigit(filter->str[0]))
        g_snprintf(ids, sizeof ids, "%d/%d", loop->pid, loop->tid);
    return text_matches(ids, filter) || text_matches(loop->program, filter) ||
           text_matches(loop->script, filter);
}

static bool frame_matches(const Frame *frame, const GString *filter)
{
    if (!frame)
        return false;
    if (text_matches(frame->function, filter) || text_matches(frame->file, filter))
        return true;
    g_autofree char *label = strchr(filter->str, ':') ? frame_label(frame) : NULL;
    return text_matches(label, filter);
}

bool stall_matches(const SeenStall *seen, const GString *filter)
{
    const Stall *stall = seen->stall;
    return filter->len == 0 || text_matches(cause_names[stall->cause], filter) ||
           (stall->phase != PHASE_UNKNOWN && text_matches(phase_names[stall->phase], filter)) ||
           text_matches(stall->detail, filter) || text_matches(stall_api(stall), filter) ||
           frame_matches(stall_culprit(stall), filter) || frame_matches(stall_app_caller(stall), filter) ||
           loop_matches(seen->loop, filter);
}

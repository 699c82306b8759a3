#include "report/words.h"

#include "model/duration.h"

char *wall_text(int64_t wall_ns, const char *format)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_local(wall_ns / (int64_t)NS_PER_S);
    return g_date_time_format(time, format);
}

char *stall_circumstances(const Stall *stall)
{
    GString *text = g_string_new(cause_names[stall->cause]);
    if (stall->detail)
        g_string_append_printf(text, ": %s", stall->detail);
    if (stall_api(stall))
        g_string_append_printf(text, ", in %s", stall_api(stall));
    if (stall->phase != PHASE_UNKNOWN)
        g_string_append_printf(text, ", %s phase", phase_names[stall->phase]);
    if (stall->pattern > PATTERN_ONE_CALLBACK)
        g_string_append_printf(text, ", %s", pattern_names[stall->pattern]);
    return g_string_free(text, FALSE);
}

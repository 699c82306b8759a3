#include "cmd/tui/labels.h"

#include <string.h>
#include <time.h>

#include "model/duration.h"

#define LEAST_PLACE_COLUMNS 24

Label label_printf(const char *format, ...)
{
    Label label;
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(label.text, sizeof label.text, format, arguments);
    va_end(arguments);
    return label;
}

Label clock_label(int64_t wall_ns)
{
    Label label = {""};
    time_t seconds = wall_ns / (int64_t)NS_PER_S;
    struct tm local;
    if (localtime_r(&seconds, &local))
        strftime(label.text, sizeof label.text, "%T", &local);
    return label;
}

Label round_label(uint64_t duration_ns)
{
    double ms = ns_to_ms(duration_ns);
    return ms < 1000 ? label_printf("%g ms", ms) : label_printf("%g s", ms / 1000);
}

Label percent_label(double share)
{
    if (share > 0 && share < 0.001)
        return label_printf("<0.1%%");
    return label_printf("%.*f%%", share > 0 && share < 0.0995 ? 1 : 0, 100 * share);
}

Label memory_label(uint64_t bytes)
{
    double megabytes = (double)bytes / (1 << 20);
    return megabytes < 1000 ? label_printf("%.0f MB", megabytes) : label_printf("%.1f GB", megabytes / 1024);
}

Label loop_id_label(const Loop *loop)
{
    return loop->tid == loop->pid ? label_printf("%d", loop->pid)
                                  : label_printf("%d/%d", loop->pid, loop->tid);
}

Label window_label(Window window)
{
    return window == WINDOW_ALL ? label_printf("the whole run")
                                : label_printf("the last %s", window_names[window]);
}

static bool is_running_now(const State *state, const Stall *stall)
{
    const GPtrArray *loops = summary_loops(scene_summary(state->scene));
    for (guint i = 0; stall->ongoing && i < loops->len; i++) {
        const SeenLoop *loop = loops->pdata[i];
        if (loop_is_stalled(loop) && loop->loop->id == stall->loop_id)
            return loop->ongoing->stall->start_ns == stall->start_ns;
    }
    return false;
}

Label stall_length_label(const State *state, const Theme *theme, const Stall *stall)
{
    uint64_t length_ns = stall->duration_ns;
    if (is_running_now(state, stall) && state->playback.now_ns > stall->start_ns + length_ns)
        length_ns = state->playback.now_ns - stall->start_ns;
    return label_printf("%s%s", stall->lower_bound || stall->ongoing ? theme->glyphs->at_least : "",
                        duration_text(length_ns).text);
}

Role health_role(Health health)
{
    static const Role roles[HEALTH_COUNT] = {ROLE_FAINT, ROLE_HEALTHY, ROLE_DEGRADED, ROLE_BLOCKED};
    return roles[health];
}

Role delay_role(uint64_t delay_ns)
{
    return health_role(health_of_delay(delay_ns));
}

Role cause_role(Cause cause)
{
    return cause_is_machine(cause) ? ROLE_MACHINE : ROLE_PLAIN;
}

static char *place_text(const Frame *frame, bool whole_path)
{
    const char *slash = whole_path ? NULL : strrchr(frame->file, '/');
    GString *place = g_string_new(slash ? slash + 1 : frame->file);
    if (frame->line)
        g_string_append_printf(place, ":%u", frame->line);
    if (frame->precision == PRECISION_DEFINITION)
        g_string_append(place, whole_path ? " (definition)" : " (def.)");
    return g_string_free(place, FALSE);
}

void put_frame(Area *line, Role role, const Frame *frame, bool whole_path)
{
    g_autofree char *place = place_text(frame, whole_path);
    /* A long name must not push out the line to fix. */
    int place_columns = MIN(text_columns(line->theme, place), LEAST_PLACE_COLUMNS) + 1;
    int reserved = frame->line ? MIN(place_columns, line->width * 3 / 4) : 0;
    Area name = take_left(line, MIN(text_columns(line->theme, frame->function), line->width - reserved));
    put(&name, role, frame->function);
    if (*place && line->width > 4) {
        put(line, ROLE_PLAIN, " ");
        put_tail(line, frame->owner == OWNER_SYSTEM ? ROLE_FAINT : ROLE_PLAIN, place);
    }
}

/* The application's line is the one that the user can change, so it is the last to give way. */
static void put_dependency(Area *line, const Frame *culprit, const Frame *caller)
{
    const Theme *theme = line->theme;
    g_autofree char *place = place_text(culprit, false), *caller_place = place_text(caller, false);
    int room = line->width - text_columns(theme, " from ") - text_columns(theme, caller_place);
    int name_columns = text_columns(theme, culprit->function);
    int spare = room - name_columns - 1 - text_columns(theme, place);
    if (spare >= 0) {
        put_frame(line, ROLE_CULPRIT, culprit, false);
    } else {
        Area name = take_left(line, CLAMP(room, MIN(name_columns, 4), name_columns));
        put(&name, ROLE_CULPRIT, culprit->function);
    }
    put(line, ROLE_FAINT, " from ");
    if (spare > text_columns(theme, caller->function))
        putf(line, ROLE_STRONG, "%s ", caller->function);
    put_tail(line, ROLE_PLAIN, caller_place);
}

/* "Not the code" is said only where the code alone would not have made a stall. */
static void put_unblamed(Area *line, Cause cause, bool is_over_in_own_time)
{
    if (!cause_is_machine(cause)) {
        put(line, ROLE_FAINT, "no line known");
        return;
    }
    put(line, ROLE_MACHINE, is_over_in_own_time ? "mostly the machine" : "not the code");
    if (text_columns(line->theme, cause_phrase(cause)) + 2 <= line->width)
        putf(line, ROLE_MACHINE, ": %s", cause_phrase(cause));
}

static void put_blamed(Area *line, const Frame *culprit, const Frame *caller)
{
    if (caller)
        put_dependency(line, culprit, caller);
    else
        put_frame(line, ROLE_CULPRIT, culprit, false);
}

void put_stall_blame(Area *line, const SeenStall *seen)
{
    if (stall_culprit(seen->stall))
        put_blamed(line, stall_culprit(seen->stall), stall_app_caller(seen->stall));
    else
        put_unblamed(line, seen->stall->cause, seen->over_in_own_time);
}

void put_culprit_blame(Area *line, const Culprit *culprit)
{
    if (culprit->frame)
        put_blamed(line, culprit->frame, culprit->caller);
    else
        put_unblamed(line, culprit->cause, culprit->tally.own_count > 0);
}

void put_separator(Area *line)
{
    put(line, ROLE_RULE, line->theme->glyphs->separator);
}

void put_bar(Area line, Role role, double share)
{
    int steps = (int)(MIN(share, 1) * line.width * BAR_STEPS + 0.5);
    steps = MAX(steps, share > 0);
    fill(take_left(&line, steps / BAR_STEPS), role, line.theme->glyphs->bar[BAR_STEPS]);
    fill(take_left(&line, 1), role, line.theme->glyphs->bar[steps % BAR_STEPS]);
}

void put_heading(Area *area, const char *title, const char *note)
{
    Area line = take_line(area);
    putf(&line, ROLE_STRONG, "%s ", title);
    if (note)
        putf(&line, ROLE_FAINT, "%s%s", note, text_columns(line.theme, note) < line.width ? " " : "");
    fill(line, ROLE_RULE, area->theme->glyphs->rule);
}

void put_no_stalls(State *state, Area area)
{
    const Lens *lens = &state->lens;
    const Summary *summary = scene_summary(state->scene);
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "No stall over %s in %s", round_label(lens->threshold_ns).text,
                    window_label(lens->window).text);
    if (lens->filter->len > 0)
        g_string_append_printf(text, " matches '%s'", lens->filter->str);
    g_string_append_c(text, '.');
    uint64_t longest_ns = summary_tally(summary, scene_find_loop(state->scene, lens->loop_key)).longest_ns;
    if (lens->filter->len == 0 && lens->window != WINDOW_ALL && longest_ns >= lens->threshold_ns &&
        scene_stalls(state->scene)->len == 0)
        g_string_append(text, " Press w for earlier ones.");
    if (summary_loops(summary)->len > 0)
        put_paragraph(&area, ROLE_FAINT, text->str);
}

int loop_id_columns(State *state)
{
    const GPtrArray *rows = scene_loops(state->scene);
    size_t columns = 0;
    for (guint i = 0; rows->len > 1 && i < rows->len; i++)
        columns =
            MAX(columns, MAX(strlen(loop_id_label(((const LoopRow *)rows->pdata[i])->seen->loop).text), 5));
    return (int)columns;
}

Label position_label(const Cursor *cursor, const GPtrArray *items)
{
    return label_printf("%u of %u", MIN(cursor->index + 1, items->len), items->len);
}

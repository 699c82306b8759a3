#include "model/json.h"

#include "model/duration.h"

json_t *ms_json(uint64_t duration_ns)
{
    return duration_ns ? json_real(ns_to_ms(duration_ns)) : json_integer(0);
}

json_t *count_json(uint64_t count)
{
    return json_integer((json_int_t)MIN(count, (uint64_t)INT64_MAX));
}

json_t *share_json(double share)
{
    return json_real((double)(uint64_t)(CLAMP(share, 0, 1e9) * 1e4 + 0.5) / 1e4);
}

static json_t *known_number(uint32_t number)
{
    return number ? json_integer(number) : json_null();
}

json_t *frame_json(const Frame *frame)
{
    if (!frame)
        return json_null();
    return json_pack("{ss ss so so ss ss ss}", "function", frame->function, "file", frame->file, "line",
                     known_number(frame->line), "column", known_number(frame->column), "kind",
                     frame_kind_names[frame->kind], "owner", frame_owner_names[frame->owner], "precision",
                     frame_precision_names[frame->precision]);
}

json_t *split_json(const uint64_t *time_ns, const char *const *names, size_t count)
{
    json_t *split = json_object();
    for (size_t i = 0; i < count; i++)
        if (time_ns[i] > 0)
            json_object_set_new(split, names[i], ms_json(time_ns[i]));
    return split;
}

json_t *lost_json(const Lost *lost)
{
    return json_pack("{so so so}", "stalls", count_json(lost->stalls), "samples", count_json(lost->samples),
                     "loops", count_json(lost->loops));
}

json_t *notice_json(const Notice *notice)
{
    return json_pack("{ss si ss?}", "kind", notice_kind_names[notice->kind], "pid", notice->pid, "text",
                     notice->text);
}

json_t *loop_json(const Loop *loop)
{
    return json_pack("{si si si so so ss? ss? ss? ss?}", "pid", loop->pid, "tid", loop->tid, "parent_pid",
                     loop->parent_pid, "start_ns", count_json(loop->start_ns), "startup_ms",
                     ms_json(loop->startup_ns), "program", loop->program, "script", loop->script, "runtime",
                     loop->runtime, "wait", loop->wait);
}

json_t *stall_json(const Stall *stall, int32_t pid, int32_t tid)
{
    json_t *object = json_pack("{si si so so sb sb}", "pid", pid, "tid", tid, "start_ns",
                               count_json(stall->start_ns), "duration_ms", ms_json(stall->duration_ns),
                               "ongoing", stall->ongoing, "lower_bound", stall->lower_bound);
    json_object_update_new(object, json_pack("{ss ss? ss? ss? ss?}", "cause", cause_names[stall->cause],
                                             "detail", stall->detail, "api", stall_api(stall), "phase",
                                             stall->phase ? phase_names[stall->phase] : NULL, "pattern",
                                             stall->pattern ? pattern_names[stall->pattern] : NULL));
    json_object_set_new(object, "time_ms", split_json(stall->time_ns, cause_names, CAUSE_COUNT));
    json_object_set_new(object, "samples", count_json(stall->samples));
    json_object_set_new(object, "culprit", frame_json(stall_culprit(stall)));
    json_object_set_new(object, "caller", frame_json(stall_app_caller(stall)));
    return object;
}

/* V8's CPU profile, for Chrome DevTools and VS Code. Some readers weigh a node by its hit count and others by
 * the time between samples, so the call tree is laid out as evenly spaced samples, on which they agree. */
#include <inttypes.h>

#include "model/duration.h"
#include "model/json.h"
#include "report/exports.h"
#include "report/numbering.h"
#include "summary/call_tree.h"
#include "summary/whole_profile.h"

#define MAX_SAMPLES 100000
#define LEAST_INTERVAL_US 10
#define ROOT_ID 1

typedef struct {
    FILE *out;
    uint64_t interval_ns;
    uint64_t laid_out_ns; /* self time of the nodes written so far */
    GArray *samples;      /* of guint, node ids */
    guint last_id;
    Numbering scripts;
    GHashTable *call_frames; /* Frame * to its JSON text */
} Writer;

static char *call_frame_text(const Frame *frame, guint script_id)
{
    g_autofree char *script = g_strdup_printf("%u", script_id);
    g_autofree char *file_url = g_filename_to_uri(frame->file, NULL, NULL);
    /* V8 counts from 0, and has -1 for unknown. */
    g_autoptr(json_t) call_frame =
        json_pack("{ss ss ss sI sI}", "functionName", frame->function, "scriptId", script, "url",
                  file_url ? file_url : frame->file, "lineNumber", (json_int_t)frame->line - 1,
                  "columnNumber", (json_int_t)frame->column - 1);
    return json_dumps(call_frame, JSON_COMPACT);
}

static const char *call_frame_of(Writer *writer, const Frame *frame)
{
    static const Frame root = {.function = "(root)", .file = ""};
    frame = frame ? frame : &root;
    char *text = g_hash_table_lookup(writer->call_frames, frame);
    if (!text) {
        text = call_frame_text(frame, numbering_of(&writer->scripts, frame->file));
        g_hash_table_insert(writer->call_frames, (Frame *)frame, text);
    }
    return text;
}

// NOLINTNEXTLINE(misc-no-recursion): no deeper than STACK_MAX_FRAMES
static void write_subtree(Writer *writer, const CallNode *node, guint id)
{
    /* Rounding the running total, not each node's time, keeps every subtree right to within a sample. */
    writer->laid_out_ns += node->self_ns;
    guint hits =
        (guint)((writer->laid_out_ns + writer->interval_ns / 2) / writer->interval_ns) - writer->samples->len;
    for (guint i = 0; i < hits; i++)
        g_array_append_val(writer->samples, id);

    guint first_child_id = writer->last_id + 1;
    writer->last_id += node->children->len;
    fprintf(writer->out, "%s\n{\"id\":%u,\"callFrame\":%s,\"hitCount\":%u,\"children\":[",
            id == ROOT_ID ? "" : ",", id, call_frame_of(writer, node->frame), hits);
    for (guint i = 0; i < node->children->len; i++)
        fprintf(writer->out, "%s%u", i > 0 ? "," : "", first_child_id + i);
    fputs("]}", writer->out);
    for (guint i = 0; i < node->children->len; i++)
        write_subtree(writer, node->children->pdata[i], first_child_id + i);
}

bool report_cpuprofile(const Summary *summary, FILE *out, G_GNUC_UNUSED GError **error)
{
    g_autoptr(GArray) profile = whole_widest_profile(summary);
    g_autoptr(CallNode) root = call_tree_new(profile, CALL_TREE_BY_LINE);
    uint64_t interval_us = MAX(root->total_ns / NS_PER_US / MAX_SAMPLES + 1, LEAST_INTERVAL_US);
    g_autoptr(GArray) samples = g_array_new(FALSE, FALSE, sizeof(guint));
    g_autoptr(GHashTable) call_frames = g_hash_table_new_full(frame_hash, frame_equal, NULL, free);
    Writer writer = {
        .out = out,
        .interval_ns = interval_us * NS_PER_US,
        .samples = samples,
        .last_id = ROOT_ID,
        .scripts = numbering_new(g_str_hash, g_str_equal),
        .call_frames = call_frames,
    };

    fputs("{\"nodes\":[", out);
    write_subtree(&writer, root, ROOT_ID);
    numbering_clear(&writer.scripts);

    /* A sample lasts until the next, so one more, of the root, ends the last. */
    fprintf(out, "],\n\"startTime\":0,\"endTime\":%" PRIu64 ",\n\"samples\":[", samples->len * interval_us);
    for (guint i = 0; i < samples->len; i++)
        fprintf(out, "%u,", g_array_index(samples, guint, i));
    fprintf(out, "%d],\n\"timeDeltas\":[0", ROOT_ID);
    for (guint i = 0; i < samples->len; i++)
        fprintf(out, ",%" PRIu64, interval_us);
    fputs("]}\n", out);
    return true;
}

#include "stack/v8/perf_map.h"

#include <string.h>

#include "stack/v8/source.h"
#include "stack/v8/stack_top.h"
#include "target/descriptor.h"

#define MAX_ENTRIES 500000
#define MAX_NAME_BYTES 512
#define MAX_BYTES_AT_ONCE (8 << 20)
#define CHUNK_BYTES 65536
#define REOPEN_PAUSE_US G_USEC_PER_SEC

struct PerfMap {
    const Process *process;
    Descriptor file;
    gint64 next_open_us;
    uint64_t taken_bytes;
    GTree *entries; /* of Entry, which do not overlap */
};

typedef struct {
    uint64_t start, end;
    char name[];
} Entry;

/* Ranges that overlap are equal. */
static gint compare_entries(gconstpointer a, gconstpointer b, gpointer unused G_GNUC_UNUSED)
{
    const Entry *left = a, *right = b;
    return (left->start >= right->end) - (left->end <= right->start);
}

PerfMap *perf_map_new(const Process *process)
{
    PerfMap *map = g_new(PerfMap, 1);
    *map = (PerfMap){
        .process = process, .file = -1, .entries = g_tree_new_full(compare_entries, NULL, g_free, NULL)};
    return map;
}

void perf_map_free(PerfMap *map)
{
    if (!map)
        return;
    if (map->file >= 0)
        close(map->file);
    g_tree_unref(map->entries);
    g_free(map);
}

void perf_map_add_line(PerfMap *map, const char *line)
{
    char *rest;
    uint64_t start = g_ascii_strtoull(line, &rest, 16), end = start + g_ascii_strtoull(rest, &rest, 16);
    if (end <= start || *rest != ' ')
        return;
    rest++;
    size_t length = MIN(strcspn(rest, "\r"), MAX_NAME_BYTES);
    Entry *entry = g_malloc0(sizeof *entry + length + 1);
    entry->start = start;
    entry->end = end;
    memcpy(entry->name, rest, length);
    while (g_tree_remove(map->entries, entry))
        continue;
    if (g_tree_nnodes(map->entries) < MAX_ENTRIES)
        g_tree_insert(map->entries, entry, entry);
    else
        g_free(entry);
}

static bool open_file(PerfMap *map)
{
    if (map->file < 0 && map->process && g_get_monotonic_time() >= map->next_open_us) {
        g_autofree char *path = g_strdup_printf("/tmp/perf-%d.map", process_inner_pid(map->process));
        map->file = process_open_file(map->process, path);
        map->next_open_us = g_get_monotonic_time() + REOPEN_PAUSE_US;
    }
    return map->file >= 0;
}

/* False if more remains: until all is in, an entry may have been replaced. */
static bool catch_up(PerfMap *map)
{
    char chunk[CHUNK_BYTES];
    for (uint64_t limit = map->taken_bytes + MAX_BYTES_AT_ONCE; map->taken_bytes < limit;) {
        ssize_t size = pread(map->file, chunk, sizeof chunk, (off_t)map->taken_bytes);
        char *line = chunk;
        for (char *end; size > 0 && (end = memchr(line, '\n', (size_t)(chunk + size - line)));
             line = end + 1) {
            *end = '\0';
            perf_map_add_line(map, line);
        }
        if (line == chunk && size < (ssize_t)sizeof chunk)
            return true;
        map->taken_bytes += line == chunk ? sizeof chunk : (uint64_t)(line - chunk);
    }
    return false;
}

/* Cuts ":NUMBER" off the end; 0 if it is not there. */
static uint32_t cut_number(char *text)
{
    char *colon = strrchr(text, ':');
    guint64 number = 0;
    if (colon && g_ascii_string_to_unsigned(colon + 1, 10, 1, G_MAXUINT32, &number, NULL))
        *colon = '\0';
    return (uint32_t)number;
}

/* "JS:*loadMenu /srv/app/menu.js:41:18". The mark before the name is the tier. */
static Frame *parse_name(const char *text)
{
    static const char *const kinds[] = {"JS", "LazyCompile", "Function", "Script", "Eval", NULL};
    g_auto(GStrv) parts = g_strsplit(text, ":", 2);
    if (g_strv_length(parts) < 2 || !g_strv_contains(kinds, parts[0]))
        return NULL;
    char *function = parts[1] + strspn(parts[1], "~^+*'");
    /* Both the name and the path may hold spaces. */
    char *gap = strstr(function, " /");
    gap = gap ? gap : strstr(function, " file:");
    gap = gap ? gap : strrchr(function, ' ');
    if (!gap)
        return NULL;
    *gap = '\0';
    uint32_t last = cut_number(gap + 1), first = cut_number(gap + 1);
    g_autofree char *path = v8_script_path(gap + 1);
    return frame_new(&(Frame){
        .function = *function ? function : "(anonymous)",
        .file = path,
        .line = first ? first : last,
        .column = first ? last : 0,
        .kind = FRAME_JS,
        .owner = v8_path_owner(path),
        .precision = last ? PRECISION_DEFINITION : PRECISION_FUNCTION,
    });
}

Frame *perf_map_find(PerfMap *map, uint64_t pc)
{
    if (open_file(map) && !catch_up(map))
        return NULL;
    const Entry *entry = g_tree_lookup(map->entries, &(Entry){pc, pc + 1});
    return entry ? parse_name(entry->name) : NULL;
}

void perf_map_restore_caller(PerfMap *map, const RawSample *sample, Stack **stack)
{
    Frame *const *old = (*stack)->frames;
    guint depth = (*stack)->depth;
    if (depth < 2 || depth == STACK_MAX_FRAMES || old[0]->kind != FRAME_NATIVE || old[1]->kind != FRAME_JS)
        return;
    g_autoptr(Frame) caller = NULL;
    for (size_t i = 0; !caller && i < v8_stack_top_words(sample, sample->registers.value[REGISTER_FP]); i++)
        caller = perf_map_find(map, v8_stack_word(sample, i));
    if (!caller)
        return;
    Frame *frames[STACK_MAX_FRAMES] = {old[0], caller};
    memcpy(frames + 2, old + 1, (depth - 1) * sizeof(Frame *));
    Stack *whole = stack_new(frames, depth + 1);
    stack_unref(*stack);
    *stack = whole;
}

/* Saves what the V8 decoder reads of a Node that is asleep in tiers.js, and what V8 says of the same stack:
 *
 *   build/tests/unit/save_v8 NODE tests/data/v8/tiers.js tests/data/v8/node-24
 *
 * writes node-24.memory and node-24.txt. */
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "tests/unit/v8_replay.h"

static GPid start_node(char *node, const char *script_path, const char *stem)
{
    g_autofree char *script = NULL, *expected = NULL, *path = g_strconcat(stem, ".txt", NULL);
    g_assert_true(g_file_get_contents(script_path, &script, NULL, NULL));
    const char *argv[] = {node, "--allow-natives-syntax", "-e", script, NULL}, *environment[] = {NULL};
    GPid pid;
    int output;
    g_assert_true(g_spawn_async_with_pipes("/", (char **)argv, (char **)environment,
                                           G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL, &pid, NULL, &output, NULL,
                                           NULL));
    g_autoptr(GIOChannel) channel = g_io_channel_unix_new(output);
    g_io_channel_read_to_end(channel, &expected, &(gsize){0}, NULL);
    g_assert_true(g_file_set_contents(path, expected, -1, NULL));
    return pid;
}

static struct registers await_sleep(const Process *process)
{
    enum { SP_FIELD = 7, PC_FIELD = 8 };
    for (;;) {
        g_usleep(100000);
        g_autoptr(GString) text = process_read_proc(process, "syscall");
        g_assert_nonnull(text);
        g_auto(GStrv) fields = g_strsplit(text->str, " ", -1);
        if (g_ascii_strtoll(fields[0], NULL, 10) == SYS_futex)
            return (struct registers){{[REGISTER_SP] = g_ascii_strtoull(fields[SP_FIELD], NULL, 16),
                                       [REGISTER_PC] = g_ascii_strtoull(fields[PC_FIELD], NULL, 16)}};
    }
}

/* Only those that the layout depends on. */
static void write_constants(GHashTable *constants, char *text, size_t size)
{
    V8Layout whole, without;
    g_assert_null(v8_layout_init(&whole, constants));
    g_autoptr(GList) names = g_list_sort(g_hash_table_get_keys(constants), (GCompareFunc)strcmp);
    for (const GList *name = names; name; name = name->next) {
        gpointer value = g_hash_table_lookup(constants, name->data);
        g_autofree char *line = g_strdup_printf("%s=%d\n", (char *)name->data, GPOINTER_TO_INT(value));
        g_hash_table_steal(constants, name->data);
        g_autofree char *problem = v8_layout_init(&without, constants);
        if (!problem && memcmp(&whole.type, &without.type, sizeof whole.type) == 0 &&
            memcmp(&whole.offset, &without.offset, sizeof whole.offset) == 0) {
            g_free(name->data);
            continue;
        }
        g_hash_table_insert(constants, name->data, value);
        g_assert_cmpuint(g_strlcat(text, line, size), <, size);
    }
}

static void describe_build(const ElfFile *file, SavedIsolate *saved)
{
    g_autoptr(GHashTable) constants = v8_read_constants(file);
    write_constants(constants, saved->constants, sizeof saved->constants);
    g_autoptr(GBytes) sizes = v8_read_bytecode_sizes(file);
    g_assert_nonnull(sizes);
    saved->bytecode_sizes_length = g_bytes_get_size(sizes);
    memcpy(saved->bytecode_sizes, g_bytes_get_data(sizes, NULL), saved->bytecode_sizes_length);
}

static void list_file_code(const Process *process, SavedIsolate *saved)
{
    g_autoptr(GString) maps = process_read_proc(process, "maps");
    size_t count = 0;
    MapsLine line;
    for (char *rest = maps->str, *row; (row = strsep(&rest, "\n"));) {
        if (!proc_parse_maps_line(row, &line) || !line.executable || !line.inode)
            continue;
        g_assert_cmpuint(count, <, G_N_ELEMENTS(saved->file_code));
        saved->file_code[count].start = line.start;
        saved->file_code[count++].end = line.end;
    }
}

int main(int argc, char **argv)
{
    g_assert_cmpint(argc, ==, 4);
    g_autofree char *node = g_canonicalize_filename(argv[1], NULL);
    GPid pid = start_node(node, argv[2], argv[3]);
    g_autoptr(Process) process = process_open(pid, NULL);
    g_autoptr(ElfFile) file = elf_file_new(process_open_file(process, node));
    SavedIsolate saved = {.registers = await_sleep(process)};
    describe_build(file, &saved);
    list_file_code(process, &saved);

    g_autoptr(Memory) memory = memory_new(process);
    memory_start_saving(memory);
    g_autoptr(GArray) frames = script_frames_new();
    V8State state = replay_decode(&saved, memory, memory, frames);
    kill(pid, SIGKILL);
    waitpid(pid, NULL, 0);
    g_assert_true(state.traced);

    g_autoptr(GByteArray) bytes = g_bytes_unref_to_array(memory_saved(memory));
    g_byte_array_prepend(bytes, (const guint8 *)&saved, sizeof saved);
    g_autofree char *path = g_strconcat(argv[3], ".memory", NULL);
    g_assert_true(g_file_set_contents(path, (const char *)bytes->data, bytes->len, NULL));
    return 0;
}

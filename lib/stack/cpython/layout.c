#include "stack/cpython/layout.h"

#include <glib.h>
#include <string.h>

#define FIRST_SELF_DESCRIBING_MINOR 13
#define RELEASE_CANDIDATE 0xc /* the layout moves until then */
#define FREE_THREADED_OFFSET 16
#define UNSUPPORTED "Python frames need CPython 3.11 to 3.14. Run one of those, or a newer looplag."

/* tests/data/cpython/print_layout.py prints a row. From 3.13 on, `interpreter` says where in
 * _Py_DebugOffsets each offset is. */
static const Layout layouts[] = {
    {.minor = 11,
     .offset = {.thread_native_id = 160,
                .thread_context_version = 232,
                .thread_frame = 56,
                .cframe_frame = 8,
                .cframe_previous = 16,
                .frame_code = 32,
                .frame_previous = 48,
                .frame_instruction = 56,
                .frame_owner = 69,
                .frame_locals = 72,
                .frame_is_entry = 68,
                .code_first_line = 72,
                .code_local_count = 76,
                .code_instructions = 184,
                .ascii_data = 48,
                .unicode_data = 72},
     .interpreter =
         {.first_interpreter = 40, .next = 0, .first_thread = 16, .gc = 648, .gil = 360, .collecting = 200},
     .code_stack_size = 68,
     .tuple_items = 24,
     .gil_in_runtime = true,
     .extended_arg = 144,
     .calls = "\x16\x17\x18\x40\x41\x42\x43\x48\x49\x4c\x4d\x4e\x4f\x50\x51\x71\x79\x7f\x8d\x8e\x8f\xa6\xab",
     .plain_loads = "\x27\x28\x29\x2a\x2b\x38\x39\x3a\x3b\x3e\x3f\x65\x6a\xa0",
     .flagged_loads = "\x2f\x30\x37\x74"},
    {.minor = 12,
     .offset = {.thread_native_id = 144,
                .thread_context_version = 216,
                .thread_frame = 56,
                .cframe_frame = 0,
                .cframe_previous = 8,
                .frame_code = 0,
                .frame_previous = 8,
                .frame_instruction = 56,
                .frame_owner = 70,
                .frame_locals = 72,
                .code_first_line = 68,
                .code_local_count = 72,
                .code_instructions = 192,
                .ascii_data = 40,
                .unicode_data = 56},
     .interpreter =
         {.first_interpreter = 40, .next = 0, .first_thread = 72, .gc = 112, .gil = 384, .collecting = 200},
     .code_stack_size = 64,
     .tuple_items = 24,
     .extended_arg = 144,
     .calls = "\x17\x18\x1c\x1d\x22\x26\x27\x28\x29\x2a\x2b\x2c\x2d\x2e\x2f\x30\x38\x8e\xab\xf1\xf4",
     .plain_loads = "\x65",
     .flagged_loads = "\x46\x48\x49\x4c\x4d\x4e\x4f\x50\x51\x52\x6a\x6f\x70\x74"},
    {.minor = 13,
     .offset = {.thread_native_id = 160,
                .thread_context_version = 216,
                .thread_frame = 72,
                .frame_code = 0,
                .frame_previous = 8,
                .frame_instruction = 56,
                .frame_owner = 70,
                .frame_locals = 72,
                .code_first_line = 68,
                .code_local_count = 72,
                .code_instructions = 200,
                .ascii_data = 40,
                .unicode_data = 56},
     .interpreter =
         {.first_interpreter = 40, .next = 64, .first_thread = 72, .gc = 80, .gil = 112, .collecting = 576},
     .code_stack_size = 64,
     .tuple_items = 24,
     .extended_arg = 71,
     .calls = "\x35\x36\x39\xa2\xa3\xa4\xa5\xa6\xa7\xa8\xa9\xaa\xab\xac\xad\xae\xaf\xb0\xb1\xb2\xb3\xb4\xb5"
              "\xf4\xf5\xf6",
     .plain_loads = "\x5c",
     .flagged_loads = "\x52\x5b\xbf\xc0\xc1\xc2\xc3\xc4\xc5\xc6\xc7\xc8\xc9\xca\xcb\xcc"},
    {.minor = 14,
     .offset = {.thread_native_id = 160,
                .thread_context_version = 216,
                .thread_frame = 72,
                .frame_code = 0,
                .frame_previous = 8,
                .frame_instruction = 56,
                .frame_owner = 74,
                .frame_locals = 80,
                .code_first_line = 68,
                .code_local_count = 72,
                .code_instructions = 208,
                .ascii_data = 40,
                .unicode_data = 56},
     .interpreter =
         {.first_interpreter = 40, .next = 64, .first_thread = 72, .gc = 88, .gil = 120, .collecting = 656},
     .code_stack_size = 64,
     .tuple_items = 32,
     .extended_arg = 69,
     .calls = "\x04\x34\x37\x8f\x90\x91\x92\x93\x94\x95\x96\x97\x98\x99\x9a\x9b\x9c\x9d\x9e\x9f\xa0\xa1\xa2"
              "\xa3\xa4\xa5\xfa\xfb\xfc",
     .plain_loads = "\x5d",
     .flagged_loads = "\x50\x5c\xb1\xb2\xb3\xb4\xb5\xb6\xb7\xb8\xb9\xba\xbb\xbc\xbd\xc0\xc1"},
};

static uint32_t described(const uint8_t *debug_offsets, uint32_t at)
{
    uint32_t value;
    memcpy(&value, debug_offsets + at, sizeof value);
    return value;
}

static const char *take_debug_offsets(const uint8_t *debug_offsets, InterpreterOffsets *offsets)
{
    if (memcmp(debug_offsets, "xdebugpy", strlen("xdebugpy")) != 0)
        return "This build of CPython does not describe its own layout. Run a standard build.";
    if (described(debug_offsets, FREE_THREADED_OFFSET))
        return "Python frames are not read from a free-threaded build. Run the standard build to see them.";
    uint32_t *fields[] = {
        &offsets->first_interpreter, &offsets->next, &offsets->first_thread, &offsets->gc, &offsets->gil,
        &offsets->collecting};
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        *fields[i] = described(debug_offsets, *fields[i]);
    return NULL;
}

const char *layout_find(uint32_t version, const uint8_t *runtime_start, Layout *layout)
{
    for (size_t i = 0; i < G_N_ELEMENTS(layouts); i++) {
        if (version >> 16 != (3 << 8 | layouts[i].minor))
            continue;
        if ((version >> 4 & 0xf) < RELEASE_CANDIDATE)
            return "Python frames are not read from an alpha or a beta. Run a final release to see them.";
        *layout = layouts[i];
        bool describes_itself = layout->minor >= FIRST_SELF_DESCRIBING_MINOR;
        return describes_itself ? take_debug_offsets(runtime_start, &layout->interpreter) : NULL;
    }
    return UNSUPPORTED;
}

/* The V8 walker on a heap of a few objects, past whose end nothing can be read. */
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "bpf/arch.h"

typedef struct {
    uint32_t header[3];
    uint32_t type;
    uint64_t rest;
} Map;

static struct {
    Map function_map, script_map;
    uint64_t function[2];
    uint64_t script[9];
    uint64_t shared_script;
    int32_t shared_flags, shared_literal_id;
} heap;
static size_t readable_bytes;

static bool read_target(void *to, unsigned size, unsigned long long address)
{
    uint64_t offset = address - (uint64_t)&heap;
    if (offset > readable_bytes || size > readable_bytes - offset)
        return false;
    memcpy(to, (const char *)&heap + offset, size);
    return true;
}

#define WALK_FUNCTION static inline
#include "bpf/v8_walk.h"

static uint64_t tagged(const void *object)
{
    return (uint64_t)object + 1;
}

static void test_a_function_at_the_end_of_a_page(void)
{
    const struct v8_config config = {
        .offset = {.shared = 8, .script = 0, .literal_id = 12},
        .type = {.first_function = 1, .last_function = 1, .script = 2},
    };
    heap.function_map.type = 1;
    heap.script_map.type = 2;
    heap.function[0] = tagged(&heap.function_map);
    heap.function[1] = tagged(&heap.shared_script);
    heap.script[0] = tagged(&heap.script_map);
    heap.script[V8_SCRIPT_ID_OFFSET / 8] = UINT64_C(253) << 32;
    heap.shared_script = tagged(heap.script);
    heap.shared_literal_id = 7;

    struct v8_frame frame = {0};
    readable_bytes = sizeof heap;
    g_assert_true(v8_identify(&config, tagged(heap.function), &frame));
    g_assert_cmpint(frame.cookie.script_id, ==, 253);
    g_assert_cmpint(frame.cookie.literal_id, ==, 7);
    readable_bytes -= sizeof heap.shared_literal_id;
    g_assert_false(v8_identify(&config, tagged(heap.function), &frame));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/v8-walk/a-function-at-the-end-of-a-page", test_a_function_at_the_end_of_a_page);
    return g_test_run();
}

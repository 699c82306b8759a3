/* Durations as people type and read them. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_S UINT64_C(1000000000)

/* Reads "500us", "10 ms", "1.5s", "2m" or "1h", in any letter case. The unit is required. */
bool duration_parse(const char *text, uint64_t *duration_ns, GError **error);

/* Returned by value, so that it can be used inside one printf call. */
typedef struct {
    char text[24];
} DurationText;

/* "0", "0.04 ms", "8.3 ms", "312 ms", "4.40 s", "2m 05s", "3h 20m". */
DurationText duration_text(uint64_t duration_ns);

static inline double ns_to_ms(uint64_t duration_ns)
{
    return (double)duration_ns / (double)NS_PER_MS;
}

/* From 0 to 1; 0 where the whole is. */
static inline double share_of(uint64_t part_ns, uint64_t whole_ns)
{
    return whole_ns ? (double)MIN(part_ns, whole_ns) / (double)whole_ns : 0;
}

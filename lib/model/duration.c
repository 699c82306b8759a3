#include "model/duration.h"

#include <inttypes.h>
#include <string.h>

#include "model/error.h"
#include "model/text.h"

#define LONGEST_DAYS 3650

static uint64_t unit_ns(const char *unit)
{
    static const struct {
        const char *name;
        uint64_t ns;
    } units[] = {
        {"ns", 1},       {"us", NS_PER_US},    {"µs", NS_PER_US},      {"ms", NS_PER_MS},
        {"s", NS_PER_S}, {"m", 60 * NS_PER_S}, {"min", 60 * NS_PER_S}, {"h", 3600 * NS_PER_S},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++)
        if (g_ascii_strcasecmp(unit, units[i].name) == 0)
            return units[i].ns;
    return 0;
}

bool duration_parse(const char *text, uint64_t *duration_ns, GError **error)
{
    g_autofree char *trimmed = g_strstrip(g_strdup(text));
    g_autofree char *shown = text_printable(trimmed);
    char *end = NULL;
    double number = g_ascii_strtod(trimmed, &end);
    /* strtod alone would also take signs, exponents, hexadecimal and "nan". */
    bool is_plain_number = end > trimmed && end == trimmed + strspn(trimmed, "0123456789.");
    uint64_t unit = unit_ns(g_strchug(end));
    if (!is_plain_number || unit == 0)
        return fail(error, LOOPLAG_ERROR_INPUT,
                    "'%s' is not a duration. Write a number and a unit, such as 500us, 10ms, 1.5s or 2m.",
                    shown);
    double ns = number * (double)unit;
    if (ns > LONGEST_DAYS * 86400e9)
        return fail(error, LOOPLAG_ERROR_INPUT, "'%s' is too long. Give at most %d days.", shown,
                    LONGEST_DAYS);
    *duration_ns = (uint64_t)(2 * ns + 1) / 2;
    return true;
}

DurationText duration_text(uint64_t duration_ns)
{
    DurationText out = {"0"};
    double ms = ns_to_ms(duration_ns);
    uint64_t seconds = (duration_ns + NS_PER_S / 2) / NS_PER_S;
    if (ms < 0.005)
        return out;
    if (ms < 999.5)
        g_snprintf(out.text, sizeof out.text, "%.*f ms", ms < 0.995 ? 2 : ms < 99.95 ? 1 : 0, ms);
    else if (seconds < 60)
        g_snprintf(out.text, sizeof out.text, "%.*f s", ms < 9995 ? 2 : 1, ms / 1000);
    else if (seconds < 3600)
        g_snprintf(out.text, sizeof out.text, "%" PRIu64 "m %02" PRIu64 "s", seconds / 60, seconds % 60);
    else
        g_snprintf(out.text, sizeof out.text, "%" PRIu64 "h %02" PRIu64 "m", seconds / 3600,
                   seconds / 60 % 60);
    return out;
}

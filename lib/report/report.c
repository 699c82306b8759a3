#include "report/report.h"

#include <string.h>

#include "model/error.h"
#include "model/text.h"
#include "report/exports.h"

static const ReportFormat formats[] = {
    {"text", {".txt"}, false, report_text},
    {"json", {".json"}, false, report_json},
    {"html", {".html", ".htm"}, false, report_html},
    {"folded", {".folded", ".collapsed"}, false, report_folded},
    {"pprof", {".pprof", ".pb.gz"}, true, report_pprof},
    {"cpuprofile", {".cpuprofile"}, false, report_cpuprofile},
    {"trace", {".trace", ".trace.json"}, false, report_trace},
};

char *report_format_names(void)
{
    GString *names = g_string_new(formats[0].name);
    for (size_t i = 1; i < G_N_ELEMENTS(formats); i++)
        g_string_append_printf(names, ", %s", formats[i].name);
    return g_string_free(names, FALSE);
}

const ReportFormat *report_format_named(const char *name, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        if (g_ascii_strcasecmp(name, formats[i].name) == 0)
            return &formats[i];
    g_autofree char *shown = text_printable(name), *names = report_format_names();
    fail(error, LOOPLAG_ERROR_INPUT, "'%s' is not a report format. Choose one of: %s.", shown, names);
    return NULL;
}

const ReportFormat *report_format_of_path(const char *path)
{
    g_autofree char *lower = g_ascii_strdown(path, -1);
    const ReportFormat *best = NULL;
    size_t best_length = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        for (size_t j = 0; j < G_N_ELEMENTS(formats[i].endings); j++) {
            const char *ending = formats[i].endings[j];
            if (ending && strlen(ending) > best_length && g_str_has_suffix(lower, ending)) {
                best = &formats[i];
                best_length = strlen(ending);
            }
        }
    return best;
}

#include <string.h>

#include "target/proc_text.h"
#include "tests/fuzz/fuzz.h"

/* A copy with no room to spare, so that reading past its NUL is caught. */
static char *terminated(const uint8_t *data, size_t size)
{
    return memcpy(g_malloc0(size + 1), data, size);
}

static bool has_slash(const char *path, const void *context G_GNUC_UNUSED)
{
    return strchr(path, '/') != NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = terminated(data, size);
    proc_parse_stat(text, &(ProcStat){0});
    g_assert_cmpint(proc_parse_status_id(text, "NStgid"), >=, -1);

    MapsLine mapping;
    if (proc_parse_maps_line(text, &mapping))
        g_assert_true(mapping.start < mapping.end && strlen(mapping.path) < size);

    g_autofree char *kallsyms = terminated(data, size);
    const char *name;
    if (proc_parse_kallsyms_line(kallsyms, &(uint64_t){0}, &name))
        g_assert_true(*name && !strchr(name, '\n'));

    g_autofree char *cmdline = terminated(data, size);
    const char *script = proc_parse_script(cmdline, size, has_slash, NULL);
    g_assert_true(!script || script + strlen(script) <= cmdline + size);
    return 0;
}

#include <string.h>

#include "model/duration.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_strndup((const char *)data, size);
    g_autoptr(GError) error = NULL;
    uint64_t duration_ns;
    if (duration_parse(text, &duration_ns, &error))
        g_assert_cmpuint(strlen(duration_text(duration_ns).text), >, 0);
    else
        g_assert_nonnull(error);
    return 0;
}

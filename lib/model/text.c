#include "model/text.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

#define REPLACEMENT_CHARACTER 0xFFFD

static bool is_printable(gunichar character)
{
    GUnicodeType type = g_unichar_type(character);
    bool is_outside_xml = character == 0xFFFE || character == 0xFFFF;
    return type != G_UNICODE_CONTROL && type != G_UNICODE_FORMAT && type != G_UNICODE_LINE_SEPARATOR &&
           type != G_UNICODE_PARAGRAPH_SEPARATOR && !is_outside_xml;
}

char *text_printable(const char *bytes)
{
    g_autofree char *valid = g_utf8_make_valid(bytes, (gssize)strnlen(bytes, TEXT_MAX_BYTES));
    GString *out = g_string_sized_new(strlen(valid));
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        gunichar shown = is_printable(character) ? character : REPLACEMENT_CHARACTER;
        if (out->len + (gsize)g_unichar_to_utf8(shown, NULL) > TEXT_MAX_BYTES)
            break;
        g_string_append_unichar(out, shown);
    }
    return g_string_free(out, FALSE);
}

#include "stack/sourcemap/skim.h"

#include <glib.h>
#include <jansson.h>
#include <string.h>

static bool is_separator(char byte)
{
    return byte == ',' || byte == ':' || g_ascii_isspace(byte);
}

static const char *past_string(const char *quote, const char *end)
{
    while ((quote = memchr(quote + 1, '"', (size_t)(end - quote - 1)))) {
        const char *escape = quote;
        while (escape[-1] == '\\')
            escape--;
        if ((quote - escape) % 2 == 0)
            return quote + 1;
    }
    return NULL;
}

static const char *past_brackets(const char *at, const char *end)
{
    size_t depth = 0;
    while (at && at < end) {
        if (*at == '[' || *at == '{')
            depth++;
        else if ((*at == ']' || *at == '}') && --depth == 0)
            return at + 1;
        at = *at == '"' ? past_string(at, end) : at + 1;
    }
    return NULL;
}

static const char *past_word(const char *at, const char *end)
{
    while (at < end && !is_separator(*at))
        at++;
    return at;
}

bool skim_next(Span *rest, Span *value)
{
    const char *at = rest->at;
    while (at != rest->end && is_separator(*at))
        at++;
    if (at == rest->end)
        return false;
    const char *end = *at == '"'                 ? past_string(at, rest->end)
                      : *at == '[' || *at == '{' ? past_brackets(at, rest->end)
                                                 : past_word(at, rest->end);
    if (!end)
        return false;
    *value = (Span){at, end};
    rest->at = end;
    return true;
}

Span skim_inside(Span value, char bracket)
{
    return value.at && *value.at == bracket ? (Span){value.at + 1, value.end - 1} : (Span){0};
}

bool skim_is(Span value, const char *literal)
{
    size_t size = strlen(literal);
    return value.at && (size_t)(value.end - value.at) == size && memcmp(value.at, literal, size) == 0;
}

void skim_members(Span object, const char *const *keys, Span *values, size_t count)
{
    memset(values, 0, count * sizeof *values);
    Span rest = skim_inside(object, '{'), key, value;
    while (skim_next(&rest, &key) && skim_next(&rest, &value))
        for (size_t i = 0; i < count; i++)
            if (skim_is(key, keys[i]))
                values[i] = value;
}

char *skim_string(Span value)
{
    if (!value.at || *value.at != '"')
        return NULL;
    size_t size = (size_t)(value.end - value.at);
    if (!memchr(value.at, '\\', size))
        return g_strndup(value.at + 1, size - 2);
    json_auto_t *string = json_loadb(value.at, size, JSON_DECODE_ANY, NULL);
    return g_strdup(json_string_value(string));
}

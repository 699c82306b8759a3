/* Where a script's map is. */
#include <string.h>

#include "stack/sourcemap/map.h"

#define URL_KEY " sourceMappingURL="
#define MAX_LINE_UNITS (SOURCE_MAP_MAX_BYTES / 3 * 4) /* the largest map, in base64 */

char *url_path(const char *url, const char *directory)
{
    const char *scheme = g_uri_peek_scheme(url);
    if (scheme && strcmp(scheme, "file") != 0)
        return NULL;
    if (scheme) {
        url += strlen("file:");
        if (g_str_has_prefix(url, "//") && !(url = strchr(url + 2, '/')))
            return NULL;
    }
    /* Not every tool escapes: "100%.ts" means itself. */
    g_autofree char *unescaped = g_uri_unescape_string(url, NULL);
    const char *path = unescaped ? unescaped : url;
    if (!g_path_is_absolute(path) && !g_path_is_absolute(directory))
        return g_strdup(path);
    return g_canonicalize_filename(path, g_path_is_absolute(directory) ? directory : "/");
}

static char *without_query(const char *url)
{
    return g_strndup(url, strcspn(url, "?#"));
}

static char *line_as_utf8(const ScriptText *text, size_t start, size_t end)
{
    if (text->two_byte)
        return g_utf16_to_utf8((const gunichar2 *)text->units + start, (glong)(end - start), NULL, NULL,
                               NULL);
    return g_convert((const char *)text->units + start, (gssize)(end - start), "UTF-8", "ISO-8859-1", NULL,
                     NULL, NULL);
}

/* The URL in a comment that ends `line`, cut out in place. With a quote after it, it is inside a string. */
static char *url_in_line(char *line)
{
    char *key = NULL;
    for (char *at = line; (at = strstr(at, URL_KEY)); at++)
        key = at;
    if (!key || key - line < 3 || key[-3] != '/' || !strchr("/*", key[-2]) || !strchr("#@", key[-1]))
        return NULL;
    char *url = g_strstrip(key + strlen(URL_KEY));
    if (key[-2] == '*' && g_str_has_suffix(url, "*/"))
        url[strlen(url) - 2] = '\0';
    return strpbrk(url, "\"`") ? NULL : g_strchomp(url);
}

/* Only comments may follow it: one further up belongs to a file that was pasted into this one. */
static char *named_url(const ScriptText *text)
{
    for (size_t end = text->length; end > 0;) {
        size_t start = end;
        while (start > 0 && !is_line_end(script_unit(text, start - 1)))
            start--;
        if (start == end) {
            end--;
            continue;
        }
        g_autofree char *line = end - start <= MAX_LINE_UNITS ? line_as_utf8(text, start, end) : NULL;
        if (!line)
            return NULL;
        const char *url = url_in_line(g_strchug(line));
        if (url || (*line && !g_str_has_prefix(line, "//")))
            return g_strdup(url);
        end = start;
    }
    return NULL;
}

static SourceMap *map_in_data_url(char *url, const char *directory, const ScriptText *text)
{
    char *data = strchr(url, ',');
    if (!data || strlen(data) < 3)
        return NULL;
    *data++ = '\0';
    if (g_str_has_suffix(url, ";base64")) {
        gsize size = 0;
        g_base64_decode_inplace(data, &size);
        return source_map_parse(data, size, directory, text);
    }
    g_autofree char *json = g_uri_unescape_string(data, NULL);
    return json ? source_map_parse(json, strlen(json), directory, text) : NULL;
}

static SourceMap *map_in_file(const Process *process, const char *path, const ScriptText *text)
{
    g_autoptr(GBytes) json =
        path && g_path_is_absolute(path) ? process_read_file(process, path, SOURCE_MAP_MAX_BYTES) : NULL;
    if (!json)
        return NULL;
    g_autofree char *directory = g_path_get_dirname(path);
    return source_map_parse(g_bytes_get_data(json, NULL), g_bytes_get_size(json), directory, text);
}

SourceMap *source_map_find(const Process *process, const char *path, const ScriptText *text)
{
    g_autofree char *script_url = g_str_has_prefix(path, "file:") ? without_query(path) : NULL;
    g_autofree char *unescaped = script_url ? url_path(script_url, "") : NULL;
    const char *script = unescaped ? unescaped : path;
    g_autofree char *directory = g_path_get_dirname(script);

    g_autofree char *url = named_url(text);
    if (url && g_str_has_prefix(url, "data:"))
        return map_in_data_url(url, directory, text);

    g_autofree char *file_url = url ? without_query(url) : NULL;
    g_autofree char *named = file_url ? url_path(file_url, directory) : NULL;
    g_autofree char *beside = g_strconcat(script, ".map", NULL);
    SourceMap *map = map_in_file(process, named, text);
    return map || g_strcmp0(named, beside) == 0 ? map : map_in_file(process, beside, text);
}

/* The maps under tests/data/sourcemap/out come from esbuild and tsc: see make.js there. */
#include <string.h>
#include <unistd.h>

#include "stack/sourcemap/sourcemap.h"

static Process *self;

static char *data_path(const char *name)
{
    return g_canonicalize_filename(name, g_test_get_filename(G_TEST_DIST, "../data/sourcemap/out", NULL));
}

static char *read_data(const char *name)
{
    g_autofree char *path = data_path(name);
    char *text = NULL;
    g_assert_true(g_file_get_contents(path, &text, NULL, NULL));
    return text;
}

/* As V8 holds it: one byte a unit where that is enough. */
static SourceMap *find(const char *path, const char *utf8)
{
    glong length = 0;
    g_autofree gunichar2 *units = g_utf8_to_utf16(utf8, -1, NULL, &length, NULL);
    bool two_byte = !g_str_is_ascii(utf8);
    return source_map_find(self, path,
                           &(ScriptText){two_byte ? (void *)units : utf8, (size_t)length, two_byte});
}

static SourceMap *find_data(const char *name, const char *utf8)
{
    g_autofree char *path = data_path(name);
    return find(path, utf8);
}

static SourceMap *parse(const char *json)
{
    static const char script[] = "a; b; c;\nd; e; f;";
    return source_map_parse(json, strlen(json), "/srv/dist", &(ScriptText){script, strlen(script), false});
}

static void assert_position(const SourceMap *map, uint32_t line, uint32_t column, const char *expected)
{
    SourcePosition at;
    g_autofree char *actual = source_map_position(map, line, column, &at)
                                  ? g_strdup_printf("%s:%u:%u", at.file, at.line, at.column)
                                  : NULL;
    g_assert_cmpstr(actual, ==, expected);
}

static uint32_t number(const char *digits)
{
    return (uint32_t)g_ascii_strtoull(digits, NULL, 10);
}

/* Each answer of Node's holds up to the next one, and nothing is mapped before a line's first. */
static void assert_agrees_with_node(const SourceMap *map, const char *name)
{
    g_autofree char *expected_name = g_strconcat(name, ".expected", NULL);
    g_autofree char *text = g_strchomp(read_data(expected_name)), *sources = data_path("../src");
    g_auto(GStrv) rows = g_strsplit(text, "\n", -1);
    g_assert_cmpuint(g_strv_length(rows), >, 50);
    g_autofree char *before = NULL;
    uint32_t line_before = 0;
    for (char **row = rows; *row; row++) {
        g_auto(GStrv) words = g_strsplit(*row, " ", -1);
        uint32_t line = number(words[0]), column = number(words[1]);
        assert_position(map, line, column - 1, line == line_before ? before : NULL);
        g_free(before);
        before = g_strdup_printf("%s/%s:%s:%s", sources, words[2], words[3], words[4]);
        assert_position(map, line, column, before);
        line_before = line;
    }
}

static void real_maps_agree_with_node(gconstpointer name)
{
    g_autofree char *script = read_data(name);
    g_autoptr(SourceMap) map = find_data(name, script);
    assert_agrees_with_node(map, name);
}

static void a_module_is_found_by_its_url_and_with_crlf(void)
{
    g_autofree char *script = read_data("menu.js"), *path = data_path("renamed one.js");
    g_autofree char *file_url = g_filename_to_uri(path, NULL, NULL),
                    *url = g_strconcat(file_url, "?a/b", NULL);
    g_autoptr(GString) edited = g_string_new(script);
    g_string_append(edited, "\n\n//# debugId=1\n");
    g_string_replace(edited, "\n", "\r\n", 0);
    g_autoptr(SourceMap) map = find(url, edited->str);
    assert_agrees_with_node(map, "menu.js");
}

/* The function whose parameters are where `pattern` has its second group, and whose name is the first. */
static void assert_function(const SourceMap *map, const char *script, const char *pattern, const char *name)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_assert_true(g_regex_match(regex, script, 0, &match));
    g_autofree char *minified = g_match_info_fetch(match, 1);
    int start = 0;
    g_match_info_fetch_pos(match, 2, &start, NULL);
    uint32_t column = (uint32_t)start + 1;
    g_assert_cmpstr(source_map_function(map, minified, 1, column), ==, name);
    g_assert_cmpstr(source_map_function(map, "another", 1, column), ==, "another");
    g_assert_cmpstr(source_map_function(map, minified, 1, column + 1), ==, minified);
}

static void minified_functions_get_their_names_back(void)
{
    g_autofree char *script = read_data("inline.mjs");
    g_autoptr(SourceMap) map = find_data("inline.mjs", script);
    assert_function(map, script, "^function (\\w)(\\()", "withTax");
    assert_function(map, script, "(\\w)=(\\w)=>\\w\\.reduce", "sumPrices");
    assert_function(map, script, "(\\w)=async function(\\()", "fetchItems");
    assert_function(map, script, "async function (\\w)(\\()", "loadMenu");
    g_assert_cmpstr(source_map_function(NULL, "a", 1, 1), ==, "a");
}

static void a_map_of_another_text_is_not_used(void)
{
    static const char *const names[] = {"menu.js", "bundle.mjs"}, *const edits[] = {"init();\n", "x=1;"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *script = read_data(names[i]), *edited = g_strconcat(edits[i], script, NULL);
        g_assert_null(find_data(names[i], edited));
    }
}

static void a_stale_end_of_a_bundle_is_left_unmapped(void)
{
    g_autoptr(GString) json = g_string_new("{\"version\":3,\"sources\":[\"/a.ts\"],\"mappings\":\"");
    g_autoptr(GString) script = g_string_new(NULL);
    for (int line = 1; line <= 1000; line++) {
        g_string_append(json, "IACA;");
        g_string_append(script, line <= 980 ? "let value;\n" : "another;\n");
    }
    g_string_append(json, "\"}");
    g_autoptr(SourceMap) map =
        source_map_parse(json->str, json->len, "/", &(ScriptText){script->str, script->len, false});
    assert_position(map, 900, 5, "/a.ts:901:1");
    assert_position(map, 990, 5, NULL);
}

static void only_a_closing_comment_names_a_map(void)
{
    static const struct {
        const char *ending;
        bool found;
    } cases[] = {
        {"//# sourceMappingURL=menu.js.map", true},
        {"//@ sourceMappingURL=../out/menu%2Ejs.map?v=2 ", true},
        {"f(); /*# sourceMappingURL=menu.js.map */", true},
        {"//# sourceMappingURL=menu.js.map\nmore();", false},
        {"f(\"//# sourceMappingURL=menu.js.map#\");", false},
        {"//# sourceMappingURL=http://localhost/menu.js.map", false},
        {"//# sourceMappingURL=missing.map", false},
        {"//# sourceMappingURL=.", false},
        {"//# sourceMappingURL=data:application/json;base64,", false},
        {"//# sourceMappingURL=data:,{\"version\":3}", false},
        {"//# sourceMappingURL=data:,{%22version%22:3,%22mappings%22:%22%22}", true},
    };
    g_autofree char *script = read_data("menu.js");
    *strstr(script, "//#") = '\0';
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *text = g_strconcat(script, cases[i].ending, NULL);
        g_autoptr(SourceMap) map = find_data("other.js", text);
        g_test_message("%s", cases[i].ending);
        g_assert_cmpint(map != NULL, ==, cases[i].found);
    }
}

static void sources_become_paths(void)
{
    static const char *const cases[][3] = {
        {"", "../src/a.ts", "/srv/src/a.ts"},
        {"../lib", "a.ts", "/srv/lib/a.ts"},
        {"/app/", "a.ts", "/app/a.ts"},
        {"/app", "/b/a.ts", "/b/a.ts"},
        {"", "file:///my%20app/a.ts", "/my app/a.ts"},
        {"", "100%.ts", "/srv/dist/100%.ts"},
        {"", "..\\/\\u00e9\\\".ts", "/srv/é\".ts"},
        {"", "webpack://shop/./node_modules/x/a.js?1f", "./node_modules/x/a.js"},
        {"webpack:///", "./a.ts", "./a.ts"},
        {"", "turbopack:///a.ts", "turbopack:///a.ts"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *json = g_strdup_printf(
            "{\"version\":3,\"sourceRoot\":\"%s\",\"sources\":[\"%s\"],\"mappings\":\"AAAA\"}", cases[i][0],
            cases[i][1]);
        g_autofree char *expected = g_strconcat(cases[i][2], ":1:1", NULL);
        g_autoptr(SourceMap) map = parse(json);
        assert_position(map, 1, 1, expected);
    }
}

static void gaps_disorder_and_odd_json_are_read(void)
{
    g_autoptr(SourceMap) map =
        parse("\uFEFF)]}'\r\n{ \"x\": {\"mappings\": [\"]\\\\\", {}]},\r\n"
              "  \"sourcesContent\": [\"\\ud800\\\"}\"], \"version\" : 3,\r\n"
              "  \"sources\": [\"/a\", null], \"mappings\": \"MAEA,NADA,G;GCAA\"\r\n}\r\n");
    assert_position(map, 1, 2, "/a:2:1");
    assert_position(map, 1, 4, NULL);
    assert_position(map, 1, 7, "/a:3:1");
    assert_position(map, 2, 1, NULL);
    assert_position(map, 2, 4, NULL);
    assert_position(map, 0, 0, NULL);
}

static void a_section_shifts_only_its_first_line(void)
{
    g_autoptr(SourceMap) map = parse(
        "{\"version\":3,\"sections\":["
        "{\"offset\":{\"line\":0,\"column\":0},\"map\":{\"sources\":[\"/a\"],\"mappings\":\"AAAA\"}},"
        "{\"offset\":{\"line\":0,\"column\":3},\"map\":{\"sources\":[\"/b\"],\"mappings\":\"GAAA;AACA\"}}]}");
    assert_position(map, 1, 3, "/a:1:1");
    assert_position(map, 1, 4, NULL);
    assert_position(map, 1, 7, "/b:1:1");
    assert_position(map, 2, 1, "/b:2:1");
}

static void broken_maps_are_refused(void)
{
    static const char *const mappings[] = {"AA",    "AAAAAA", "AAAg", "ACAA",
                                           "AAAAA", "D",      "AA!A", "gggggggggB"};
    for (size_t i = 0; i < G_N_ELEMENTS(mappings); i++) {
        g_autofree char *json =
            g_strdup_printf("{\"version\":3,\"sources\":[\"a\"],\"mappings\":\"%s\"}", mappings[i]);
        g_assert_null(parse(json));
    }
    static const char *const texts[] = {"", "<html>", "{\"version\":2,\"mappings\":\"\"}",
                                        "{\"version\":3,\"mappings\":\"",
                                        "{\"version\":3,\"sections\":[{}]}"};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_assert_null(parse(texts[i]));
}

static void a_long_root_cannot_multiply_memory(void)
{
    g_autofree char *root = g_strnfill(1 << 20, 'r');
    g_autoptr(GString) json = g_string_new(NULL);
    g_string_printf(json, "{\"version\":3,\"mappings\":\"\",\"sourceRoot\":\"%s\",\"sources\":[", root);
    for (int i = 0; i < 10000; i++)
        g_string_append(json, "\"a\",");
    g_assert_null(parse(g_string_append(json, "\"a\"]}")->str));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_autoptr(Process) process = process_open(getpid(), NULL);
    self = process;
    g_test_add_data_func("/sourcemap/tsc", "menu.js", real_maps_agree_with_node);
    g_test_add_data_func("/sourcemap/esbuild", "bundle.mjs", real_maps_agree_with_node);
    g_test_add_data_func("/sourcemap/inline", "inline.mjs", real_maps_agree_with_node);
    g_test_add_data_func("/sourcemap/index", "joined.js", real_maps_agree_with_node);
    g_test_add_func("/sourcemap/url", a_module_is_found_by_its_url_and_with_crlf);
    g_test_add_func("/sourcemap/names", minified_functions_get_their_names_back);
    g_test_add_func("/sourcemap/stale", a_map_of_another_text_is_not_used);
    g_test_add_func("/sourcemap/stale-end", a_stale_end_of_a_bundle_is_left_unmapped);
    g_test_add_func("/sourcemap/comment", only_a_closing_comment_names_a_map);
    g_test_add_func("/sourcemap/sources", sources_become_paths);
    g_test_add_func("/sourcemap/odd", gaps_disorder_and_odd_json_are_read);
    g_test_add_func("/sourcemap/sections", a_section_shifts_only_its_first_line);
    g_test_add_func("/sourcemap/broken", broken_maps_are_refused);
    g_test_add_func("/sourcemap/limit", a_long_root_cannot_multiply_memory);
    return g_test_run();
}

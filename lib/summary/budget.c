#include "summary/budget.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "model/duration.h"
#include "model/error.h"
#include "model/text.h"

#define DEFAULT_BUDGET ((Budget){BUDGET_DELAY, 99, 10 * NS_PER_MS})
#define PLAIN_HANG_NS NS_PER_S
#define LOWEST_THRESHOLD_NS NS_PER_MS
#define GROUP "budget"
#define NO_BREAK_SPACE "\xC2\xA0"
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

Rules *rules_new(void)
{
    Rules *rules = g_new0(Rules, 1);
    rules->budgets = g_array_new(FALSE, FALSE, sizeof(Budget));
    rules->ignore = g_ptr_array_new_with_free_func(g_free);
    rules->only = g_ptr_array_new_with_free_func(g_free);
    return rules;
}

void rules_free(Rules *rules)
{
    if (!rules)
        return;
    g_array_unref(rules->budgets);
    g_ptr_array_unref(rules->ignore);
    g_ptr_array_unref(rules->only);
    g_free(rules);
}

static void put_budget(Rules *rules, Budget budget)
{
    guint place = 0;
    for (; place < rules->budgets->len; place++) {
        Budget *other = &g_array_index(rules->budgets, Budget, place);
        if (other->kind == budget.kind && other->percentile == budget.percentile) {
            *other = budget;
            return;
        }
        if (other->kind > budget.kind ||
            (other->kind == budget.kind && other->percentile > budget.percentile))
            break;
    }
    g_array_insert_val(rules->budgets, place, budget);
}

void rules_complete(Rules *rules)
{
    if (rules->budgets->len == 0)
        put_budget(rules, DEFAULT_BUDGET);
}

uint64_t rules_hang_ns(const Rules *rules)
{
    /* Budgets are ordered so that the last duration is the maximum, or else the highest percentile. */
    for (guint i = rules->budgets->len; i-- > 0;) {
        const Budget *budget = &g_array_index(rules->budgets, Budget, i);
        if (budget->kind == BUDGET_MAX || budget->kind == BUDGET_DELAY)
            return (uint64_t)budget->limit;
    }
    return PLAIN_HANG_NS;
}

uint64_t rules_threshold_ns(const Rules *rules, uint64_t asked_ns)
{
    uint64_t threshold_ns = asked_ns;
    for (guint i = 0; i < rules->budgets->len; i++) {
        const Budget *budget = &g_array_index(rules->budgets, Budget, i);
        /* The threshold defines what that budget counts. */
        if (budget->kind == BUDGET_STALLS)
            return asked_ns;
        if (budget->kind == BUDGET_MAX)
            threshold_ns = MIN(asked_ns, MAX((uint64_t)budget->limit, LOWEST_THRESHOLD_NS));
    }
    return threshold_ns;
}

static bool refuse(GError **error, const char *text, const char *complaint)
{
    g_autofree char *shown = text_printable(text);
    return fail(error, LOOPLAG_ERROR_INPUT, "'%s' is not %s.", shown, complaint);
}

/* "p99" and "p99.9", and "p999" as the JSON report spells it. */
static bool percentile_of_key(const char *key, double *percentile)
{
    if (g_regex_match_simple("^p99[0-9]{1,3}$", key, 0, 0)) {
        g_autofree char *dotted = g_strconcat("99.", key + 3, NULL);
        *percentile = g_ascii_strtod(dotted, NULL);
        return true;
    }
    if (!g_regex_match_simple("^p[1-9][0-9]?(\\.[0-9]{1,3})?$", key, 0, 0))
        return false;
    *percentile = g_ascii_strtod(key + 1, NULL);
    return true;
}

static bool set_duration(Rules *rules, Budget budget, const char *value, GError **error)
{
    uint64_t limit_ns = 0;
    if (!duration_parse(value, &limit_ns, error))
        return false;
    budget.limit = (double)limit_ns;
    put_budget(rules, budget);
    return true;
}

static bool set_stalls(Rules *rules, const char *value, GError **error)
{
    guint64 count = 0;
    if (!g_ascii_string_to_unsigned(value, 10, 0, G_MAXUINT32, &count, NULL))
        return refuse(error, value, "a number of stalls. Write a whole number, such as 0 or 5");
    put_budget(rules, (Budget){.kind = BUDGET_STALLS, .limit = (double)count});
    return true;
}

/* The sign is required, because a bare 1 could be 1% or all of the time. */
static bool set_utilization(Rules *rules, const char *value, GError **error)
{
    double percent = g_ascii_strtod(value, NULL);
    if (!g_regex_match_simple("^[0-9]+(\\.[0-9]+)? *%$", value, 0, 0) || percent > 100)
        return refuse(error, value, "a utilization. Write a percentage up to 100%, such as 70%");
    put_budget(rules, (Budget){.kind = BUDGET_UTILIZATION, .limit = percent / 100});
    return true;
}

static bool set_switch(bool *is_on, const char *value, GError **error)
{
    if (!g_regex_match_simple("^(true|yes|on|1|false|no|off|0)$", value, G_REGEX_CASELESS, 0))
        return refuse(error, value, "a switch. Write true or false");
    *is_on = g_regex_match_simple("^(true|yes|on|1)$", value, G_REGEX_CASELESS, 0);
    return true;
}

static bool add_patterns(GPtrArray *patterns, const char *value)
{
    g_auto(GStrv) parts = g_strsplit_set(value, ",;", -1);
    for (char **part = parts; *part; part++) {
        const char *pattern = g_strstrip(*part);
        if (*pattern)
            g_ptr_array_add(patterns, g_strdup(g_str_has_prefix(pattern, "./") ? pattern + 2 : pattern));
    }
    return true;
}

bool rules_set(Rules *rules, const char *key, const char *value, GError **error)
{
    g_autofree char *printable_key = text_printable(key);
    g_autofree char *name = g_strstrip(g_ascii_strdown(printable_key, -1));
    g_autofree char *text = g_strstrip(g_utf8_make_valid(value, -1));
    double percentile = 0;
    if (percentile_of_key(name, &percentile))
        return set_duration(rules, (Budget){.kind = BUDGET_DELAY, .percentile = percentile}, text, error);
    if (g_str_equal(name, "max"))
        return set_duration(rules, (Budget){.kind = BUDGET_MAX}, text, error);
    if (g_str_equal(name, "stalls"))
        return set_stalls(rules, text, error);
    if (g_str_equal(name, "utilization"))
        return set_utilization(rules, text, error);
    if (g_str_equal(name, "wall"))
        return set_switch(&rules->wall, text, error);
    if (g_str_equal(name, "warmup"))
        return duration_parse(text, &rules->warmup_ns, error);
    if (g_str_equal(name, "ignore"))
        return add_patterns(rules->ignore, text);
    if (g_str_equal(name, "only"))
        return add_patterns(rules->only, text);
    return refuse(error, key,
                  "a key. Use a percentile such as p99 or p99.9, max, stalls, utilization, wall, warmup, "
                  "ignore or only");
}

static char *read_text(const char *path, GError **error)
{
    g_autofree char *text = g_malloc0(BUDGET_FILE_MAX_BYTES + 2);
    FILE *file = fopen(path, "re");
    size_t length = file ? fread(text, 1, BUDGET_FILE_MAX_BYTES + 1, file) : 0;
    int failure = !file || ferror(file) ? errno : 0;
    if (file)
        fclose(file);
    if (failure)
        fail(error, LOOPLAG_ERROR_INPUT, "%s. Check the path given to --budgets.", g_strerror(failure));
    else if (length > BUDGET_FILE_MAX_BYTES)
        fail(error, LOOPLAG_ERROR_INPUT, "it is larger than %d KiB. Check the path given to --budgets.",
             BUDGET_FILE_MAX_BYTES / 1024);
    else if (!g_utf8_validate_len(text, length, NULL))
        fail(error, LOOPLAG_ERROR_INPUT, "it is not UTF-8 text. Save it as UTF-8.");
    else
        return g_steal_pointer(&text);
    return NULL;
}

/* GKeyFile keeps only the last of a repeated key, which would silently drop a second `ignore` line, and it
 * does not tell on which line a key stood. So it is given one line at a time. */
static bool read_line(Rules *rules, char *line, GError **error)
{
    g_strdelimit(line, "\t", ' ');
    char *comment = strstr(line, " #");
    if (comment)
        *comment = '\0';
    if (*g_strstrip(line) == ';' ||
        g_regex_match_simple("^\\[ *" GROUP "s? *\\]$", line, G_REGEX_CASELESS, 0))
        return true;
    if (*line == '[')
        return refuse(error, line, "a known section. The only one is [" GROUP "]");

    g_autofree char *data = g_strconcat("[" GROUP "]\n", line, NULL);
    g_autoptr(GKeyFile) file = g_key_file_new();
    if (!g_key_file_load_from_data(file, data, (gsize)-1, G_KEY_FILE_KEEP_TRANSLATIONS, NULL))
        return refuse(error, line, "a setting. Write KEY = VALUE, such as p99 = 10ms");
    g_auto(GStrv) keys = g_key_file_get_keys(file, GROUP, NULL, NULL);
    g_autofree char *value = keys[0] ? g_key_file_get_value(file, GROUP, keys[0], NULL) : NULL;
    /* No pattern or amount holds a quote, and people bring them along from the shell. */
    return !value || rules_set(rules, keys[0], g_strdelimit(value, "\"'", ' '), error);
}

bool rules_read_file(Rules *rules, const char *path, GError **error)
{
    g_autofree char *shown = text_printable(path);
    g_autofree char *text = read_text(path, error);
    if (!text) {
        g_prefix_error(error, "cannot read the budget file %s: ", shown);
        return false;
    }
    /* Text pasted from a web page has no-break spaces. */
    g_autoptr(GString) plain = g_string_new(text);
    g_string_replace(plain, BYTE_ORDER_MARK, "", 0);
    g_string_replace(plain, NO_BREAK_SPACE, " ", 0);
    g_string_replace(plain, "\r\n", "\n", 0);
    g_auto(GStrv) lines = g_strsplit_set(plain->str, "\r\n", -1);
    for (guint i = 0; lines[i]; i++)
        if (!read_line(rules, lines[i], error)) {
            g_prefix_error(error, "%s, line %u: ", shown, i + 1);
            return false;
        }
    return true;
}

/* A pattern matches the whole text, or any tail of it that follows a slash. */
static bool any_matches(const GPtrArray *patterns, const char *text)
{
    for (const char *tail = text; tail; tail = strchr(tail, '/') ? strchr(tail, '/') + 1 : NULL)
        for (guint i = 0; i < patterns->len; i++)
            if (*tail && g_pattern_match_simple(patterns->pdata[i], tail))
                return true;
    return false;
}

static bool ignores_frame(const Rules *rules, const Frame *frame)
{
    if (!frame || frame->precision == PRECISION_UNRESOLVED)
        return false;
    /* `load` also names the methods `Menu.load` and `Menu::load`. */
    const char *separator = strrchr(frame->function, strchr(frame->function, ':') ? ':' : '.');
    return any_matches(rules->ignore, frame->function) || any_matches(rules->ignore, frame->file) ||
           (separator && any_matches(rules->ignore, separator + 1));
}

bool rules_ignore_stall(const Rules *rules, const Stall *stall)
{
    return ignores_frame(rules, stall_culprit(stall)) || ignores_frame(rules, stall_app_caller(stall));
}

static bool is_package_manager(const char *name)
{
    /* npm rewrites its title to "npm start"; yarn is often checked in as "yarn-4.1.0.cjs". */
    return g_regex_match_simple(
        "(^|/)(npm|npx|yarn|yarnpkg|pnpm|pnpx|corepack)(-cli|-[0-9.]+)?(\\.[cm]?js)?( |$)", name, 0, 0);
}

const char *rules_exemption(const Rules *rules, const Loop *loop)
{
    if (rules->only->len > 0)
        return any_matches(rules->only, loop->program) || any_matches(rules->only, loop->script)
                   ? NULL
                   : "not selected by --only";
    return is_package_manager(loop->program) || is_package_manager(loop->script) ? "a package manager" : NULL;
}

BudgetText budget_name(const Budget *budget)
{
    static const char *const names[] = {
        [BUDGET_MAX] = "longest turn", [BUDGET_STALLS] = "stalls", [BUDGET_UTILIZATION] = "utilization"};
    BudgetText name;
    if (budget->kind == BUDGET_DELAY)
        g_snprintf(name.text, sizeof name.text, "p%g delay", budget->percentile);
    else
        g_strlcpy(name.text, names[budget->kind], sizeof name.text);
    return name;
}

BudgetText budget_amount(const Budget *budget, double amount)
{
    BudgetText out;
    if (budget->kind == BUDGET_STALLS)
        g_snprintf(out.text, sizeof out.text, "%.0f", amount);
    else if (budget->kind == BUDGET_UTILIZATION)
        g_snprintf(out.text, sizeof out.text, "%.1f%%", 100 * amount);
    else
        g_strlcpy(out.text, duration_text((uint64_t)amount).text, sizeof out.text);
    return out;
}

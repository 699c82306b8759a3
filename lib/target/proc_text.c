#include "target/proc_text.h"

#include <string.h>

#define PF_KTHREAD 0x00200000

/* Reads a number and the one character that must follow it. */
static bool take_number(char **at, guint base, char separator, uint64_t *value)
{
    char *end;
    *value = g_ascii_strtoull(*at, &end, base);
    if (end == *at || *end != separator)
        return false;
    *at = end + 1;
    return true;
}

void proc_strip_deleted(char *path)
{
    if (g_str_has_suffix(path, " (deleted)"))
        path[strlen(path) - strlen(" (deleted)")] = '\0';
}

bool proc_parse_maps_line(char *line, MapsLine *parsed)
{
    char *at = line;
    uint64_t major, minor;
    if (!take_number(&at, 16, '-', &parsed->start) || !take_number(&at, 16, ' ', &parsed->end) ||
        parsed->start >= parsed->end || strnlen(at, strlen("rwxp ")) < strlen("rwxp "))
        return false;
    parsed->executable = at[2] == 'x';
    at += strlen("rwxp ");
    if (!take_number(&at, 16, ' ', &parsed->offset) || !take_number(&at, 16, ':', &major) ||
        !take_number(&at, 16, ' ', &minor))
        return false;
    parsed->inode = g_ascii_strtoull(at, &at, 10);
    at += strspn(at, " ");
    proc_strip_deleted(at);
    parsed->path = at;
    return true;
}

bool proc_parse_stat(const char *text, ProcStat *stat)
{
    enum { STATE = 3, PARENT = 4, FLAGS = 9, THREADS = 20, RSS = 24 }; /* as numbered in proc(5) */
    uint64_t fields[RSS + 1];
    /* The name before it may hold spaces and parentheses. */
    const char *at = strrchr(text, ')');
    for (int field = STATE; field <= RSS; field++) {
        at = at ? strchr(at, ' ') : NULL;
        if (!at)
            return false;
        fields[field] = g_ascii_strtoull(++at, NULL, 10);
    }
    *stat = (ProcStat){
        .parent_pid = (int32_t)fields[PARENT],
        .threads = (uint32_t)fields[THREADS],
        .rss_pages = fields[RSS],
        .is_kernel_thread = fields[FLAGS] & PF_KTHREAD,
    };
    return true;
}

int32_t proc_parse_status_id(const char *text, const char *key)
{
    g_autofree char *label = g_strconcat("\n", key, ":", NULL);
    const char *line = strstr(text, label);
    if (!line)
        return -1;
    const char *end = strchrnul(line + 1, '\n'), *digits = end;
    while (g_ascii_isdigit(digits[-1]))
        digits--;
    uint64_t id = g_ascii_strtoull(digits, NULL, 10);
    return digits < end && id <= INT32_MAX ? (int32_t)id : -1;
}

bool proc_is_interpreter(const char *program)
{
    static const char *const names[] = {"node", "nodejs", "python", "pypy", "ruby", "perl", "php", NULL};
    g_autofree char *stem = g_strndup(program, strcspn(program, "0123456789"));
    return g_strv_contains(names, stem);
}

const char *proc_parse_script(char *cmdline, size_t size, IsFileFunc is_file, const void *context)
{
    static const char *const inline_code[] = {"-", "-c", "-e", "-p", "-pe", "--eval", "--print", NULL};
    static const char *const with_value[] = {
        "-r", "--require", "--import", "--loader", "--experimental-loader", "--env-file", "-W", "-X", NULL};

    /* A title written over the arguments, as npm's is: its first word names the script. */
    char *second = cmdline + strlen(cmdline) + 1;
    g_autofree char *first = g_path_get_basename(cmdline);
    if (!proc_is_interpreter(first)) {
        cmdline[strcspn(cmdline, " :")] = '\0';
        return *cmdline ? cmdline : NULL;
    }

    const char *previous = "";
    for (const char *word = second; word < cmdline + size; previous = word, word += strlen(word) + 1) {
        if (strcmp(previous, "-m") == 0)
            return word;
        if (g_strv_contains(inline_code, word))
            return NULL;
        if (*word == '-' || g_strv_contains(with_value, previous))
            continue;
        if (is_file(word, context))
            return word;
        if (*previous != '-')
            return NULL;
    }
    return NULL;
}

bool proc_parse_kallsyms_line(char *line, uint64_t *address, const char **name)
{
    char *at = line;
    if (!take_number(&at, 16, ' ', address) || !*at || !strchr("tTwW", *at) || at[1] != ' ')
        return false;
    at += 2;
    at[strcspn(at, "\t\n")] = '\0';
    *name = at;
    return *at != '\0';
}

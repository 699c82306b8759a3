#include "cmd/tui/theme.h"

#include <glib.h>

#define DEFAULT_COLOR (-1)

typedef struct {
    short foreground, background;
    attr_t attributes;
} Look;

/* With 256 colours, with 8, and with none. Text keeps to the user's own palette and to mid greys, which
 * read on a dark and on a light background. */
typedef struct {
    Look rich, basic;
    attr_t monochrome;
} Looks;

#define TEXT(color, attributes)          \
    {                                    \
        color, DEFAULT_COLOR, attributes \
    }

static const Looks looks[ROLE_COUNT] = {
    [ROLE_PLAIN] = {TEXT(DEFAULT_COLOR, 0), TEXT(DEFAULT_COLOR, 0), 0},
    [ROLE_STRONG] = {TEXT(DEFAULT_COLOR, A_BOLD), TEXT(DEFAULT_COLOR, A_BOLD), A_BOLD},
    [ROLE_FAINT] = {TEXT(245, 0), TEXT(DEFAULT_COLOR, A_DIM), 0},
    [ROLE_RULE] = {TEXT(240, 0), TEXT(DEFAULT_COLOR, A_DIM), 0},
    [ROLE_KEY] = {TEXT(COLOR_CYAN, A_BOLD), TEXT(COLOR_CYAN, A_BOLD), A_BOLD},
    [ROLE_SELECTED] = {{231, 24, 0}, {COLOR_BLACK, COLOR_CYAN, 0}, A_REVERSE},
    [ROLE_CULPRIT] = {TEXT(COLOR_CYAN, A_BOLD), TEXT(COLOR_CYAN, A_BOLD), A_BOLD},
    [ROLE_MACHINE] = {TEXT(COLOR_MAGENTA, 0), TEXT(COLOR_MAGENTA, 0), 0},
    [ROLE_BAR] = {TEXT(67, 0), TEXT(COLOR_CYAN, 0), 0},
    [ROLE_HEALTHY] = {TEXT(COLOR_GREEN, 0), TEXT(COLOR_GREEN, 0), 0},
    [ROLE_DEGRADED] = {TEXT(COLOR_YELLOW, 0), TEXT(COLOR_YELLOW, 0), 0},
    [ROLE_BLOCKED] = {TEXT(COLOR_RED, 0), TEXT(COLOR_RED, 0), 0},
    [ROLE_BADGE_NEUTRAL] = {{231, 240, A_BOLD}, TEXT(DEFAULT_COLOR, A_REVERSE), A_REVERSE},
    [ROLE_BADGE_HEALTHY] = {{16, 71, A_BOLD}, {COLOR_BLACK, COLOR_GREEN, 0}, A_REVERSE},
    [ROLE_BADGE_DEGRADED] = {{16, 178, A_BOLD}, {COLOR_BLACK, COLOR_YELLOW, 0}, A_REVERSE},
    [ROLE_BADGE_BLOCKED] = {{231, 160, A_BOLD}, {COLOR_WHITE, COLOR_RED, A_BOLD}, A_REVERSE | A_BOLD},
    [ROLE_FLAME_SYSTEM] = {{252, 238, 0}, {COLOR_BLACK, COLOR_WHITE, 0}, A_UNDERLINE},
    [ROLE_FLAME_DEPENDENCY] = {{16, 144, 0}, {COLOR_BLACK, COLOR_MAGENTA, 0}, A_UNDERLINE},
    [ROLE_FLAME_APP] = {{16, 215, 0}, {COLOR_BLACK, COLOR_YELLOW, 0}, A_UNDERLINE | A_BOLD},
};

static const Glyphs unicode_glyphs = {
    .ellipsis = "…",
    .separator = " · ",
    .pointer = "▸",
    .at_least = "≥",
    .rule = "─",
    .axis = "│",
    .tick = "┤",
    .edge = "▏",
    .left = "←",
    .right = "→",
    .up = "↑",
    .down = "↓",
    .column = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"},
    .bar = {" ", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"},
    .shade = {"░", "▒", "▓", "█"},
};

static const Glyphs ascii_glyphs = {
    .ellipsis = "~",
    .separator = " | ",
    .pointer = ">",
    .at_least = ">",
    .rule = "-",
    .axis = "|",
    .tick = "|",
    .edge = "|",
    .left = "<",
    .right = ">",
    .up = "^",
    .down = "v",
    .column = {" ", "_", ".", ".", ":", ":", "=", "#", "#"},
    .bar = {" ", "|", "|", "|", "=", "=", "=", "#", "#"},
    .shade = {".", ":", "*", "#"},
};

static bool start_colors(void)
{
    const char *no_color = g_getenv("NO_COLOR");
    if ((no_color && *no_color) || !has_colors())
        return false;
    return start_color() == OK && use_default_colors() == OK;
}

Theme theme_for_terminal(void)
{
    Theme theme = {.is_unicode = g_get_charset(NULL)};
    theme.glyphs = theme.is_unicode ? &unicode_glyphs : &ascii_glyphs;
    bool has_color = start_colors();
    for (Role role = 0; role < ROLE_COUNT; role++) {
        const Look *look = COLORS >= 256 ? &looks[role].rich : &looks[role].basic;
        theme.attributes[role] = has_color ? look->attributes : looks[role].monochrome;
        if (has_color && init_pair((short)(role + 1), look->foreground, look->background) == OK)
            theme.pairs[role] = (short)(role + 1);
    }
    return theme;
}

/* What things mean on the screen, and how this terminal can show that. Views name roles and glyphs, never
 * colours or characters outside ASCII. */
#pragma once

#include <curses.h>
#include <stdbool.h>

#define BAR_STEPS 8
#define SHADE_STEPS 4

typedef enum {
    ROLE_PLAIN,
    ROLE_STRONG,
    ROLE_FAINT,
    ROLE_RULE,
    ROLE_KEY,
    ROLE_SELECTED,
    ROLE_CULPRIT,
    ROLE_MACHINE, /* time lost to the machine, not to the code */
    ROLE_BAR,
    ROLE_HEALTHY,
    ROLE_DEGRADED,
    ROLE_BLOCKED,
    ROLE_BADGE_NEUTRAL,
    ROLE_BADGE_HEALTHY,
    ROLE_BADGE_DEGRADED,
    ROLE_BADGE_BLOCKED,
    ROLE_FLAME_SYSTEM,
    ROLE_FLAME_DEPENDENCY,
    ROLE_FLAME_APP,
    ROLE_COUNT,
} Role;

typedef struct {
    const char *ellipsis, *separator, *pointer, *at_least;
    const char *rule, *axis, *tick, *edge;
    const char *left, *right, *up, *down;
    const char *column[BAR_STEPS + 1]; /* a cell filled from below, in eighths */
    const char *bar[BAR_STEPS + 1];    /* and from the left */
    const char *shade[SHADE_STEPS];
} Glyphs;

typedef struct {
    bool is_unicode;
    const Glyphs *glyphs;
    attr_t attributes[ROLE_COUNT];
    short pairs[ROLE_COUNT];
} Theme;

/* For the current curses screen, the locale and NO_COLOR. */
Theme theme_for_terminal(void);

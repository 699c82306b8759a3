/* The one table of keys. It gives each key's intent, the key bar and the help. */
#pragma once

#include "cmd/tui/terminal.h"

typedef enum {
    INTENT_NONE,
    INTENT_QUIT,
    INTENT_HELP,
    INTENT_BACK,
    INTENT_OPEN,
    INTENT_FILTER,
    INTENT_FOLD,
    INTENT_ORDER,
    INTENT_PAUSE,
    INTENT_SAVE,
    INTENT_WINDOW,
    /* The rest come with an amount. */
    INTENT_VIEW,
    INTENT_CYCLE_VIEW,
    INTENT_MOVE,
    INTENT_PAGE,
    INTENT_SIDEWAYS,
    INTENT_THRESHOLD,
    INTENT_SEEK_SECONDS,
    INTENT_SPEED,
} IntentKind;

typedef struct {
    IntentKind kind;
    int amount;
} Intent;

/* What is on the screen: a key works when all that it needs is there. */
typedef enum {
    IN_DASHBOARD = 1 << 0,
    IN_LIVE = 1 << 1,
    IN_REPLAY = 1 << 2,
    IN_PICKER = 1 << 3,
    IN_LIST = 1 << 4,
    IN_LOOP_TABLE = 1 << 5,
    IN_FLAME = 1 << 6,
    IN_DETAIL = 1 << 7,
    IN_SOMETHING_TO_LEAVE = 1 << 8,
    IN_PAUSE = 1 << 9,
} Situation;

Intent key_intent(Key key, Situation situation);
/* Types a key into a filter. Returns whether the typing goes on. */
bool key_edit_filter(Key key, GString *filter);

void draw_key_bar(Area line, Situation situation);
/* In place of the key bar, while a filter is typed. */
void draw_filter_prompt(Area line, const GString *filter);
/* Cuts off the rows it used. */
void draw_key_help(Area *area, Situation situation);

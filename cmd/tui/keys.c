#include "cmd/tui/keys.h"

#include <string.h>

#include "cmd/tui/cursor.h"

#define FILTER_MAX_BYTES 200
#define HELP_KEY_COLUMNS 16
#define CONTROL(letter) ((letter)&0x1f)
#define UP FUNCTION_KEY(KEY_UP)
#define DOWN FUNCTION_KEY(KEY_DOWN)
#define LEFT FUNCTION_KEY(KEY_LEFT)
#define RIGHT FUNCTION_KEY(KEY_RIGHT)
#define BACKSPACE FUNCTION_KEY(KEY_BACKSPACE)

typedef struct {
    Key key;
    int amount;
} Choice;

typedef struct {
    IntentKind intent;
    Situation needs;
    const char *word; /* in the key bar, or NULL */
    int word_keys;    /* how many of the keys the bar names */
    const char *help; /* or NULL */
    Choice choices[6];
} Binding;

/* The first that fits wins, and has the first place in the key bar. */
static const Binding bindings[] = {
    {INTENT_BACK,
     IN_SOMETHING_TO_LEAVE,
     "back",
     1,
     "go back: close, zoom out, clear the filter, show all loops",
     {{ESCAPE_KEY, 0}}},
    {INTENT_OPEN, IN_PICKER, "watch", 1, NULL, {{'\n', 0}}},
    {INTENT_OPEN, IN_LOOP_TABLE, "focus", 1, "on a loop: show it alone, in every view", {{'\n', 0}}},
    {INTENT_OPEN, IN_FLAME, "zoom", 1, "on a flame: zoom in", {{'\n', 0}}},
    {INTENT_OPEN,
     IN_LIST,
     "open",
     1,
     "on a stall or a culprit: time split, stack, source, advice",
     {{'\n', 0}}},
    {INTENT_MOVE, 0, NULL, 0, "move, as does the mouse wheel", {{UP, -1}, {DOWN, 1}, {'k', -1}, {'j', 1}}},
    {INTENT_PAGE,
     0,
     NULL,
     0,
     "move by a page",
     {{FUNCTION_KEY(KEY_PPAGE), -1}, {FUNCTION_KEY(KEY_NPAGE), 1}}},
    {INTENT_MOVE,
     0,
     NULL,
     0,
     "go to the first or the last",
     {{FUNCTION_KEY(KEY_HOME), -ALL_ROWS},
      {FUNCTION_KEY(KEY_END), ALL_ROWS},
      {'g', -ALL_ROWS},
      {'G', ALL_ROWS}}},
    {INTENT_SIDEWAYS,
     IN_FLAME,
     "move",
     2,
     "on a flame: move sideways",
     {{LEFT, -1}, {RIGHT, 1}, {'h', -1}, {'l', 1}}},
    {INTENT_CYCLE_VIEW,
     IN_DASHBOARD,
     NULL,
     0,
     "the next or the previous view",
     {{'\t', 1}, {FUNCTION_KEY(KEY_BTAB), -1}}},
    {INTENT_VIEW,
     IN_DASHBOARD,
     NULL,
     0,
     "a view by its number",
     {{'1', 0}, {'2', 1}, {'3', 2}, {'4', 3}, {'5', 4}}},
    {INTENT_FOLD, IN_DETAIL, "unfold", 1, NULL, {{'f', 0}}},
    {INTENT_FOLD, IN_FLAME, "unfold", 1, NULL, {{'f', 0}}},
    {INTENT_FOLD, IN_DASHBOARD, NULL, 0, "unfold or fold the runtime's frames", {{'f', 0}}},
    {INTENT_ORDER, IN_LOOP_TABLE, "order", 1, "order the loops by the next column", {{'o', 0}}},
    {INTENT_PAUSE, IN_LIVE | IN_PAUSE, "resume", 1, NULL, {{' ', 0}}},
    {INTENT_PAUSE, IN_REPLAY | IN_PAUSE, "play", 1, NULL, {{' ', 0}}},
    {INTENT_PAUSE, IN_LIVE, "pause", 1, "pause the view; measuring goes on", {{' ', 0}}},
    {INTENT_PAUSE, IN_REPLAY, "pause", 1, "play or pause; at the end, play from the start", {{' ', 0}}},
    {INTENT_SEEK_SECONDS,
     IN_REPLAY,
     "seek",
     2,
     "go back or forward 10 s",
     {{',', -10}, {'.', 10}, {LEFT, -10}, {RIGHT, 10}}},
    {INTENT_SEEK_SECONDS, IN_REPLAY, NULL, 0, "go back or forward 1 min", {{'<', -60}, {'>', 60}}},
    {INTENT_SEEK_SECONDS,
     IN_REPLAY,
     NULL,
     0,
     "go to the start or the end",
     {{'0', -G_MAXINT}, {'$', G_MAXINT}}},
    {INTENT_FILTER, 0, "filter", 1, "filter by function, file, cause, phase, program or PID", {{'/', 0}}},
    {INTENT_WINDOW, IN_DASHBOARD, "window", 1, "the window: 10 s, 1 min, 5 min or all", {{'w', 0}}},
    {INTENT_SAVE, IN_LIVE, "save", 1, "save what has been seen as a recording", {{'s', 0}}},
    {INTENT_SPEED, IN_REPLAY, "speed", 2, "play slower or faster", {{'[', -1}, {']', 1}}},
    {INTENT_THRESHOLD,
     IN_DASHBOARD,
     "threshold",
     2,
     "lower or raise the length that makes a stall",
     {{'-', -1}, {'+', 1}, {'=', 1}}},
    {INTENT_HELP, IN_DASHBOARD, "help", 1, "this help", {{'?', 0}, {FUNCTION_KEY(KEY_F(1)), 0}}},
    {INTENT_QUIT, 0, "quit", 1, "quit", {{'q', 0}, {FUNCTION_KEY(KEY_F(10)), 0}}},
};

static bool applies(const Binding *binding, Situation situation)
{
    return (binding->needs & ~situation) == 0;
}

Intent key_intent(Key key, Situation situation)
{
    for (const Binding *binding = bindings; binding < bindings + G_N_ELEMENTS(bindings); binding++)
        for (const Choice *choice = binding->choices; choice->key && applies(binding, situation); choice++)
            if (choice->key == key)
                return (Intent){binding->intent, choice->amount};
    return (Intent){INTENT_NONE, 0};
}

bool key_edit_filter(Key key, GString *filter)
{
    if (key == BACKSPACE || key == CONTROL('H') || key == 0x7f) {
        if (filter->len == 0)
            return false;
        g_string_truncate(filter, (gsize)(g_utf8_prev_char(filter->str + filter->len) - filter->str));
    } else if (key == ESCAPE_KEY || key == CONTROL('U')) {
        g_string_truncate(filter, 0);
    } else if (g_unichar_validate(key) && g_unichar_isprint(key) && filter->len < FILTER_MAX_BYTES) {
        g_string_append_unichar(filter, key);
    }
    return key != '\n' && key != ESCAPE_KEY && key != UP && key != DOWN;
}

static void append_key_name(GString *out, const Theme *theme, Key key)
{
    const struct {
        Key key;
        const char *name;
    } names[] = {
        {ESCAPE_KEY, "Esc"},
        {'\n', "Enter"},
        {'\t', "Tab"},
        {' ', "Space"},
        {UP, theme->is_unicode ? theme->glyphs->up : "Up"},
        {DOWN, theme->is_unicode ? theme->glyphs->down : "Down"},
        {LEFT, theme->is_unicode ? theme->glyphs->left : "Left"},
        {RIGHT, theme->is_unicode ? theme->glyphs->right : "Right"},
        {FUNCTION_KEY(KEY_BTAB), "Shift-Tab"},
        {FUNCTION_KEY(KEY_PPAGE), "PgUp"},
        {FUNCTION_KEY(KEY_NPAGE), "PgDn"},
        {FUNCTION_KEY(KEY_HOME), "Home"},
        {FUNCTION_KEY(KEY_END), "End"},
        {FUNCTION_KEY(KEY_F(1)), "F1"},
        {FUNCTION_KEY(KEY_F(10)), "F10"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (names[i].key == key) {
            g_string_append(out, names[i].name);
            return;
        }
    g_string_append_unichar(out, key);
}

static char *key_names(const Theme *theme, const Binding *binding, int count)
{
    GString *names = g_string_new(NULL);
    for (int i = 0; i < count && binding->choices[i].key; i++) {
        g_string_append(names, i ? " " : "");
        append_key_name(names, theme, binding->choices[i].key);
    }
    return g_string_free(names, FALSE);
}

static bool is_in_bar(const Binding *binding, Situation situation)
{
    for (const Binding *earlier = bindings; earlier < binding; earlier++)
        if (applies(earlier, situation) && earlier->choices[0].key == binding->choices[0].key)
            return false;
    return binding->word && applies(binding, situation);
}

static void put_hint(Area *line, const Binding *binding, bool at_right)
{
    g_autofree char *names = key_names(line->theme, binding, binding->word_keys);
    int columns = text_columns(line->theme, names) + (int)strlen(binding->word) + 3;
    if (columns > line->width)
        return;
    Area hint = at_right ? take_right(line, columns) : take_left(line, columns);
    putf(&hint, ROLE_KEY, " %s ", names);
    put(&hint, ROLE_PLAIN, binding->word);
}

void draw_key_bar(Area line, Situation situation)
{
    const Binding *end = bindings + G_N_ELEMENTS(bindings);
    /* Help and quit have their room, whatever else is left out. */
    for (; end[-1].intent == INTENT_HELP || end[-1].intent == INTENT_QUIT; end--)
        if (is_in_bar(end - 1, situation))
            put_hint(&line, end - 1, true);
    for (const Binding *binding = bindings; binding < end; binding++)
        if (is_in_bar(binding, situation))
            put_hint(&line, binding, false);
}

void draw_filter_prompt(Area line, const GString *filter)
{
    if (line.width > 60)
        put_right(&line, ROLE_FAINT, "Enter keeps it, Esc clears it ");
    put(&line, ROLE_KEY, " /");
    Area text = take_left(&line, MIN(text_columns(line.theme, filter->str), line.width - 1));
    put_tail(&text, ROLE_STRONG, filter->str);
    put(&line, ROLE_SELECTED, " ");
}

void draw_key_help(Area *area, Situation situation)
{
    Situation anywhere = (Situation)(situation | ~(unsigned)(IN_LIVE | IN_REPLAY));
    for (const Binding *binding = bindings; binding < bindings + G_N_ELEMENTS(bindings); binding++) {
        if (!binding->help || !applies(binding, anywhere))
            continue;
        Area line = take_line(area);
        g_autofree char *names = key_names(area->theme, binding, G_N_ELEMENTS(binding->choices));
        put_cell(&line, -HELP_KEY_COLUMNS, ROLE_KEY, names);
        put(&line, ROLE_PLAIN, binding->help);
    }
}

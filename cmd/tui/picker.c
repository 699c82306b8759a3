/* `looplag` with no target: the processes that have event loops, to pick one from. */
#include <pwd.h>
#include <unistd.h>

#include "cmd/tui/keys.h"
#include "cmd/tui/labels.h"
#include "cmd/tui/live.h"
#include "model/duration.h"
#include "model/text.h"
#include "target/listing.h"

#define REFRESH_S 3

typedef struct {
    Terminal *terminal;
    GMainLoop *main_loop;
    GPtrArray *listing; /* of ListedProcess * */
    GString *filter;
    bool is_typing;
    Cursor cursor;
    int page_rows;
    int32_t picked_pid;
} Picker;

static uint64_t identify_process(const void *item)
{
    return (uint64_t)((const ListedProcess *)item)->pid;
}

static char *ports_text(const ListedProcess *process)
{
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < process->ports->len; i++)
        g_string_append_printf(text, "%s%u", i ? "," : "", g_array_index(process->ports, uint16_t, i));
    return g_string_free(text, FALSE);
}

static GPtrArray *matching_processes(const Picker *picker)
{
    GPtrArray *matching = g_ptr_array_new();
    for (guint i = 0; i < picker->listing->len; i++) {
        ListedProcess *process = picker->listing->pdata[i];
        g_autofree char *ports = ports_text(process);
        g_autofree char *text =
            g_strdup_printf("%d %s %s :%s", process->pid, process->program, process->script, ports);
        if (text_matches(text, picker->filter))
            g_ptr_array_add(matching, process);
    }
    return matching;
}

static void draw_titles(Area line)
{
    put_cell(&line, 7, ROLE_FAINT, "PID");
    put_cell(&line, -8, ROLE_FAINT, "USER");
    put_cell(&line, 8, ROLE_FAINT, "CPU TIME");
    put_cell(&line, 7, ROLE_FAINT, "RSS");
    put_cell(&line, -11, ROLE_FAINT, "PORTS");
    put(&line, ROLE_FAINT, "PROGRAM");
}

static void draw_row(Area line, const void *item, void *context G_GNUC_UNUSED)
{
    const ListedProcess *process = item;
    const struct passwd *account = getpwuid(process->uid);
    g_autofree char *user = account ? text_printable(account->pw_name) : g_strdup_printf("%u", process->uid);
    g_autofree char *ports = ports_text(process);
    put_cell(&line, 7, ROLE_PLAIN, label_printf("%d", process->pid).text);
    put_cell(&line, -8, ROLE_FAINT, user);
    put_cell(&line, 8, ROLE_PLAIN, duration_text(process->usage.cpu_ns).text);
    put_cell(&line, 7, ROLE_PLAIN, memory_label(process->usage.rss_bytes).text);
    put_cell(&line, -11, ROLE_PLAIN, ports);
    putf(&line, ROLE_STRONG, "%s %s", process->program, process->script);
}

static Situation situation(const Picker *picker)
{
    return IN_PICKER | (picker->filter->len > 0 ? IN_SOMETHING_TO_LEAVE : 0);
}

static void on_draw(Area screen, void *context)
{
    Picker *picker = context;
    if (picker->is_typing)
        draw_filter_prompt(take_bottom(&screen, 1), picker->filter);
    else
        draw_key_bar(take_bottom(&screen, 1), situation(picker));
    g_autoptr(GPtrArray) processes = matching_processes(picker);
    cursor_place(&picker->cursor, processes, identify_process);
    g_autofree char *note =
        g_strdup_printf("pick a process to watch, %s%s%s", position_label(&picker->cursor, processes).text,
                        picker->filter->len ? " matching " : "", picker->filter->str);
    put_heading(&screen, "looplag", note);
    if (geteuid() != 0)
        put_paragraph(&screen, ROLE_DEGRADED,
                      "Only the processes that you may read are listed. Use sudo for all.");
    if (processes->len > 0)
        draw_titles(take_line(&screen));
    else
        put_paragraph(&screen, ROLE_FAINT, "No such process has an event loop.");
    picker->page_rows = MAX(screen.height - 1, 1);
    cursor_draw(&picker->cursor, screen, processes, draw_row, NULL);
}

static void on_quit(void *context)
{
    g_main_loop_quit(((Picker *)context)->main_loop);
}

static void pick(Picker *picker)
{
    g_autoptr(GPtrArray) processes = matching_processes(picker);
    const ListedProcess *process = cursor_place(&picker->cursor, processes, identify_process);
    if (process) {
        picker->picked_pid = process->pid;
        on_quit(picker);
    }
}

static void on_key(Key key, void *context)
{
    Picker *picker = context;
    if (picker->is_typing) {
        picker->is_typing = key_edit_filter(key, picker->filter);
        return;
    }
    Intent intent = key_intent(key, situation(picker));
    if (intent.kind == INTENT_MOVE || intent.kind == INTENT_PAGE)
        cursor_move(&picker->cursor, intent.amount * (intent.kind == INTENT_PAGE ? picker->page_rows : 1));
    else if (intent.kind == INTENT_FILTER)
        picker->is_typing = true;
    else if (intent.kind == INTENT_BACK)
        g_string_truncate(picker->filter, 0);
    else if (intent.kind == INTENT_OPEN)
        pick(picker);
    else if (intent.kind == INTENT_QUIT)
        on_quit(picker);
}

static gboolean on_refresh(gpointer data)
{
    Picker *picker = data;
    g_ptr_array_unref(picker->listing);
    picker->listing = list_loop_processes();
    terminal_redraw(picker->terminal);
    return G_SOURCE_CONTINUE;
}

bool tui_pick_process(int32_t *pid, GError **error)
{
    static const TerminalCalls calls = {.press = on_key, .draw = on_draw, .quit = on_quit};
    g_autoptr(GMainLoop) main_loop = g_main_loop_new(NULL, FALSE);
    g_autoptr(GString) filter = g_string_new(NULL);
    Picker picker = {.main_loop = main_loop, .filter = filter};
    g_autoptr(Terminal) terminal = picker.terminal = terminal_open(&calls, &picker, error);
    if (!terminal)
        return false;
    picker.listing = list_loop_processes();
    guint refresh_source = g_timeout_add_seconds(REFRESH_S, on_refresh, &picker);
    g_main_loop_run(main_loop);
    g_source_remove(refresh_source);
    g_ptr_array_unref(picker.listing);
    *pid = picker.picked_pid;
    return true;
}

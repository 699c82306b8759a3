#include "cmd/tui/terminal.h"

#include <glib-unix.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <term.h>
#include <termios.h>
#include <unistd.h>

#include "model/error.h"
#include "model/text.h"

#define FRAME_MS 100
#define ESCAPE_DELAY_MS 20

static const int quit_signals[] = {SIGINT, SIGTERM, SIGHUP};
static const int fatal_signals[] = {SIGQUIT, SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE, SIGSEGV, SIGSYS};

/* A signal handler is given no context. */
static struct sigaction displaced_actions[NSIG];
static volatile sig_atomic_t wants_to_stop;

struct Terminal {
    SCREEN *screen;
    Theme theme;
    const TerminalCalls *calls;
    void *context;
    guint input_source, frame_source, resize_source, quit_sources[G_N_ELEMENTS(quit_signals)];
    gint64 drawn_us;
};

static void restore_and_die(int signal_number)
{
    endwin();
    sigaction(signal_number, &displaced_actions[signal_number], NULL);
    raise(signal_number);
}

/* Curses would redraw from within its own handler, whatever that had interrupted. GLib has no source for this
 * signal, so it borrows that of another. */
static void on_stop_signal(int signal_number G_GNUC_UNUSED)
{
    wants_to_stop = true;
    kill(getpid(), SIGWINCH);
}

static void catch_stop_signal(void)
{
    sigaction(SIGTSTP, &(struct sigaction){.sa_handler = on_stop_signal, .sa_flags = SA_RESTART}, NULL);
}

static void stop_until_continued(void)
{
    wants_to_stop = false;
    endwin();
    signal(SIGTSTP, SIG_DFL);
    raise(SIGTSTP);
    catch_stop_signal();
    refresh();
    keypad(stdscr, TRUE);
}

/* A stuck connection must cost frames, and not the measuring that shares this thread. */
static bool can_write(void)
{
    struct pollfd output = {.fd = STDOUT_FILENO, .events = POLLOUT};
    return poll(&output, 1, 0) == 1;
}

static void draw(Terminal *terminal)
{
    g_clear_handle_id(&terminal->frame_source, g_source_remove);
    terminal->drawn_us = g_get_monotonic_time();
    if (!can_write()) {
        terminal_redraw(terminal);
        return;
    }
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && is_term_resized(size.ws_row, size.ws_col)) {
        resize_term(size.ws_row, size.ws_col);
        clearok(curscr, TRUE);
    }
    erase();
    terminal->calls->draw(
        (Area){.theme = &terminal->theme, .height = LINES, .width = COLS, .end_visible_y = LINES},
        terminal->context);
    refresh();
}

static gboolean on_frame(gpointer terminal)
{
    draw(terminal);
    return G_SOURCE_REMOVE;
}

void terminal_redraw(Terminal *terminal)
{
    gint64 since_ms = (g_get_monotonic_time() - terminal->drawn_us) / 1000;
    if (!terminal->frame_source)
        terminal->frame_source = g_timeout_add((guint)MAX(FRAME_MS - since_ms, 0), on_frame, terminal);
}

static Key function_key(wint_t code)
{
    MEVENT mouse;
    if (code == KEY_MOUSE && getmouse(&mouse) == OK && (mouse.bstate & (BUTTON4_PRESSED | BUTTON5_PRESSED)))
        return FUNCTION_KEY(mouse.bstate & BUTTON4_PRESSED ? KEY_UP : KEY_DOWN);
    return code == KEY_ENTER ? '\n' : FUNCTION_KEY(code);
}

/* After an Escape: the rest of a key that terminfo does not know, which must not be taken for several. */
static bool skip_sequence(void)
{
    wint_t code = 0;
    int kind = get_wch(&code);
    if (kind == OK && code == '[') {
        while (get_wch(&code) == OK && code < '@')
            continue;
        return true;
    }
    if (kind == OK)
        unget_wch((wchar_t)code);
    else if (kind == KEY_CODE_YES)
        ungetch((int)code);
    return false;
}

static gboolean on_input(int fd G_GNUC_UNUSED, GIOCondition condition, gpointer data)
{
    Terminal *terminal = data;
    if (condition & (G_IO_HUP | G_IO_ERR | G_IO_NVAL)) {
        terminal->input_source = 0;
        terminal->calls->quit(terminal->context);
        return G_SOURCE_REMOVE;
    }
    wint_t code = 0;
    for (int kind; (kind = get_wch(&code)) != ERR;) {
        Key key = kind == KEY_CODE_YES ? function_key(code) : code;
        if (key == '\f')
            clearok(curscr, TRUE);
        else if (key != ESCAPE_KEY || !skip_sequence())
            terminal->calls->press(key, terminal->context);
    }
    draw(terminal);
    return G_SOURCE_CONTINUE;
}

static gboolean on_resize(gpointer terminal)
{
    if (wants_to_stop)
        stop_until_continued();
    draw(terminal);
    return G_SOURCE_CONTINUE;
}

static gboolean on_quit_signal(gpointer data)
{
    Terminal *terminal = data;
    terminal->calls->quit(terminal->context);
    return G_SOURCE_CONTINUE;
}

static void set_modes(void)
{
    cbreak();
    noecho();
    curs_set(0);
    keypad(stdscr, TRUE);
    nodelay(stdscr, TRUE);
    set_escdelay(ESCAPE_DELAY_MS);
    mousemask(BUTTON4_PRESSED | BUTTON5_PRESSED, NULL);
    mouseinterval(0);
    /* Ctrl-S would freeze the screen with no sign of why. */
    struct termios modes;
    if (tcgetattr(STDIN_FILENO, &modes) == 0) {
        modes.c_iflag &= ~(tcflag_t)IXON;
        tcsetattr(STDIN_FILENO, TCSANOW, &modes);
        def_prog_mode();
    }
}

static void watch_signals(Terminal *terminal)
{
    terminal->resize_source = g_unix_signal_add(SIGWINCH, on_resize, terminal);
    for (size_t i = 0; i < G_N_ELEMENTS(quit_signals); i++)
        terminal->quit_sources[i] = g_unix_signal_add(quit_signals[i], on_quit_signal, terminal);

    const struct sigaction action = {.sa_handler = restore_and_die};
    for (size_t i = 0; i < G_N_ELEMENTS(fatal_signals); i++)
        sigaction(fatal_signals[i], &action, &displaced_actions[fatal_signals[i]]);
}

static bool is_terminal(GError **error)
{
    return (isatty(STDIN_FILENO) && isatty(STDOUT_FILENO)) ||
           fail(error, LOOPLAG_ERROR_ENVIRONMENT,
                "the dashboard needs a terminal. Run it in one, or use 'looplag report' for text.");
}

static bool can_move_cursor(void)
{
    int status = 0;
    if (setupterm(NULL, STDOUT_FILENO, &status) != OK)
        return false;
    bool can_move = tigetstr("cup") != NULL;
    del_curterm(cur_term);
    return can_move;
}

static SCREEN *open_screen(GError **error)
{
    if (!is_terminal(error))
        return NULL;
    if (can_move_cursor()) {
        /* Before curses can take the signal. */
        catch_stop_signal();
        SCREEN *screen = newterm(NULL, stdout, stdin);
        if (screen)
            return screen;
    }
    g_autofree char *name = text_printable(g_getenv("TERM") ? g_getenv("TERM") : "");
    fail(error, LOOPLAG_ERROR_ENVIRONMENT,
         "cannot draw on a terminal of type '%s'. Set TERM=xterm-256color, or pipe the output for plain "
         "lines.",
         name);
    return NULL;
}

Terminal *terminal_open(const TerminalCalls *calls, void *context, GError **error)
{
    SCREEN *screen = open_screen(error);
    if (!screen)
        return NULL;
    Terminal *terminal = g_new(Terminal, 1);
    *terminal =
        (Terminal){.screen = screen, .theme = theme_for_terminal(), .calls = calls, .context = context};
    set_modes();
    watch_signals(terminal);
    terminal->input_source = g_unix_fd_add(STDIN_FILENO, G_IO_IN | G_IO_HUP, on_input, terminal);
    terminal_redraw(terminal);
    return terminal;
}

void terminal_close(Terminal *terminal)
{
    if (!terminal)
        return;
    endwin();

    for (size_t i = 0; i < G_N_ELEMENTS(fatal_signals); i++)
        sigaction(fatal_signals[i], &displaced_actions[fatal_signals[i]], NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(quit_signals); i++)
        g_source_remove(terminal->quit_sources[i]);
    g_source_remove(terminal->resize_source);
    g_clear_handle_id(&terminal->input_source, g_source_remove);
    g_clear_handle_id(&terminal->frame_source, g_source_remove);

    signal(SIGTSTP, SIG_DFL);
    delscreen(terminal->screen);
    g_free(terminal);
}

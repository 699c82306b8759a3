/* The terminal, on GLib's default main context: it hands over keys, and is the one place that draws. */
#pragma once

#include "cmd/tui/area.h"

/* A key is a Unicode character, or one of curses' KEY_ codes passed through FUNCTION_KEY. The mouse wheel
 * arrives as the up and down arrows. */
typedef gunichar Key;
#define FUNCTION_KEY(code) ((Key)(0x110000 + (code)))
#define ESCAPE_KEY 27

typedef struct {
    /* A redraw follows every key. */
    void (*press)(Key key, void *context);
    void (*draw)(Area screen, void *context);
    /* SIGINT, SIGTERM, or the terminal has gone. */
    void (*quit)(void *context);
} TerminalCalls;

typedef struct Terminal Terminal;

Terminal *terminal_open(const TerminalCalls *calls, void *context, GError **error);
/* Restores the terminal, as do Ctrl-Z and a fatal signal. */
void terminal_close(Terminal *terminal);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Terminal, terminal_close)

/* Asks for a redraw. However often it is asked, it draws ten times a second at most. */
void terminal_redraw(Terminal *terminal);

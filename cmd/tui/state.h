/* Where the user is in the dashboard: what keys change, and views read. */
#pragma once

#include "cmd/tui/cursor.h"
#include "cmd/tui/player.h"
#include "cmd/tui/scene.h"
#include "cmd/tui/source.h"

typedef enum { VIEW_LOOPS, VIEW_STALLS, VIEW_CULPRITS, VIEW_DISTRIBUTION, VIEW_FLAME, VIEW_COUNT } ViewId;

typedef struct {
    GPtrArray *path;  /* of Frame *: from the root to the selected node */
    guint zoom_depth; /* the node on that path that fills the width */
} FlamePlace;

typedef struct {
    Lens lens;
    Scene *scene;
    Playback playback;
    Source *source; /* NULL in a replay, which opens no file that a recording names */

    ViewId view;
    Cursor loop_cursor, stall_cursor, culprit_cursor;
    FlamePlace flame;
    /* Pages that cover the view. */
    SeenStall *opened;
    bool shows_help;
    int page_top;
} State;

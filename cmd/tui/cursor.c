#include "cmd/tui/cursor.h"

void cursor_move(Cursor *cursor, int rows)
{
    cursor->pending_rows = CLAMP(cursor->pending_rows + rows, -ALL_ROWS, ALL_ROWS);
}

void *cursor_place(Cursor *cursor, const GPtrArray *items, IdentifyFunc identify)
{
    int rows = cursor->pending_rows;
    cursor->pending_rows = 0;
    if (items->len == 0) {
        *cursor = (Cursor){0};
        return NULL;
    }
    for (guint i = 0; cursor->index > 0 && i < items->len; i++)
        if (identify(items->pdata[i]) == cursor->item) {
            /* A list that shows its first row goes on showing what arrives there. */
            if (cursor->top > 0)
                cursor->top = (guint)MAX((int)(cursor->top + i - cursor->index), 0);
            cursor->index = i;
            break;
        }
    cursor->index = (guint)CLAMP((int)cursor->index + rows, 0, (int)items->len - 1);
    cursor->item = identify(items->pdata[cursor->index]);
    return items->pdata[cursor->index];
}

void cursor_draw(Cursor *cursor, Area area, const GPtrArray *items, RowFunc draw_row, void *context)
{
    int index = (int)cursor->index, top = MIN((int)cursor->top, (int)items->len - area.height);
    top = CLAMP(top, index - MAX(area.height, 1) + 1, index);
    cursor->top = (guint)MAX(top, 0);
    for (guint i = cursor->top; i < items->len && area.height > 0; i++) {
        Area whole = area, margin = area;
        draw_row(take_line(&area), items->pdata[i], context);
        if (i == cursor->index) {
            put(&margin, ROLE_PLAIN, area.theme->glyphs->pointer);
            restyle(whole, ROLE_SELECTED);
        }
    }
}

#include "cmd/tui/area.h"

#include <string.h>
#include <wchar.h>

#define CELL_GAP 2
#define PAGE_ROWS 100000

Area take_top(Area *area, int rows)
{
    Area piece = *area;
    piece.height = CLAMP(rows, 0, area->height);
    area->y += piece.height;
    area->height -= piece.height;
    return piece;
}

Area take_bottom(Area *area, int rows)
{
    Area piece = *area;
    *area = take_top(&piece, area->height - rows);
    return piece;
}

Area take_left(Area *area, int columns)
{
    Area piece = *area;
    piece.width = CLAMP(columns, 0, area->width);
    area->x += piece.width;
    area->width -= piece.width;
    return piece;
}

Area take_right(Area *area, int columns)
{
    Area piece = *area;
    *area = take_left(&piece, area->width - columns);
    return piece;
}

Area take_line(Area *area)
{
    Area line = take_top(area, 1);
    take_left(&line, 1);
    take_right(&line, 1);
    return line;
}

Area page_in(Area window, int top)
{
    Area page = window;
    page.first_visible_y = window.y;
    page.end_visible_y = window.y + window.height;
    page.y -= top;
    page.height = PAGE_ROWS;
    return page;
}

static bool is_visible(const Area *area, int y)
{
    return y >= area->first_visible_y && y < area->end_visible_y;
}

static wchar_t shown_character(const Theme *theme, const char *at)
{
    wchar_t character = (wchar_t)g_utf8_get_char(at);
    bool can_show = (character < 0x80 || theme->is_unicode) && wcwidth(character) >= 0;
    return can_show ? character : L'?';
}

static int character_columns(const Theme *theme, const char *at)
{
    return (guchar)*at < 0x80 ? 1 : wcwidth(shown_character(theme, at));
}

int text_columns(const Theme *theme, const char *text)
{
    int columns = 0;
    for (const char *at = text; *at; at = g_utf8_next_char(at))
        columns += character_columns(theme, at);
    return columns;
}

/* The end of the longest start of `text` that fits. */
static const char *fitting_end(const Theme *theme, const char *text, int columns)
{
    while (*text && (columns -= character_columns(theme, text)) >= 0)
        text = g_utf8_next_char(text);
    return text;
}

static void write_span(Area *line, Role role, const char *start, const char *end)
{
    attr_set(line->theme->attributes[role], line->theme->pairs[role], NULL);
    move(line->y, line->x);
    for (const char *at = start; at < end; at = g_utf8_next_char(at)) {
        wchar_t character = shown_character(line->theme, at);
        if (is_visible(line, line->y))
            addnwstr(&character, 1);
        take_left(line, character_columns(line->theme, at));
    }
}

static void write_ellipsis(Area *line, Role role)
{
    const char *ellipsis = line->theme->glyphs->ellipsis;
    write_span(line, role, ellipsis, ellipsis + strlen(ellipsis));
}

void put(Area *line, Role role, const char *text)
{
    if (line->height == 0 || line->width == 0)
        return;
    const char *end = fitting_end(line->theme, text, line->width);
    if (!*end) {
        write_span(line, role, text, end);
        return;
    }
    write_span(line, role, text, fitting_end(line->theme, text, line->width - 1));
    write_ellipsis(line, role);
    take_left(line, line->width);
}

void putf(Area *line, Role role, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    put(line, role, text);
}

void put_right(Area *line, Role role, const char *text)
{
    Area piece = take_right(line, text_columns(line->theme, text));
    put(&piece, role, text);
}

void put_tail(Area *line, Role role, const char *text)
{
    int excess = text_columns(line->theme, text) - line->width;
    if (excess > 0 && line->height > 0 && line->width > 0) {
        write_ellipsis(line, role);
        for (; *text && excess >= 0; text = g_utf8_next_char(text))
            excess -= character_columns(line->theme, text);
    }
    put(line, role, text);
}

void put_cell(Area *line, int width, Role role, const char *text)
{
    Area cell = take_left(line, ABS(width));
    take_left(line, CELL_GAP);
    if (width > 0)
        put_right(&cell, role, text);
    else
        put(&cell, role, text);
}

void put_paragraph(Area *area, Role role, const char *text)
{
    while (*text && area->height > 0) {
        Area line = take_line(area);
        const char *end = fitting_end(area->theme, text, line.width);
        const char *space = *end ? memrchr(text, ' ', (size_t)(end - text) + 1) : NULL;
        if (area->height == 0) {
            put(&line, role, text);
            return;
        }
        write_span(&line, role, text, space ? space : end);
        text = space ? space + 1 : end;
    }
}

void fill(Area area, Role role, const char *glyph)
{
    cchar_t cell;
    wchar_t characters[] = {shown_character(area.theme, glyph), L'\0'};
    setcchar(&cell, characters, area.theme->attributes[role], area.theme->pairs[role], NULL);
    attr_set(A_NORMAL, 0, NULL);
    for (int row = 0; row < area.height; row++)
        if (is_visible(&area, area.y + row) && area.width > 0)
            mvhline_set(area.y + row, area.x, &cell, area.width);
}

void restyle(Area line, Role role)
{
    if (line.height > 0 && line.width > 0 && is_visible(&line, line.y))
        mvchgat(line.y, line.x, line.width, line.theme->attributes[role], line.theme->pairs[role], NULL);
}

/* One line of a recording into an event, checked against the lines before it. */
#pragma once

#include "model/json.h"

typedef struct Parser Parser;

Parser *parser_new(void);
void parser_free(Parser *parser);

/* False for a line that gives no event: a frame, a stack, or a type from a later version. On a line that
 * cannot be right it also sets `bad_key` to the field at fault. */
bool parser_take(Parser *parser, const json_t *line, Event *event, const char **bad_key);

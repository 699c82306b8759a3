/* Finds the parts of a JSON text without building it. Most of a map is source text that is never needed:
 * a whole parse would take several times as long, and memory that the target chooses. Skipped values are not
 * validated. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    const char *at, *end;
} Span;

/* Takes the next value off `rest`: a string, a word, or a whole array or object. Inside an object, keys
 * and values alternate. False at the end, and where a value is cut short. */
bool skim_next(Span *rest, Span *value);
/* What lies between the brackets of `value`; empty unless it opens with `bracket`. */
Span skim_inside(Span value, char bracket);
bool skim_is(Span value, const char *literal);
/* Sets values[i] to the member of `object` whose key is keys[i], quotes included; else to an empty span. */
void skim_members(Span object, const char *const *keys, Span *values, size_t count);
/* The decoded text, or NULL if `value` is not a string. */
char *skim_string(Span value);

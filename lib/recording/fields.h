/* Checked reads of a line's fields. The first bad one is remembered and reads as zero, so a parser reads all
 * of them and asks once. A field that is absent or null reads as zero too, unless it is required. */
#pragma once

#include "model/json.h"

typedef struct {
    const json_t *object;
    const char **bad_key; /* shared by the objects of a line */
} Fields;

/* Marks `key` as bad unless `condition` holds, and returns the condition. */
bool fields_check(Fields fields, const char *key, bool condition);
/* `keys` ends with NULL. */
void fields_require(Fields fields, const char *const *keys);
bool field_is_set(Fields fields, const char *key);
/* `value` is part of the field `key`. */
Fields fields_inside(Fields fields, const char *key, const json_t *value);

uint64_t value_count(Fields fields, const char *key, const json_t *value, uint64_t limit);
uint64_t value_ms(Fields fields, const char *key, const json_t *value);

uint64_t field_count(Fields fields, const char *key, uint64_t limit);
/* Milliseconds, as nanoseconds. */
uint64_t field_ms(Fields fields, const char *key);
bool field_flag(Fields fields, const char *key);
/* As it stands in the file; "" where absent. */
const char *field_raw_text(Fields fields, const char *key);
/* A printable copy. */
char *field_text(Fields fields, const char *key);
/* The position of the field's text among `names`. A name from a later version gives `otherwise`. */
unsigned field_name(Fields fields, const char *key, const char *const *names, unsigned count,
                    unsigned otherwise);
/* NULL, which jansson takes for an empty array, where absent or bad. */
const json_t *field_array(Fields fields, const char *key, size_t limit);

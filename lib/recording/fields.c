#include "recording/fields.h"

#include <string.h>

#include "model/duration.h"
#include "model/text.h"
#include "recording/format.h"

bool fields_check(Fields fields, const char *key, bool condition)
{
    if (!condition && !*fields.bad_key)
        *fields.bad_key = key;
    return condition;
}

static const json_t *lookup(Fields fields, const char *key)
{
    const json_t *value = json_object_get(fields.object, key);
    return json_is_null(value) ? NULL : value;
}

bool field_is_set(Fields fields, const char *key)
{
    return lookup(fields, key) != NULL;
}

void fields_require(Fields fields, const char *const *keys)
{
    for (; *keys; keys++)
        fields_check(fields, *keys, field_is_set(fields, *keys));
}

Fields fields_inside(Fields fields, const char *key, const json_t *value)
{
    fields_check(fields, key, !value || json_is_object(value));
    return (Fields){value, fields.bad_key};
}

static uint64_t scaled(Fields fields, const char *key, const json_t *value, double scale, uint64_t limit)
{
    double number = json_number_value(value) * scale;
    bool is_valid = !value || (json_is_number(value) && number >= 0 && number <= (double)limit);
    return fields_check(fields, key, is_valid) ? (uint64_t)(2 * number + 1) / 2 : 0;
}

uint64_t value_count(Fields fields, const char *key, const json_t *value, uint64_t limit)
{
    /* jq rewrites large integers with an exponent. */
    if (!json_is_integer(value))
        return scaled(fields, key, value, 1, limit);
    uint64_t count = (uint64_t)json_integer_value(value);
    return fields_check(fields, key, count <= limit) ? count : 0;
}

uint64_t value_ms(Fields fields, const char *key, const json_t *value)
{
    return scaled(fields, key, value, NS_PER_MS, RECORDING_MAX_DURATION_NS);
}

uint64_t field_count(Fields fields, const char *key, uint64_t limit)
{
    return value_count(fields, key, lookup(fields, key), limit);
}

uint64_t field_ms(Fields fields, const char *key)
{
    return value_ms(fields, key, lookup(fields, key));
}

bool field_flag(Fields fields, const char *key)
{
    const json_t *value = lookup(fields, key);
    fields_check(fields, key, !value || json_is_boolean(value));
    return json_is_true(value);
}

const char *field_raw_text(Fields fields, const char *key)
{
    const json_t *value = lookup(fields, key);
    fields_check(fields, key, !value || json_is_string(value));
    return json_is_string(value) ? json_string_value(value) : "";
}

char *field_text(Fields fields, const char *key)
{
    return text_printable(field_raw_text(fields, key));
}

unsigned field_name(Fields fields, const char *key, const char *const *names, unsigned count,
                    unsigned otherwise)
{
    const char *text = field_raw_text(fields, key);
    for (unsigned i = 0; i < count; i++)
        if (strcmp(text, names[i]) == 0)
            return i;
    return otherwise;
}

const json_t *field_array(Fields fields, const char *key, size_t limit)
{
    const json_t *value = lookup(fields, key);
    bool is_valid = !value || (json_is_array(value) && json_array_size(value) <= limit);
    return fields_check(fields, key, is_valid) ? value : NULL;
}

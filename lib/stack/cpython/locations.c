#include "stack/cpython/locations.h"

enum { FORM_ONE_LINE = 10, FORM_NO_COLUMNS = 13, FORM_LONG, FORM_NONE };

LocationReader locations_open(GBytes *table, uint32_t first_line)
{
    gsize size;
    const uint8_t *bytes = g_bytes_get_data(table, &size);
    return (LocationReader){.at = bytes, .end = size ? bytes + size : bytes, .line = first_line};
}

static unsigned next_byte(LocationReader *reader)
{
    return reader->at != reader->end ? *reader->at++ : 0;
}

static int64_t next_varint(LocationReader *reader)
{
    int64_t value = 0;
    for (unsigned shift = 0, byte = 64; byte & 64 && shift < 36; shift += 6) {
        byte = next_byte(reader);
        value |= (int64_t)(byte & 63) << shift;
    }
    return value;
}

bool locations_next(LocationReader *reader, Location *location)
{
    unsigned head = next_byte(reader), form = head >> 3 & 15;
    if (!(head & 128))
        return false;
    *location = (Location){.start = reader->offset, .column = -1, .end_column = -1};
    location->end = reader->offset += ((head & 7) + 1) * 2;

    if (form < FORM_ONE_LINE) {
        unsigned columns = next_byte(reader);
        location->column = form * 8 + (columns >> 4);
        location->end_column = location->column + (columns & 15);
    } else if (form < FORM_NO_COLUMNS) {
        reader->line += form - FORM_ONE_LINE;
        location->column = next_byte(reader);
        location->end_column = next_byte(reader);
    } else if (form != FORM_NONE) {
        int64_t delta = next_varint(reader);
        reader->line += delta & 1 ? -(delta >> 1) : delta >> 1;
    }
    if (form != FORM_NONE)
        location->line = location->end_line = reader->line;
    if (form == FORM_LONG) {
        location->end_line += next_varint(reader);
        location->column = next_varint(reader) - 1;
        location->end_column = next_varint(reader) - 1;
    }
    return true;
}

bool locations_find(LocationReader reader, int64_t instruction, Location *location)
{
    while (instruction >= 0 && locations_next(&reader, location))
        if (instruction < location->end)
            return true;
    return false;
}

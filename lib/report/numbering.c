#include "report/numbering.h"

Numbering numbering_new(GHashFunc hash, GEqualFunc equal)
{
    return (Numbering){g_hash_table_new(hash, equal), g_ptr_array_new()};
}

guint numbering_of(Numbering *numbering, const void *value)
{
    gpointer number = NULL;
    if (!g_hash_table_lookup_extended(numbering->numbers, value, NULL, &number)) {
        number = GUINT_TO_POINTER(numbering->values->len);
        g_hash_table_insert(numbering->numbers, (void *)value, number);
        g_ptr_array_add(numbering->values, (void *)value);
    }
    return GPOINTER_TO_UINT(number);
}

void numbering_clear(Numbering *numbering)
{
    g_clear_pointer(&numbering->numbers, g_hash_table_unref);
    g_clear_pointer(&numbering->values, g_ptr_array_unref);
}

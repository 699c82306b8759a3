/* A bounded choice of stalls: the latest, and the longest of those before them. */
#pragma once

#include "summary/seen.h"

typedef struct StallStore StallStore;

StallStore *stall_store_new(guint latest, guint longest);
void stall_store_free(StallStore *store);
void stall_store_add(StallStore *store, const SeenStall *seen);
/* Appends a reference to each that ends after `from_ns`, in no order. */
void stall_store_collect(const StallStore *store, uint64_t from_ns, GPtrArray *stalls);

/* Reads Python's strings and types from the target. */
#pragma once

#include "stack/cpython/layout.h"
#include "target/memory.h"

#define OBJECT_TYPE_OFFSET 8
#define OBJECT_LENGTH_OFFSET 16

typedef struct {
    Memory *memory;
    Layout layout;
} Heap;

/* Each gives NULL where the object cannot be read, is too long, or is not what it should be. Those with a
 * `hash` add what they read to it, as the walker does; it may be NULL. */
char *object_str(const Heap *heap, uint64_t object, unsigned *hash);
GBytes *object_bytes(const Heap *heap, uint64_t object, unsigned *hash);
char *object_c_string(const Heap *heap, uint64_t address);
/* tp_name: "dict", "_socket.socket". */
char *type_name(const Heap *heap, uint64_t type);
char *object_type_name(const Heap *heap, uint64_t object);

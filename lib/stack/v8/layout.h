/* Where one build of V8 keeps things: what its v8dbg symbols say, and a row of our own for the rest.
 * Offsets count from an object's untagged address. */
#pragma once

#include "target/elf_file.h"

#define V8_PERF_MAP_REMEDY "start Node with --perf-basic-prof --interpreted-frames-native-stack"

/* What no symbol tells. See "Adding a version" in docs/runtimes.md. */
typedef struct {
    int major, minor;
    unsigned fast_call_fp, fast_call_pc; /* in the Isolate */
    unsigned shared_builtin_id;
    unsigned bytecode_positions;
    unsigned code_flags, code_size, code_deopt, code_positions;
    unsigned deopt_literals, deopt_shared, deopt_inlinings; /* indexes */
    unsigned regexp_code_kind;
    bool fixed_scope_header;  /* a ScopeInfo has raw flags and its source range at the front */
    bool flagged_code_deltas; /* a position table's code deltas are unsigned, above two flag bits */
    /* For each opcode, how many operands it has, or B if it begins a translation. NULL without Maglev. */
    const char *translation_operands;
} V8Version;

typedef struct {
    const V8Version *version;
    struct {
        unsigned map, shared, shared_wrapper, script, scope_info, debug_info, bytecode, interpreter_data;
        unsigned code, instructions; /* the same before V8 11.3 */
        unsigned first_function, last_function, first_context;
    } type;
    struct {
        unsigned function_shared, shared_name, shared_script, shared_literal_id, shared_length;
        unsigned bytecode_data, instructions_start, context_embedder_data;
    } offset;
    unsigned scope_first_local, baseline_kind;
    unsigned builtin_exit_marker, stub_marker;
} V8Layout;

/* A table from each v8dbg symbol's name, less that prefix and any type suffix, to its value. "major" and
 * "minor" hold V8's version. */
GHashTable *v8_read_constants(const ElfFile *file);

/* NULL if the layout was filled; else why these constants will not do, and the remedy. */
char *v8_layout_init(V8Layout *layout, GHashTable *constants);

/* The length of every bytecode at operand scales 1, 2 and 4: three rows of equal size. NULL if not found. */
GBytes *v8_read_bytecode_sizes(const ElfFile *file);

/* Whether the wait that the probe nominated is a loop: a pure function of what is known of it. */
#pragma once

#include "bpf/abi.h"
#include "stack/stack_reader.h"

/* From the latest sample of the candidate; all zero if there is none. */
typedef struct {
    bool seen;
    bool at_wait;
    bool one_socket;
    bool in_child_wait;
    bool frames_missing;
    Place place;
} Sighting;

typedef struct {
    RuntimeKind runtime;
    bool has_script_frames; /* the runtime's version is one that we can read */
    bool is_main_thread;
    bool is_newcomer; /* its process was started during the run */
    bool is_shell;
    bool process_has_epoll;
    enum wait_kind kind;
    bool found_asleep; /* at the attach */
    uint64_t returns;
    uint64_t age_ns;
    Sighting sighting;
} Case;

typedef enum {
    RULING_UNDECIDED,
    RULING_REJECTED,
    RULING_ACCEPTED,
    RULING_CERTAIN, /* accepted, and known by name: no other wait may displace it */
} Ruling;

Ruling judge(const Case *facts);

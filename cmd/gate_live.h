/* A gate's live run: waits for the server, drives the load, and ends the run on a hang. */
#pragma once

#include "cmd/output.h"
#include "cmd/session.h"
#include "summary/evidence.h"

typedef struct {
    const char *load; /* a shell command, or NULL */
    uint16_t port;    /* 0: none */
    uint64_t timeout_ns;
    Output *recording; /* or NULL */
} GateDrive;

/* Everything that bears on the verdict goes into `evidence` and the recording alike, so a missing loop or a
 * failed command is no error here. */
bool gate_run_live(const SessionOptions *target, const GateDrive *drive, Evidence *evidence, GError **error);

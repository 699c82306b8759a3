/* Why a thread was where a sample found it: a pure function of the sample. */
#pragma once

#include "bpf/abi.h"
#include "stack/stack_reader.h"

/* `detail` gets a new printable string, or NULL. Time in a child has none: only the stall's end knows which
 * program that was. */
Cause cause_of_sample(const struct sample_record *sample, const Reading *reading, char **detail);

/* A poll of one socket: how blocking I/O with a timeout is written. */
bool sample_awaits_one_socket(const struct sample_record *sample);
/* Asleep on a condition variable or a semaphore, as a thread with no work is. */
bool sample_is_parked(const struct sample_record *sample);

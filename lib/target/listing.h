/* The processes that look as if they have an event loop, for a user to pick from. It reads /proc and nothing
 * else: no probe is loaded, and no process's memory is touched. */
#pragma once

#include "target/process.h"

typedef struct {
    int32_t pid;
    uint32_t uid;
    char *program, *script; /* as process_program and process_script give them */
    GArray *ports;          /* of uint16_t, ascending: the TCP ports that it listens on */
    ProcessUsage usage;
} ListedProcess;

/* Of ListedProcess *: those that we may read and that hold an epoll or io_uring descriptor, or that listen on
 * a TCP port, as a server built on poll or select does. Those that listen come first, then the busiest. */
GPtrArray *list_loop_processes(void);

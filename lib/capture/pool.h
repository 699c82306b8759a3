/* libuv's thread pool: how busy it is, and with what. */
#pragma once

#include "capture/registry.h"

void pool_see(Watched *thread, const Reading *reading);
/* Books the time since the last call to what the pool's threads are doing now. */
void pool_poll(Program *program, uint64_t now_ns);

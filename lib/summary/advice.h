/* One line of advice for a stall, where the fix is known. */
#pragma once

#include "model/stall.h"

/* Static text, or NULL. */
const char *stall_advice(const Stall *stall);

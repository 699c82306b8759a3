/* Profiles that add up to the totals of a report. Time that no stack covers is a stack of one made-up frame:
 * "(waiting for a CPU)" and the machine's other causes, or "(not sampled)". */
#pragma once

#include "summary/summary.h"

/* Of WeightedStack: the whole run's blocked time. */
GArray *whole_stall_profile(const Summary *summary);
/* Of WeightedStack: all time in turns. NULL unless the summary has samples of it. */
GArray *whole_busy_profile(const Summary *summary);
/* Busy time where it was sampled, else blocked time. */
GArray *whole_widest_profile(const Summary *summary);

uint64_t profile_total_ns(const GArray *profile);

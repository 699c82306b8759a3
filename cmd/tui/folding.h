/* Which frames of a stack are only the runtime's plumbing. Left unfolded are the program's own frames, what
 * each of them called, and the innermost frame outside the kernel. Where the program has no frame at all, the
 * runtime's are all there is to go by, and none is folded. */
#pragma once

#include "model/stall.h"

/* One flag for each frame, false to begin with. */
void stack_fold(const Stack *stack, bool is_folded[STACK_MAX_FRAMES]);
/* Takes the folded frames out of each stack in an array of WeightedStack. */
void profile_fold(GArray *profile);

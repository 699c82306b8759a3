/* Which frames of a stack are only the runtime's plumbing. */
#pragma once

#include "model/stall.h"

/* Sets one flag for each frame. Left unfolded are the program's own frames, what each of them called, and the
 * innermost frame outside the kernel. A stack that has no frame of the program's is not folded. */
void stack_fold(const Stack *stack, bool is_folded[STACK_MAX_FRAMES]);
/* Takes the folded frames out of each stack in an array of WeightedStack. */
void profile_fold(GArray *profile);

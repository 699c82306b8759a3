/* Profiles added up, stack by stack, in bounded memory. */
#pragma once

#include "model/stall.h"

typedef struct ProfileSum ProfileSum;

/* The time of stacks past `max_stacks` goes to "(other stacks)". */
ProfileSum *profile_sum_new(guint max_stacks);
void profile_sum_free(ProfileSum *sum);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ProfileSum, profile_sum_free)
/* `profile` is of WeightedStack. */
void profile_sum_add(ProfileSum *sum, const GArray *profile);
void profile_sum_merge(ProfileSum *into, const ProfileSum *from);
/* A new array of WeightedStack, heaviest first. */
GArray *profile_sum_ranked(const ProfileSum *sum);

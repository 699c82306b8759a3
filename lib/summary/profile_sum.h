/* Profiles added up, stack by stack, in bounded memory. */
#pragma once

#include "model/stall.h"

typedef struct ProfileSum ProfileSum;

ProfileSum *profile_sum_new(void);
void profile_sum_free(ProfileSum *sum);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ProfileSum, profile_sum_free)
/* `profile` is of WeightedStack. */
void profile_sum_add(ProfileSum *sum, const GArray *profile);
void profile_sum_merge(ProfileSum *into, const ProfileSum *from);
/* A new array of WeightedStack, heaviest first. */
GArray *profile_sum_ranked(const ProfileSum *sum);

/* Writes what a tape holds to a new recording in the current directory, a slice at a time. */
#pragma once

#include "cmd/tui/tape.h"

typedef struct Saver Saver;

/* `outcome` is a sentence for the user. The saver must not be freed from here. */
typedef void (*SavedFunc)(bool is_saved, const char *outcome, void *context);

/* NULL if the file cannot be made, which `saved` has then been told. */
Saver *saver_start(const Tape *tape, SavedFunc saved, void *context);
bool saver_is_busy(const Saver *saver);
/* Finishes the file first. */
void saver_free(Saver *saver);

/* What the text typed after `/` selects. It may be anywhere in a name, in either case of an ASCII letter. */
#pragma once

#include "summary/seen.h"

/* `text` may be NULL. */
bool text_matches(const char *text, const GString *filter);
bool loop_matches(const Loop *loop, const GString *filter);
bool stall_matches(const SeenStall *seen, const GString *filter);

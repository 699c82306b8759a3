/* The options that `gate` and `diff` share with the budget file, and the recordings that both read. */
#pragma once

#include "summary/evidence.h"

/* Adds the options that choose what is measured and, with `budgets`, the budgets. Returns the settings that
 * parsing will collect; `context` owns them. */
GPtrArray *rule_options_add(GOptionContext *context, bool budgets);
/* The command line's settings on top of those of any budget file. */
Rules *rules_from_options(const GPtrArray *settings, GError **error);

Evidence *evidence_load(const char *path, const Rules *rules, GError **error);
/* The same for a run to compare with, which must be a whole measurement. */
Evidence *evidence_load_whole(const char *path, const Rules *rules, GError **error);

/* The sentences that the gate's formats share. Each is plain text, which the format escapes. */
#pragma once

#include "report/gate.h"

/* "FAILED: ..." */
char *judgement_headline(const Judgement *judgement);
/* "node server.js (pid 4242)" */
char *judged_loop_label(const JudgedLoop *judged);
/* "p99 delay is 90.0 ms, over the budget of 10.0 ms" */
char *check_sentence(const Check *check, bool wall);
/* Each of these three is a few lines: the place, the stalls and their cause, and any advice. */
char *hang_lines(const JudgedLoop *judged, const char *root);
char *suspect_lines(const Suspect *suspect, const char *root);
/* Of the worst that are guilty; where there are none, why not. */
char *guilty_lines(const Judgement *judgement, const char *root);

char *diff_text(const Comparison *comparison, const char *root);
char *culprit_label_within(const Culprit *culprit, const char *root);
/* The part of `path` below `root`, or NULL. */
const char *path_within(const char *path, const char *root);
/* Writes text for a job's log, in which no name can pass for a command to the runner. Frees `text`. */
void write_log_text(GString *text, FILE *out);

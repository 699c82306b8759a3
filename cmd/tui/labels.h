/* The words, numbers and small marks that several views share. */
#pragma once

#include "cmd/tui/state.h"

/* Returned by value, so that it can be used inside one call. */
typedef struct {
    char text[40];
} Label;

Label label_printf(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* "14:03:22", in local time. */
Label clock_label(int64_t wall_ns);
/* For a duration that was chosen and not measured: "10 ms", "1.5 s". */
Label round_label(uint64_t duration_ns);
/* "31%", "0.4%", "<0.1%". `share` is 1 for the whole. */
Label percent_label(double share);
Label memory_label(uint64_t bytes);
/* "4242", or "4242/4250" for a thread other than the first. */
Label loop_id_label(const Loop *loop);
/* The width of a column of those; 0 where one loop is shown. */
int loop_id_columns(State *state);
/* "3 of 12". */
Label position_label(const Cursor *cursor, const GPtrArray *items);
/* "the last 1 min", or "the whole run". */
Label window_label(Window window);
/* Marked where it is a lower bound. That of a stall in progress runs with the clock. */
Label stall_length_label(const State *state, const Theme *theme, const Stall *stall);

Role health_role(Health health);
Role delay_role(uint64_t delay_ns);
Role cause_role(Cause cause);

/* "loadMenu menu.js:41". With `whole_path`, as much of the path as fits. */
void put_frame(Area *line, Role role, const Frame *frame, bool whole_path);
/* The culprit and the application's line that called it, or why no line is blamed. */
void put_stall_blame(Area *line, const SeenStall *seen);
void put_culprit_blame(Area *line, const Culprit *culprit);
void put_separator(Area *line);
/* A bar across `share` of the line, of which any share above 0 shows. */
void put_bar(Area line, Role role, double share);
/* A heading on a rule, as the next row. `note` may be NULL. */
void put_heading(Area *area, const char *title, const char *note);
/* Why there is no stall to show, and what would show some. */
void put_no_stalls(State *state, Area area);

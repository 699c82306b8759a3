/* Plays a tape into a summary, up to a position in time that can be paused and, in a replay, moved. It works
 * in short slices, so that keys and measuring are never kept waiting. */
#pragma once

#include "cmd/tui/tape.h"
#include "summary/summary.h"

typedef struct Player Player;

/* `only_stalls` says that neither the loops nor their figures have changed. */
typedef void (*PlayerFunc)(bool only_stalls, void *context);

/* The time now, by the clock of the events. */
typedef uint64_t (*ClockFunc)(void *context);

/* Follows the events given to player_add, and keeps the latest of them. */
Player *player_new_live(ClockFunc clock, void *clock_context);
/* Takes the tape, and stands paused at `from_ns` after its start, or at its end. */
Player *player_new_replay(Tape *tape, uint64_t from_ns);
void player_free(Player *player);

/* `changed` is called when the summary has, and pointers into it no longer hold. */
void player_notify(Player *player, PlayerFunc changed, void *context);
void player_add(Player *player, const Event *event);

const Summary *player_summary(const Player *player);
const Tape *player_tape(const Player *player);

typedef struct {
    bool is_live, is_paused, is_seeking;
    uint64_t now_ns;                 /* by the clock of the events */
    uint64_t position_ns, length_ns; /* from the start of a replay */
    double speed;
} Playback;

Playback player_playback(const Player *player);

/* At the end of a replay, this plays it from the start. */
void player_toggle_pause(Player *player);
/* These two are for a replay, and keep within its limits. */
void player_seek(Player *player, int64_t by_ns);
void player_set_speed(Player *player, double speed);

#define PLAYER_SLOWEST 0.25
#define PLAYER_FASTEST 64.0

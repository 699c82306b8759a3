#include "summary/window.h"

#include "model/duration.h"

#define MOST_STEPS 12

const char *const window_names[] = {"10 s", "1 min", "5 min", "all"};

static const struct {
    uint64_t step_ns, steps;
} shapes[WINDOW_ALL] = {{NS_PER_S, 10}, {5 * NS_PER_S, MOST_STEPS}, {30 * NS_PER_S, 10}};

typedef struct {
    uint64_t number; /* its start, in steps */
    Slice slice;
} Step;

struct Rolling {
    Step steps[WINDOW_ALL][MOST_STEPS];
    /* The window's steps before the one with this number, joined when first asked for. */
    Step past[WINDOW_ALL];
};

void window_sum_clear(WindowSum *sum)
{
    figures_free(sum->inside);
    *sum = (WindowSum){0};
}

void window_sum_add(WindowSum *sum, const Slice *slice)
{
    if (!sum->inside) {
        sum->inside = figures_new();
        sum->head_age = slice->before;
        sum->in_head = true;
    }
    looplag_histogram **histograms = sum->inside->histograms;
    sum->inside->observed_ns += slice->observed_ns;
    sum->inside->turns += slice_turns(slice);
    bins_add_to(slice->bins[SERIES_TURN], histograms[MEASURE_DELAY]);
    bins_add_to(slice->bins[SERIES_OWN_TURN], histograms[MEASURE_OWN_DELAY]);
    bins_add_to(slice->bins[SERIES_TIMER_LATE], histograms[MEASURE_TIMER_LATE]);
    if (sum->in_head)
        sum->head = slice->carried;
    else if (slice->carried.wall_ns > 0)
        require_memory(looplag_histogram_add(histograms[MEASURE_DELAY], slice->carried.wall_ns, 1) &&
                       looplag_histogram_add(histograms[MEASURE_OWN_DELAY], slice->carried.own_ns, 1));
    sum->in_head = sum->in_head && slice->spanned;
    sum->tail_age = sum->tail = slice->open;
    sum->in_tail = true;
}

void window_sum_follow(WindowSum *sum, const Slice *slice)
{
    if (sum->in_tail && (slice->spanned || slice->carried.wall_ns > 0))
        sum->tail = slice->spanned ? slice->open : slice->carried;
    sum->in_tail = sum->in_tail && slice->spanned;
}

void window_sum_drop_tail(WindowSum *sum)
{
    if (sum->in_tail)
        sum->tail = sum->tail_age = (TurnLength){0};
}

/* The window held a turn of `length_ns` between two of its ages. */
static void add_share(looplag_histogram *delay, uint64_t length_ns, uint64_t from_age_ns, uint64_t to_age_ns)
{
    require_memory(looplag_histogram_add_part(delay, length_ns - MIN(to_age_ns, length_ns),
                                              length_ns - MIN(from_age_ns, length_ns)));
}

void window_sum_merge_into(const WindowSum *sum, Figures *figures)
{
    if (!sum->inside)
        return;
    looplag_histogram **histograms = figures->histograms;
    figures_merge(figures, sum->inside);
    require_memory(
        looplag_histogram_merge(histograms[MEASURE_TURN], sum->inside->histograms[MEASURE_DELAY]) &&
        looplag_histogram_add(histograms[MEASURE_TURN], sum->head.wall_ns, sum->head.wall_ns > 0));
    add_share(histograms[MEASURE_DELAY], sum->head.wall_ns, sum->head_age.wall_ns, UINT64_MAX);
    add_share(histograms[MEASURE_OWN_DELAY], sum->head.own_ns, sum->head_age.own_ns, UINT64_MAX);
    TurnLength entry_age = sum->in_head ? sum->head_age : (TurnLength){0};
    add_share(histograms[MEASURE_DELAY], sum->tail.wall_ns, entry_age.wall_ns, sum->tail_age.wall_ns);
    add_share(histograms[MEASURE_OWN_DELAY], sum->tail.own_ns, entry_age.own_ns, sum->tail_age.own_ns);
}

Rolling *rolling_new(void)
{
    return g_new0(Rolling, 1);
}

void rolling_free(Rolling *rolling)
{
    for (Window window = 0; rolling && window < WINDOW_ALL; window++) {
        for (guint i = 0; i < MOST_STEPS; i++)
            slice_clear(&rolling->steps[window][i].slice);
        slice_clear(&rolling->past[window].slice);
    }
    g_free(rolling);
}

void rolling_add(Rolling *rolling, const Slice *slice, uint64_t middle_ns)
{
    for (Window window = 0; window < WINDOW_ALL; window++) {
        uint64_t number = middle_ns / shapes[window].step_ns, place = number % shapes[window].steps;
        if (rolling->steps[window][place].number != number)
            slice_clear(&rolling->steps[window][place].slice);
        rolling->steps[window][place].number = number;
        slice_append(&rolling->steps[window][place].slice, slice);
    }
}

uint64_t rolling_start_ns(Window window, uint64_t now_ns)
{
    uint64_t next = now_ns / shapes[window].step_ns + 1;
    return (next - MIN(next, shapes[window].steps)) * shapes[window].step_ns;
}

/* NULL where the loop was not observed in that step. */
static const Slice *slice_at(const Rolling *rolling, Window window, uint64_t number)
{
    const Step *step = &rolling->steps[window][number % shapes[window].steps];
    return step->number == number && step->slice.bins[SERIES_TURN] ? &step->slice : NULL;
}

void rolling_merge_into(Rolling *rolling, Window window, uint64_t now_ns, Figures *figures)
{
    uint64_t step_ns = shapes[window].step_ns, current = now_ns / step_ns;
    Step *past = &rolling->past[window];
    if (past->number != current) {
        past->number = current;
        slice_clear(&past->slice);
        for (uint64_t number = rolling_start_ns(window, now_ns) / step_ns; number < current; number++)
            if (slice_at(rolling, window, number))
                slice_append(&past->slice, slice_at(rolling, window, number));
    }
    g_auto(WindowSum) sum = {0};
    if (past->slice.bins[SERIES_TURN])
        window_sum_add(&sum, &past->slice);
    if (slice_at(rolling, window, current))
        window_sum_add(&sum, slice_at(rolling, window, current));
    window_sum_merge_into(&sum, figures);
}

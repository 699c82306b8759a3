/* The dashboard: turns keys into changes of state, and state into a screen. */
#pragma once

#include "cmd/tui/player.h"

typedef struct Dashboard Dashboard;

typedef struct {
    Player *player; /* the dashboard takes it */
    /* NULL in a replay. */
    void (*set_threshold)(uint64_t threshold_ns, void *context);
    void (*quit)(void *context);
    void *context;
} DashboardOptions;

/* Takes over the terminal, and runs as long as the default main context does. */
Dashboard *dashboard_new(const DashboardOptions *options, GError **error);
/* Restores the terminal, and names there the recordings that were saved. */
void dashboard_free(Dashboard *dashboard);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Dashboard, dashboard_free)

/* GET /metrics, answered on a thread of its own from the latest snapshot, so that no scraper can hold up
 * measuring. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct MetricsServer MetricsServer;

/* Binds "HOST:PORT", "[IPV6]:PORT" or, on loopback, "PORT". Port 0 takes a free one. */
MetricsServer *metrics_server_new(const char *address, GError **error);
void metrics_server_free(MetricsServer *server);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MetricsServer, metrics_server_free)

/* Starts the thread. Scrapers get status 503 until the first snapshot. */
bool metrics_server_start(MetricsServer *server, GError **error);
const char *metrics_server_url(const MetricsServer *server);
/* Replaces the snapshot with a copy of these two texts. A scrape under way keeps the one it began with. */
void metrics_server_publish(MetricsServer *server, const char *openmetrics, const char *classic);

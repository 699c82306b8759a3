/* A live run as Prometheus metrics. Loops are merged by program, script and kind of thread, so a respawned
 * worker adds no series, and no counter falls when one exits. docs/prometheus.md lists the metrics. */
#pragma once

#include "model/event.h"

/* Further pairs of program and script share the labels program="(other)",script="". */
#define METRICS_MAX_SERVICES 32
#define METRICS_MAX_CULPRITS 10

typedef enum { METRICS_OPENMETRICS, METRICS_CLASSIC /* Prometheus's text format 0.0.4 */ } MetricsSyntax;

typedef struct Metrics Metrics;

Metrics *metrics_new(void);
void metrics_free(Metrics *metrics);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Metrics, metrics_free)

/* The text changes with RUN and with each INTERVAL. */
void metrics_add(Metrics *metrics, const Event *event);
char *metrics_text(const Metrics *metrics, MetricsSyntax syntax);

/* The formats that other programs open. Each is a ReportFunc. */
#pragma once

#include "report/report.h"

bool report_html(const Summary *summary, FILE *out, GError **error);
bool report_folded(const Summary *summary, FILE *out, GError **error);
bool report_pprof(const Summary *summary, FILE *out, GError **error);
bool report_cpuprofile(const Summary *summary, FILE *out, GError **error);
bool report_trace(const Summary *summary, FILE *out, GError **error);

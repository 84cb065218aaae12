/* The parts of the HTML page, which the live view shares. */
#pragma once

#include <stdio.h>

#include "coordinator/report/facts.h"

/* A `live` page reloads its <main> every few seconds. */
void html_begin(const char *title, bool live, FILE *out);
void html_report(const struct report *report, FILE *out);
void html_table(struct table table, FILE *out);
void html_end(FILE *out);

/* Distinct failures, throughput and the error rate over time. */
void html_charts(const struct report *report, FILE *out);

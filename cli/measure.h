/* Carries out a request for `run` or `check`: measures, files the report, and prints it. */
#ifndef FBW_MEASURE_H
#define FBW_MEASURE_H

#include "cli/request.h"
#include "web/server.h"

struct fbw_delivery {
    const char *store;         /* NULL stores nothing. */
    const char *run_id;        /* Of a sweep to add to; NULL begins a run. */
    bool answers_for_store;    /* Findings that earlier runs stored of the host count too. */
    bool on_one_line;          /* In text. Nothing else is then said, unless on a terminal. */
    struct fbw_server *server; /* It serves the run, and is told how that ended; or NULL. */
};

/* Returns the exit status. */
int fbw_measure(struct fbw_run_request *request, const struct fbw_delivery *delivery,
                struct fbw_error *err);

#endif

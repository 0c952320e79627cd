/* Deadlines, timestamps and ages. A time_t of 0 means unknown. */
#ifndef FBW_CLOCK_H
#define FBW_CLOCK_H

#include <pthread.h>
#include <stdbool.h>
#include <time.h>

#include "common/error.h"

/* Monotonic seconds. Every `deadline_s` is on this clock. */
double fbw_now_s(void);
void fbw_sleep_s(double seconds);

/* The processor time that this thread has used. */
double fbw_processor_time_s(void);

/* Milliseconds left, rounded up and never negative, for poll(). */
int fbw_ms_until(double deadline_s);

/* A condition variable on that clock. A wait gives false once its deadline has passed. */
void fbw_cond_init(pthread_cond_t *cond);
bool fbw_cond_wait_until(pthread_cond_t *cond, pthread_mutex_t *lock, double deadline_s);

struct fbw_time_text {
    char text[32];
};
struct fbw_time_text fbw_format_time(time_t when); /* 2026-12-25T10:00:00Z */
struct fbw_time_text fbw_format_age(double age_s); /* "45 s", "12 min", "5 h", "3 days" */

/* An ISO 8601 date, or date and time. Without an offset it is UTC. */
int fbw_parse_time(const char *text, time_t *when, struct fbw_error *err);

/* Numbers with units: 90s, 1h30m, 7d, 2w, "3 days". A bare number is ambiguous and refused. */
int fbw_parse_age(const char *text, double *age_s, struct fbw_error *err);

#endif

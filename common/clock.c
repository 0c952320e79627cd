#include "common/clock.h"

#include <ctype.h>
#include <limits.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/memory.h"

double fbw_now_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

double fbw_processor_time_s(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (double)used.tv_sec + (double)used.tv_nsec / 1e9;
}

static struct timespec to_timespec(double seconds)
{
    return (struct timespec){(time_t)seconds, (long)(fmod(seconds, 1) * 1e9)};
}

void fbw_sleep_s(double seconds)
{
    struct timespec span = to_timespec(seconds);
    nanosleep(&span, NULL);
}

void fbw_cond_init(pthread_cond_t *cond)
{
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(cond, &monotonic);
    pthread_condattr_destroy(&monotonic);
}

bool fbw_cond_wait_until(pthread_cond_t *cond, pthread_mutex_t *lock, double deadline_s)
{
    struct timespec deadline = to_timespec(deadline_s);
    return pthread_cond_timedwait(cond, lock, &deadline) == 0;
}

int fbw_ms_until(double deadline_s)
{
    return (int)fmin(INT_MAX, fmax(0, ceil((deadline_s - fbw_now_s()) * 1e3)));
}

struct fbw_time_text fbw_format_time(time_t when)
{
    struct fbw_time_text out = {"unknown"};
    struct tm utc;
    if (gmtime_r(&when, &utc))
        strftime(out.text, sizeof out.text, "%Y-%m-%dT%H:%M:%SZ", &utc);
    return out;
}

struct fbw_time_text fbw_format_age(double age_s)
{
    static const struct {
        double from_s, unit_s;
        const char *unit;
    } scales[] = {{172800, 86400, "days"}, {7200, 3600, "h"}, {120, 60, "min"}, {0, 1, "s"}};
    age_s = fmax(0, age_s);
    size_t i = 0;
    while (age_s < scales[i].from_s)
        i++;
    struct fbw_time_text out;
    snprintf(out.text, sizeof out.text, "%.0f %s", floor(age_s / scales[i].unit_s), scales[i].unit);
    return out;
}

/* What follows a date: an optional time of day, fraction and offset. NULL if it is none of these.
 */
static const char *parse_time_of_day(const char *rest, struct tm *fields)
{
    if (!*rest)
        return rest;
    if (!strchr("Tt ", *rest))
        return NULL;
    rest = strptime(rest + 1, "%H:%M", fields);
    if (rest && *rest == ':')
        rest = strptime(rest, ":%S", fields);
    if (rest && *rest == '.')
        rest += 1 + strspn(rest + 1, "0123456789");
    if (rest && *rest)
        rest = *rest == 'z' ? rest + 1 : strptime(rest, "%z", fields);
    return rest;
}

int fbw_parse_time(const char *text, time_t *when, struct fbw_error *err)
{
    struct tm fields = {0};
    const char *rest = strptime(text, "%Y-%m-%d", &fields);
    if (rest)
        rest = parse_time_of_day(rest, &fields);
    struct tm typed = fields;
    time_t seconds = timegm(&fields) - typed.tm_gmtoff;
    /* timegm turns 30 February into March, and a two-digit year falls before 1970. */
    if (!rest || *rest || fields.tm_mday != typed.tm_mday || seconds <= 0)
        return fbw_fail(err, "'%.60s' is not a date like 2026-12-25 or 2026-12-25T10:00:00Z", text);
    *when = seconds;
    return 0;
}

/* In seconds; 0 if the word is neither the beginning of a unit's name nor its usual short form. */
static double unit_named(const char *word, size_t length)
{
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"seconds", 1},  {"secs", 1},   {"minutes", 60}, {"mins", 60},
                 {"hours", 3600}, {"hrs", 3600}, {"days", 86400}, {"weeks", 604800}};
    FBW_EACH (unit, units, length > 0 ? FBW_COUNT(units) : 0)
        if (strncasecmp(word, unit->name, length) == 0)
            return unit->seconds;
    return 0;
}

int fbw_parse_age(const char *text, double *age_s, struct fbw_error *err)
{
    double sum_s = 0, larger_s = INFINITY;
    const char *rest = text;
    do {
        char *word;
        double number = strtod(rest, &word);
        bool has_number = word != rest && number >= 0 && number < 1e9;
        word += strspn(word, " ");
        size_t length = 0;
        while (isalpha((unsigned char)word[length]))
            length++;
        double unit_s = unit_named(word, length);
        /* Units must fall, or the "m" of "1m2d" could pass for a month. */
        if (!has_number || unit_s == 0 || unit_s >= larger_s)
            return fbw_fail(err, "'%.60s' is not a length of time like 90s, 30m, 1h30m, 7d or 2w",
                            text);
        sum_s += number * unit_s;
        larger_s = unit_s;
        rest = word + length + strspn(word + length, ", ");
    } while (*rest);
    *age_s = sum_s;
    return 0;
}

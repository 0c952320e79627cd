#include "common/date.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/clock.h"
#include "common/memory.h"
#include "common/text.h"

static const char *const orders[] = {"%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y",    "%Y/%b/%d",
                                     "%d/%b/%Y", "%b/%d/%Y", "%a/%d/%b/%Y", "%a/%b/%d/%Y"};

/* Where the time of day begins, or the end of the text. */
static const char *find_time_of_day(const char *text)
{
    const char *start = strchrnul(text, ':');
    while (*start && start > text && isdigit((unsigned char)start[-1]))
        start--;
    return start;
}

static void cut_ordinal_ending(char *part)
{
    static const char *const endings[] = {"st", "nd", "rd", "th"};
    char *ending = part + strspn(part, "0123456789");
    for (size_t i = 0; ending > part && i < FBW_COUNT(endings); i++)
        if (strcasecmp(ending, endings[i]) == 0)
            *ending = '\0';
}

/* The three or four parts of the date, with a slash between them. */
static char *date_with_slashes(const char *text, size_t length)
{
    if (length > 1 && toupper((unsigned char)text[length - 1]) == 'T')
        length--;
    char *date = fbw_allocated(strndup(text, length));
    struct fbw_strings parts = {0};
    fbw_strings_split(&parts, date, " /.,-");
    for (size_t i = 0; i < parts.count; i++)
        cut_ordinal_ending(parts.items[i]);
    bool is_compact = parts.count == 1 && strlen(parts.items[0]) == strlen("20270131");
    char *joined = is_compact ? fbw_format("%.4s/%.2s/%.2s", date, date + 4, date + 6)
                              : fbw_strings_join(&parts, "/");
    fbw_strings_clear(&parts);
    free(date);
    return joined;
}

/* 0 if the date does not fit that order. */
static time_t read_in_order(const char *date, const char *order, const char *time_of_day)
{
    struct tm fields = {0};
    const char *rest = strptime(date, order, &fields);
    if (!rest || *rest)
        return 0;
    char *standard = fbw_format("%04d-%02d-%02d%s%s", fields.tm_year + 1900, fields.tm_mon + 1,
                                fields.tm_mday, *time_of_day ? "T" : "", time_of_day);
    time_t when = 0;
    struct fbw_error ignored;
    fbw_parse_time(standard, &when, &ignored);
    free(standard);
    return when;
}

int fbw_parse_written_time(const char *text, time_t *when, struct fbw_error *err)
{
    const char *time_of_day = find_time_of_day(text);
    char *date = date_with_slashes(text, (size_t)(time_of_day - text));
    time_t first = 0;
    time_t other = 0;
    for (size_t i = 0; i < FBW_COUNT(orders); i++) {
        time_t reading = read_in_order(date, orders[i], time_of_day);
        if (reading && reading != first)
            *(first ? &other : &first) = reading;
    }
    free(date);
    if (other)
        return fbw_fail(err, "'%.60s' could be %.10s or %.10s; write the one that you mean", text,
                        fbw_format_time(first).text, fbw_format_time(other).text);
    if (!first)
        return fbw_fail(err, "'%.60s' is not a date like 2027-01-31 or 2027-01-31T12:00+01:00",
                        text);
    *when = first;
    return 0;
}

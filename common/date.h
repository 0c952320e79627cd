/* Dates as people write them. */
#ifndef FBW_DATE_H
#define FBW_DATE_H

#include <time.h>

#include "common/error.h"

/* Takes 2027-01-31, 31 Jan 2027, 1/31/2027 and any other order that can be read in only one way,
 * perhaps followed by a time as fbw_parse_time takes it. The year has four digits. */
int fbw_parse_written_time(const char *text, time_t *when, struct fbw_error *err);

#endif

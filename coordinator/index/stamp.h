#ifndef FBW_INDEX_STAMP_H
#define FBW_INDEX_STAMP_H

#include <time.h>

/* A cheap value that changes whenever a view of the store would: a run appears, gains or replaces
 * a record, ends, dies or is pruned, or a finding is resolved. */
unsigned long long fbw_store_stamp(const char *store, time_t now);

#endif

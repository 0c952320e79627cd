/* The worker's time. On a paced machine it is the real one. Otherwise each thread has a clock of
 * its own that moves only when the thread waits, so a run takes no longer than its computing and
 * its figures do not depend on how busy the computer is. */
#ifndef STANDIN_CLOCK_H
#define STANDIN_CLOCK_H

#include "common/clock.h"
#include "tests/machines/machine.h"

STANDIN_REPLACES(fbw_now_s, standin_now_s);

bool standin_is_paced(void);
void standin_wait_until(double when_s);

/* Takes the time that the description's "seconds" give for a call, `times` over. */
void standin_spend(const char *call, double times);

#endif

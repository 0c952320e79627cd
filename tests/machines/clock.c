#include "tests/machines/clock.h"

#include <math.h>

STANDIN_ORIGINAL(fbw_now_s, real_now_s);
STANDIN_ORIGINAL(fbw_sleep_s, real_sleep_s);
STANDIN_REPLACES(fbw_sleep_s, standin_sleep_s);

static _Thread_local double thread_s;
static _Atomic double latest_s; /* Where a new thread's clock starts. */

bool standin_is_paced(void)
{
    return standin_number(STANDIN_NODE, NULL, "paced") > 0;
}

double standin_now_s(void)
{
    if (standin_is_paced())
        return real_now_s();
    if (thread_s == 0)
        thread_s = latest_s > 0 ? latest_s : real_now_s();
    return thread_s += 1e-7; /* So that a loop which only reads the clock ends. */
}

void standin_wait_until(double when_s)
{
    double now_s = standin_now_s();
    if (!standin_is_paced()) {
        thread_s = fmax(now_s, when_s);
        latest_s = fmax(latest_s, thread_s);
    } else if (when_s > now_s) {
        real_sleep_s(when_s - now_s);
    }
}

/* A thread that sleeps between polls must not spin. */
void standin_sleep_s(double seconds)
{
    if (!standin_is_paced())
        real_sleep_s(fmin(seconds / 10, 0.01));
    standin_wait_until(standin_now_s() + seconds);
}

void standin_spend(const char *call, double times)
{
    standin_wait_until(standin_now_s() + times * standin_number(STANDIN_NODE, "seconds", call));
}

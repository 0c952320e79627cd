#include "network/arrivals.h"

#include <math.h>
#include <stdbool.h>

static bool is_above(struct fbw_arrival middle, struct fbw_arrival first, struct fbw_arrival last)
{
    return (middle.bytes - first.bytes) * (last.at_s - first.at_s) >
           (last.bytes - first.bytes) * (middle.at_s - first.at_s);
}

void fbw_arrivals_add(struct fbw_arrivals *arrivals, double at_s, double bytes)
{
    struct fbw_arrival arrival = {at_s, bytes}, *hull = arrivals->hull;
    size_t count = arrivals->count - (arrivals->count == FBW_ARRIVALS_MAX);
    while (count > 1 && !is_above(hull[count - 1], hull[count - 2], arrival))
        count--;
    hull[count] = arrival;
    arrivals->count = count + 1;
}

static double bytes_at(const struct fbw_arrivals *arrivals, double at_s)
{
    const struct fbw_arrival *to = &arrivals->hull[1];
    while (to->at_s < at_s)
        to++;
    const struct fbw_arrival *from = to - 1;
    return from->bytes + (to->bytes - from->bytes) * (at_s - from->at_s) / (to->at_s - from->at_s);
}

/* The first and the last sighting are on the hull however late they were, so both ends are cut. */
double fbw_arrivals_rate(const struct fbw_arrivals *arrivals, double shortest_s)
{
    if (arrivals->count < 2)
        return NAN;
    double first_s = arrivals->hull[0].at_s;
    double third_s = (arrivals->hull[arrivals->count - 1].at_s - first_s) / 3;
    if (3 * third_s <= shortest_s)
        return NAN;
    return (bytes_at(arrivals, first_s + 2 * third_s) - bytes_at(arrivals, first_s + third_s)) /
           third_s;
}

/* The rate of a stream, from the times at which its receiver saw how much had come.
 *
 * A receiver may see data late, as when it loses its processor, but never early. So the sightings
 * that were on time lie on the upper hull of bytes over time, and only those are kept. A
 * catching-up can then never pass for a fast link, which would clear a slow port. */
#ifndef FBW_NETWORK_ARRIVALS_H
#define FBW_NETWORK_ARRIVALS_H

#include <stddef.h>

enum { FBW_ARRIVALS_MAX = 256 };

/* Zeroed, it is empty. */
struct fbw_arrivals {
    struct fbw_arrival {
        double at_s, bytes;
    } hull[FBW_ARRIVALS_MAX];
    size_t count;
};

void fbw_arrivals_add(struct fbw_arrivals *arrivals, double at_s, double bytes);

/* Bytes a second over the middle of the stream. It is NAN unless the sightings span more than
 * `shortest_s`, since they may then all have been late. */
double fbw_arrivals_rate(const struct fbw_arrivals *arrivals, double shortest_s);

#endif

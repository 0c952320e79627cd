/* A card's memory in pieces, for the tests that go through all of it. */
#ifndef FBW_REGIONS_H
#define FBW_REGIONS_H

#include "kernels/device.h"

/* Adds to `taken` as many free pieces of `bytes` as leave `reserve_bytes`. */
void fbw_take_regions(struct fbw_regions *taken, size_t bytes, size_t reserve_bytes);

/* The card's buffers in pieces of 1 GiB or less, and then every free GiB. The caller frees the
 * list, but the memory stays taken until the card is closed. */
struct fbw_regions fbw_list_regions(struct fbw_device *device);

#endif

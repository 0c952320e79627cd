/* Repeatable chance, for the simulators of the GPUs and of the network. */
#ifndef FBW_NOISE_H
#define FBW_NOISE_H

#include <stdint.h>

/* Well mixed bits that depend only on the three arguments. */
uint64_t fbw_noise_bits(uint64_t seed, const char *text, uint64_t number);

/* Between 0 and 1, evenly. */
double fbw_noise_uniform(uint64_t bits);

/* Between -1 and 1, and most often near 0. */
double fbw_noise_centred(uint64_t bits);

/* A new seed with each call, unless FLEETBW_SIM_SEED names one. */
uint64_t fbw_noise_seed(void);

#endif

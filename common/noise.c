#include "common/noise.h"

#include <stdlib.h>

#include "common/file.h"

/* FNV-1a, and splitmix64's finish to spread neighbouring numbers. */
uint64_t fbw_noise_bits(uint64_t seed, const char *text, uint64_t number)
{
    for (seed ^= 0xcbf29ce484222325u; *text; text++)
        seed = (seed ^ (unsigned char)*text) * 0x100000001b3u;
    seed += number * 0x9e3779b97f4a7c15u;
    seed = (seed ^ (seed >> 30)) * 0xbf58476d1ce4e5b9u;
    seed = (seed ^ (seed >> 27)) * 0x94d049bb133111ebu;
    return seed ^ (seed >> 31);
}

double fbw_noise_uniform(uint64_t bits)
{
    return (double)(bits & UINT32_MAX) / UINT32_MAX;
}

double fbw_noise_centred(uint64_t bits)
{
    return fbw_noise_uniform(bits >> 32) + fbw_noise_uniform(bits) - 1;
}

uint64_t fbw_noise_seed(void)
{
    char fresh[17];
    const char *seed = getenv("FLEETBW_SIM_SEED");
    fbw_random_hex(fresh, sizeof fresh - 1);
    return fbw_noise_bits(0, seed ? seed : fresh, 0);
}

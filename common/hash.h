/* 64-bit hashes that are alike on every host, for caches. They resist no attacker. */
#ifndef FBW_HASH_H
#define FBW_HASH_H

#include <stdint.h>

/* Each goes on from `hash`, which starts at 0. */
static inline uint64_t fbw_hash_number(uint64_t hash, uint64_t number)
{
    hash = (hash + number + 1) * 0x9e3779b97f4a7c15;
    hash = (hash ^ hash >> 32) * 0xd6e8feb86659fd93;
    return hash ^ hash >> 29;
}

/* The text may be NULL. */
static inline uint64_t fbw_hash_text(uint64_t hash, const char *text)
{
    for (; text && *text; text++)
        hash = (hash ^ (unsigned char)*text) * 0x100000001b3;
    return fbw_hash_number(hash, text != 0);
}

#endif

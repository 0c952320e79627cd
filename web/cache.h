/* Replies by key, each built once and kept within a budget. Safe among threads. */
#ifndef FBW_CACHE_H
#define FBW_CACHE_H

#include "web/reply.h"

enum { FBW_CACHE_ENTRIES = 256, FBW_CACHE_BYTES = 32 << 20 };

struct fbw_cache;

struct fbw_cache *fbw_cache_create(void);
void fbw_cache_destroy(struct fbw_cache *cache);

/* A reference to the key's reply. What is missing is built, one reply at a time so that a burst of
 * requests cannot multiply memory; a hit never waits for that. Errors are not kept. Past the
 * budget, what was used longest ago goes. */
struct fbw_http_reply *fbw_cache_get(struct fbw_cache *cache, const char *key,
                                     struct fbw_http_reply *(*build)(const void *context),
                                     const void *context);

/* Keeps the few present replies for good, outside the budget of bytes. */
void fbw_cache_pin(struct fbw_cache *cache);

#endif

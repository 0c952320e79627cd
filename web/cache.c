#include "web/cache.h"

#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "common/text.h"

struct entry {
    char *key;
    struct fbw_http_reply *reply;
    uint64_t used_at; /* By the cache's own count of uses. */
};

struct fbw_cache {
    pthread_mutex_t building; /* Taken before `lock`. */
    pthread_mutex_t lock;     /* Guards the rest. */
    struct entry entries[FBW_CACHE_ENTRIES];
    size_t count, pinned; /* The pinned entries come first. */
    size_t bytes;
    uint64_t uses;
};

struct fbw_cache *fbw_cache_create(void)
{
    struct fbw_cache *cache = fbw_alloc(1, sizeof *cache);
    pthread_mutex_init(&cache->building, NULL);
    pthread_mutex_init(&cache->lock, NULL);
    return cache;
}

static void drop(struct fbw_cache *cache, struct entry *entry)
{
    cache->bytes -= fbw_http_reply_bytes(entry->reply);
    fbw_http_reply_release(entry->reply);
    free(entry->key);
    *entry = cache->entries[--cache->count];
}

void fbw_cache_destroy(struct fbw_cache *cache)
{
    if (!cache)
        return;
    while (cache->count)
        drop(cache, &cache->entries[cache->count - 1]);
    pthread_mutex_destroy(&cache->lock);
    pthread_mutex_destroy(&cache->building);
    free(cache);
}

static struct fbw_http_reply *find(struct fbw_cache *cache, const char *key)
{
    struct fbw_http_reply *reply = NULL;
    pthread_mutex_lock(&cache->lock);
    for (struct entry *entry = cache->entries; !reply && entry < cache->entries + cache->count;
         entry++) {
        if (strcmp(entry->key, key) == 0) {
            entry->used_at = ++cache->uses;
            reply = fbw_http_reply_hold(entry->reply);
        }
    }
    pthread_mutex_unlock(&cache->lock);
    return reply;
}

static struct entry *least_recent(struct fbw_cache *cache)
{
    struct entry *oldest = &cache->entries[cache->pinned];
    for (struct entry *entry = oldest; entry < cache->entries + cache->count; entry++)
        if (entry->used_at < oldest->used_at)
            oldest = entry;
    return oldest;
}

/* A reply larger than the whole budget is kept too, alone: it is the dearest to build. */
static void keep(struct fbw_cache *cache, const char *key, struct fbw_http_reply *reply)
{
    pthread_mutex_lock(&cache->lock);
    cache->bytes += fbw_http_reply_bytes(reply);
    while (cache->count > cache->pinned &&
           (cache->count == FBW_CACHE_ENTRIES || cache->bytes > FBW_CACHE_BYTES))
        drop(cache, least_recent(cache));
    cache->entries[cache->count++] =
        (struct entry){fbw_strdup(key), fbw_http_reply_hold(reply), ++cache->uses};
    pthread_mutex_unlock(&cache->lock);
}

struct fbw_http_reply *fbw_cache_get(struct fbw_cache *cache, const char *key,
                                     struct fbw_http_reply *(*build)(const void *context),
                                     const void *context)
{
    struct fbw_http_reply *reply = find(cache, key);
    if (reply)
        return reply;
    pthread_mutex_lock(&cache->building);
    reply = find(cache, key);
    if (!reply) {
        reply = build(context);
        if (fbw_http_reply_status(reply) == MHD_HTTP_OK)
            keep(cache, key, reply);
    }
    pthread_mutex_unlock(&cache->building);
    return reply;
}

void fbw_cache_pin(struct fbw_cache *cache)
{
    pthread_mutex_lock(&cache->lock);
    cache->pinned = cache->count;
    cache->bytes = 0;
    pthread_mutex_unlock(&cache->lock);
}

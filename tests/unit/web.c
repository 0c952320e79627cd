/* The server's parts that HTTP cannot show: what is built when, and what is kept. */
#include <pthread.h>
#include <stdlib.h>

#include "common/memory.h"
#include "tests/unit/unit.h"
#include "web/cache.h"
#include "web/query.h"
#include "web/token.h"

struct recipe {
    unsigned status;
    size_t size;
    int *builds;
};

static struct fbw_http_reply *build(const void *context)
{
    const struct recipe *recipe = context;
    ++*recipe->builds;
    /* So long a text is not inflated until it is sent. */
    struct fbw_gzip body = {fbw_alloc(recipe->size, 1), recipe->size, .plain_size = 1 << 30};
    return fbw_http_reply_create(&(struct fbw_content){recipe->status, FBW_MEDIA_JSON, body, -1});
}

/* Whether the reply had to be built. */
static bool misses(struct fbw_cache *cache, int key, unsigned status, size_t size)
{
    int builds = 0;
    char *text = fbw_format("%d", key);
    fbw_http_reply_release(
        fbw_cache_get(cache, text, build, &(struct recipe){status, size, &builds}));
    free(text);
    return builds > 0;
}

static void *ask_for_large_reply(void *cache)
{
    return misses(cache, 0, MHD_HTTP_OK, 4 << 20) ? cache : NULL;
}

static void a_reply_is_built_once_however_many_ask(void)
{
    struct fbw_cache *cache = fbw_cache_create();
    pthread_t threads[8];
    for (size_t i = 0; i < FBW_COUNT(threads); i++)
        REQUIRE(pthread_create(&threads[i], NULL, ask_for_large_reply, cache) == 0);
    int builds = 0;
    for (size_t i = 0; i < FBW_COUNT(threads); i++) {
        void *missed;
        pthread_join(threads[i], &missed);
        builds += missed != NULL;
    }
    CU_ASSERT_EQUAL(builds, 1);
    CU_ASSERT(misses(cache, 1, MHD_HTTP_NOT_FOUND, 1) && misses(cache, 1, MHD_HTTP_NOT_FOUND, 1));
    fbw_cache_destroy(cache);
}

static void past_the_count_the_least_recent_goes(void)
{
    struct fbw_cache *cache = fbw_cache_create();
    for (int key = 0; key < FBW_CACHE_ENTRIES; key++)
        CU_ASSERT(misses(cache, key, MHD_HTTP_OK, 1));
    CU_ASSERT_FALSE(misses(cache, 0, MHD_HTTP_OK, 1));
    CU_ASSERT(misses(cache, FBW_CACHE_ENTRIES, MHD_HTTP_OK, 1));
    CU_ASSERT_FALSE(misses(cache, 0, MHD_HTTP_OK, 1) || misses(cache, 2, MHD_HTTP_OK, 1));
    CU_ASSERT(misses(cache, 1, MHD_HTTP_OK, 1));
    fbw_cache_destroy(cache);
}

static void past_the_bytes_all_but_the_pinned_and_the_newest_go(void)
{
    struct fbw_cache *cache = fbw_cache_create();
    misses(cache, 0, MHD_HTTP_OK, 1);
    fbw_cache_pin(cache);
    misses(cache, 1, MHD_HTTP_OK, 1);
    misses(cache, 2, MHD_HTTP_OK, FBW_CACHE_BYTES);
    CU_ASSERT_FALSE(misses(cache, 0, MHD_HTTP_OK, 1) || misses(cache, 2, MHD_HTTP_OK, 1));
    CU_ASSERT(misses(cache, 1, MHD_HTTP_OK, 1) && misses(cache, 2, MHD_HTTP_OK, 1));
    fbw_cache_destroy(cache);
}

/* It is long enough to be compressed at both levels. */
static void a_long_text_reads_back_whole(void)
{
    enum { LINES = 18000, LINE_BYTES = 1000 };
    char due[LINE_BYTES + 1], read[LINE_BYTES];
    struct fbw_gzip gzip;
    FILE *out = fbw_gzip_begin(&gzip);
    for (int line = 0; line < LINES; line++)
        fprintf(out, "%*d", LINE_BYTES, line);
    fclose(out);
    CU_ASSERT(gzip.plain_size == (size_t)LINES * LINE_BYTES && gzip.size < gzip.plain_size / 10);
    struct fbw_gzip_reader *reader = fbw_gzip_reader_create(&gzip);
    int right = 0;
    while (fbw_gzip_read(reader, read, sizeof read) == sizeof read) {
        snprintf(due, sizeof due, "%*d", LINE_BYTES, right);
        right += memcmp(read, due, sizeof read) == 0;
    }
    CU_ASSERT_EQUAL(right, LINES);
    fbw_gzip_reader_destroy(reader);
    free(gzip.bytes);
}

/* `words` are names and values in turn, ended by NULL. */
static char *key_of(const char *path, const char *const *words)
{
    struct fbw_query query = {0};
    struct fbw_error err;
    for (; *words; words += 2)
        CU_ASSERT_EQUAL(fbw_query_add(&query, ~0u, words[0], words[1], &err), 0);
    char *key = fbw_query_key(&query, path);
    fbw_query_clear(&query);
    return key;
}

static void no_request_can_take_the_key_of_another(void)
{
    char *keys[] = {
        key_of("/a", (const char *[]){"host", "n1", "model", "x", NULL}),
        key_of("/a", (const char *[]){"model", "x", "limit", "", "host", "n1", NULL}),
        key_of("/a", (const char *[]){"host", "n1 3=1:x", NULL}),
        key_of("/a 1=2:n1", (const char *[]){"model", "x", NULL}),
    };
    CHECK_TEXT(keys[1], keys[0]);
    CU_ASSERT_STRING_NOT_EQUAL(keys[2], keys[0]);
    CU_ASSERT_STRING_NOT_EQUAL(keys[3], keys[0]);
    for (size_t i = 0; i < FBW_COUNT(keys); i++)
        free(keys[i]);
}

static void only_the_whole_token_matches(void)
{
    static const char *const wrong[] = {NULL, "", "a", "ab", "abcd", "abcabc", "Abc", "abC"};
    CU_ASSERT(fbw_token_matches("abc", "abc"));
    for (size_t i = 0; i < FBW_COUNT(wrong); i++)
        CU_ASSERT_FALSE(fbw_token_matches("abc", wrong[i]));
}

const CU_TestInfo unit_cases[] = {
    CASE(a_reply_is_built_once_however_many_ask),
    CASE(past_the_count_the_least_recent_goes),
    CASE(past_the_bytes_all_but_the_pinned_and_the_newest_go),
    CASE(a_long_text_reads_back_whole),
    CASE(no_request_can_take_the_key_of_another),
    CASE(only_the_whole_token_matches),
    CU_TEST_INFO_NULL,
};

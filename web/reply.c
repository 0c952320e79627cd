#include "web/reply.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "common/json.h"
#include "common/memory.h"
#include "web/page.h"

/* Below this, a body fits one packet anyway. Above the second, speed counts for more than size. */
enum { GZIP_FROM_BYTES = 1024, GZIP_QUICKLY_FROM_BYTES = 16 << 20 };

struct fbw_http_reply {
    atomic_uint holders;
    unsigned status;
    size_t bytes;
    char tag[48]; /* In quotes. It follows from the content, so it outlasts a rebuild. */
    struct MHD_Response *plain;
    struct MHD_Response *gzip; /* NULL for a small body. */
};

static char *gzip(const struct fbw_content *content, size_t *size)
{
    enum { GZIP_WRAPPER = 16, MEMORY_LEVEL = 8 };
    int level = content->size < GZIP_QUICKLY_FROM_BYTES ? Z_DEFAULT_COMPRESSION : Z_BEST_SPEED;
    z_stream stream = {.next_in = (Bytef *)content->body, .avail_in = (uInt)content->size};
    if (deflateInit2(&stream, level, Z_DEFLATED, MAX_WBITS + GZIP_WRAPPER, MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        return NULL;
    stream.avail_out = (uInt)deflateBound(&stream, content->size);
    char *packed = fbw_allocated(malloc(stream.avail_out));
    stream.next_out = (Bytef *)packed;
    deflate(&stream, Z_FINISH);
    *size = stream.total_out;
    deflateEnd(&stream);
    return realloc(packed, *size);
}

static void add_headers(struct MHD_Response *response, const struct fbw_content *content,
                        const char *tag)
{
    bool is_page = fbw_same_text(content->media_type, FBW_MEDIA_HTML);
    char *policy = fbw_format("%s; frame-ancestors 'none'",
                              is_page ? fbw_page_policy() : "default-src 'none'");
    char weak_tag[64], total[24]; /* Weak, since both encodings bear it. */
    snprintf(weak_tag, sizeof weak_tag, "W/%s", tag);
    snprintf(total, sizeof total, "%ld", content->total);
    const char *const headers[][2] = {
        {"Content-Type", content->media_type},
        {"Cache-Control", "private, no-cache"},
        {"Vary", "Accept-Encoding"},
        {"Content-Security-Policy", policy},
        {"Referrer-Policy", "no-referrer"}, /* The page's URL may hold the token. */
        {"X-Content-Type-Options", "nosniff"},
        {"ETag", content->status == MHD_HTTP_OK ? weak_tag : NULL},
        {FBW_TOTAL_HEADER, content->total >= 0 ? total : NULL},
        {"WWW-Authenticate", content->status == MHD_HTTP_UNAUTHORIZED ? "Bearer" : NULL},
        {"Allow", content->status == MHD_HTTP_METHOD_NOT_ALLOWED ? "GET, HEAD" : NULL},
        {"Retry-After", content->status == MHD_HTTP_SERVICE_UNAVAILABLE ? "5" : NULL},
    };
    for (size_t i = 0; i < FBW_COUNT(headers); i++)
        if (headers[i][1])
            MHD_add_response_header(response, headers[i][0], headers[i][1]);
    free(policy);
}

static struct MHD_Response *respond_with(struct fbw_http_reply *reply,
                                         const struct fbw_content *content, char *body, size_t size)
{
    struct MHD_Response *response =
        fbw_allocated(MHD_create_response_from_buffer_with_free_callback(size, body, free));
    add_headers(response, content, reply->tag);
    reply->bytes += size;
    return response;
}

struct fbw_http_reply *fbw_http_reply_create(const struct fbw_content *content)
{
    struct fbw_http_reply *reply = fbw_alloc(1, sizeof *reply);
    atomic_init(&reply->holders, 1);
    reply->status = content->status;
    const Bytef *bytes = (const Bytef *)content->body;
    snprintf(reply->tag, sizeof reply->tag, "\"%08lx%08lx-%lx\"",
             crc32(0, bytes, (uInt)content->size), adler32(1, bytes, (uInt)content->size),
             (unsigned long)(content->total + 1));
    if (content->size >= GZIP_FROM_BYTES) {
        size_t size = 0;
        char *packed = fbw_allocated(gzip(content, &size));
        reply->gzip = respond_with(reply, content, packed, size);
        MHD_add_response_header(reply->gzip, "Content-Encoding", "gzip");
    }
    reply->plain = respond_with(reply, content, content->body, content->size);
    return reply;
}

struct fbw_http_reply *fbw_http_reply_error(unsigned status, const char *message)
{
    char *line = fbw_json_dump(json_pack("{so}", "error", fbw_json_text(message)));
    size_t length = strlen(line);
    line[length] = '\n';
    return fbw_http_reply_create(
        &(struct fbw_content){status, FBW_MEDIA_JSON, line, length + 1, -1});
}

struct fbw_http_reply *fbw_http_reply_hold(struct fbw_http_reply *reply)
{
    atomic_fetch_add(&reply->holders, 1);
    return reply;
}

void fbw_http_reply_release(struct fbw_http_reply *reply)
{
    if (!reply || atomic_fetch_sub(&reply->holders, 1) > 1)
        return;
    if (reply->gzip)
        MHD_destroy_response(reply->gzip);
    MHD_destroy_response(reply->plain);
    free(reply);
}

unsigned fbw_http_reply_status(const struct fbw_http_reply *reply)
{
    return reply->status;
}

size_t fbw_http_reply_bytes(const struct fbw_http_reply *reply)
{
    return reply->bytes;
}

static bool accepts_gzip(struct MHD_Connection *connection)
{
    const char *list = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Accept-Encoding");
    const char *entry = list ? strcasestr(list, "gzip") : NULL;
    const char *weight = entry ? strpbrk(entry, ",=") : NULL; /* "gzip;q=0" refuses it. */
    return entry && (!weight || *weight == ',' || strtod(weight + 1, NULL) > 0);
}

static bool already_has(struct MHD_Connection *connection, const char *tag)
{
    const char *tags = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "If-None-Match");
    return tags && (strstr(tags, tag) || strcmp(tags, "*") == 0);
}

/* libmicrohttpd leaves out the body for HEAD and for 304. */
enum MHD_Result fbw_http_reply_send(const struct fbw_http_reply *reply,
                                    struct MHD_Connection *connection)
{
    bool unchanged = reply->status == MHD_HTTP_OK && already_has(connection, reply->tag);
    return MHD_queue_response(connection, unchanged ? MHD_HTTP_NOT_MODIFIED : reply->status,
                              reply->gzip && accepts_gzip(connection) ? reply->gzip : reply->plain);
}

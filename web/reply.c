#include "web/reply.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "common/json.h"
#include "common/memory.h"
#include "web/page.h"

enum {
    GZIP_FROM_BYTES = 1024,          /* Below this, a body fits one packet anyway. */
    PLAIN_KEPT_BYTES_MAX = 64 << 10, /* A larger body is inflated for each client that needs it. */
};

struct fbw_http_reply {
    atomic_uint holders;
    struct fbw_content content;
    char tag[48]; /* In quotes. It follows from the content, so it outlasts a rebuild. */
    struct MHD_Response *gzip;  /* It owns the content's body. */
    struct MHD_Response *plain; /* NULL for a large body. */
};

/* A large body on its way to a client that does not take gzip. */
struct inflation {
    struct fbw_http_reply *reply;
    struct fbw_gzip_reader *reader;
};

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

static struct MHD_Response *respond_with(const struct fbw_http_reply *reply, char *body,
                                         size_t size)
{
    struct MHD_Response *response =
        fbw_allocated(MHD_create_response_from_buffer_with_free_callback(size, body, free));
    add_headers(response, &reply->content, reply->tag);
    return response;
}

static char *inflate_whole(const struct fbw_gzip *body)
{
    char *text = fbw_alloc(body->plain_size, 1);
    struct fbw_gzip_reader *reader = fbw_gzip_reader_create(body);
    fbw_gzip_read(reader, text, body->plain_size);
    fbw_gzip_reader_destroy(reader);
    return text;
}

struct fbw_http_reply *fbw_http_reply_create(const struct fbw_content *content)
{
    const struct fbw_gzip *body = &content->body;
    struct fbw_http_reply *reply = fbw_alloc(1, sizeof *reply);
    atomic_init(&reply->holders, 1);
    reply->content = *content;
    snprintf(reply->tag, sizeof reply->tag, "\"%016" PRIx64 "-%lx\"", body->checksum,
             (unsigned long)(content->total + 1));
    reply->gzip = respond_with(reply, body->bytes, body->size);
    MHD_add_response_header(reply->gzip, "Content-Encoding", "gzip");
    if (body->plain_size <= PLAIN_KEPT_BYTES_MAX)
        reply->plain = respond_with(reply, inflate_whole(body), body->plain_size);
    return reply;
}

struct fbw_http_reply *fbw_http_reply_error(unsigned status, const char *message)
{
    struct fbw_content content = {status, FBW_MEDIA_JSON, .total = -1};
    char *line = fbw_json_dump(json_pack("{so}", "error", fbw_json_text(message)));
    FILE *out = fbw_gzip_begin(&content.body);
    fprintf(out, "%s\n", line);
    fclose(out);
    free(line);
    return fbw_http_reply_create(&content);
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
    if (reply->plain)
        MHD_destroy_response(reply->plain);
    MHD_destroy_response(reply->gzip);
    free(reply);
}

unsigned fbw_http_reply_status(const struct fbw_http_reply *reply)
{
    return reply->content.status;
}

size_t fbw_http_reply_bytes(const struct fbw_http_reply *reply)
{
    return reply->content.body.size + (reply->plain ? reply->content.body.plain_size : 0);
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

/* The library asks for the pieces in order, since the response serves one request. */
static ssize_t inflate_piece(void *context, uint64_t position, char *buffer, size_t size)
{
    (void)position;
    const struct inflation *inflation = context;
    size_t filled = fbw_gzip_read(inflation->reader, buffer, size);
    return filled ? (ssize_t)filled : MHD_CONTENT_READER_END_WITH_ERROR;
}

static void end_inflation(void *context)
{
    struct inflation *inflation = context;
    fbw_gzip_reader_destroy(inflation->reader);
    fbw_http_reply_release(inflation->reply);
    free(inflation);
}

static enum MHD_Result send_inflated(struct fbw_http_reply *reply, unsigned status,
                                     struct MHD_Connection *connection)
{
    const struct fbw_gzip *body = &reply->content.body;
    struct inflation inflation = {fbw_http_reply_hold(reply), fbw_gzip_reader_create(body)};
    struct MHD_Response *response = fbw_allocated(MHD_create_response_from_callback(
        body->plain_size, PLAIN_KEPT_BYTES_MAX, inflate_piece,
        fbw_copy(&inflation, 1, sizeof inflation), end_inflation));
    add_headers(response, &reply->content, reply->tag);
    enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

/* libmicrohttpd leaves out the body for HEAD and for 304. */
enum MHD_Result fbw_http_reply_send(struct fbw_http_reply *reply, struct MHD_Connection *connection)
{
    unsigned status = reply->content.status;
    if (status == MHD_HTTP_OK && already_has(connection, reply->tag))
        status = MHD_HTTP_NOT_MODIFIED;
    if (reply->content.body.plain_size >= GZIP_FROM_BYTES && accepts_gzip(connection))
        return MHD_queue_response(connection, status, reply->gzip);
    return reply->plain ? MHD_queue_response(connection, status, reply->plain)
                        : send_inflated(reply, status, connection);
}

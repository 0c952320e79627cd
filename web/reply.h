/* A finished HTTP response, compressed and tagged once, that any number of threads can send. */
#ifndef FBW_REPLY_H
#define FBW_REPLY_H

#include <microhttpd.h>

#include "common/error.h"
#include "web/gzip.h"

#define FBW_MEDIA_JSON "application/json"
#define FBW_MEDIA_HTML "text/html; charset=utf-8"
#define FBW_TOTAL_HEADER "X-Total-Count"

struct fbw_http_reply;

struct fbw_content {
    unsigned status;
    const char *media_type; /* It must outlive the reply. */
    struct fbw_gzip body;   /* The reply takes it. */
    long total;             /* Of a list before `limit` and `offset`; negative for anything else. */
};

/* Each gives the caller a reference, as fbw_http_reply_hold does. */
struct fbw_http_reply *fbw_http_reply_create(const struct fbw_content *content);
struct fbw_http_reply *fbw_http_reply_error(unsigned status,
                                            const char *message); /* {"error": message} */
struct fbw_http_reply *fbw_http_reply_hold(struct fbw_http_reply *reply);
void fbw_http_reply_release(struct fbw_http_reply *reply);

unsigned fbw_http_reply_status(const struct fbw_http_reply *reply);
size_t fbw_http_reply_bytes(const struct fbw_http_reply *reply);

/* Queues the reply as the request prefers it: compressed, plain, or 304. The connection keeps what
 * it needs, so the reply may be released at once. */
enum MHD_Result fbw_http_reply_send(struct fbw_http_reply *reply,
                                    struct MHD_Connection *connection);

#endif

/* The address that the server listens on. */
#ifndef FBW_ADDRESS_H
#define FBW_ADDRESS_H

#include <netdb.h>
#include <stdbool.h>

#include "common/error.h"

struct fbw_address {
    char host[NI_MAXHOST]; /* For a URL: as typed, or this machine's name for a wildcard. */
    int port;
    bool loopback;
    struct sockaddr_storage socket;
    socklen_t socket_size;
};

/* Takes HOST:PORT, [IPV6]:PORT, :PORT for every address, or PORT for loopback. */
int fbw_address_resolve(const char *text, struct fbw_address *address, struct fbw_error *err);

/* Opens a listening socket that does not block and closes on exec. Port 0 becomes a free one. */
int fbw_address_listen(struct fbw_address *address, int *fd, struct fbw_error *err);

/* Whether a request's Host header is a numeric address, localhost or this address's own name. Any
 * other name may be a web site's that was pointed at us, so that its scripts can read the fleet. */
bool fbw_address_answers_to(const struct fbw_address *address, const char *host_header);

#endif

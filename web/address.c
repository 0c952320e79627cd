#include "web/address.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/text.h"

/* The host that `text` starts with, without brackets, for the caller. `rest` is what follows. */
static char *split_host(const char *text, const char **rest)
{
    const char *bracket = *text == '[' ? strchr(text, ']') : NULL;
    *rest = bracket ? bracket + 1 : text + strcspn(text, ":");
    return bracket ? fbw_format("%.*s", (int)(bracket - text - 1), text + 1)
                   : fbw_format("%.*s", (int)(*rest - text), text);
}

static void describe(struct fbw_address *address, const char *host)
{
    bool wildcard;
    if (address->socket.ss_family == AF_INET) {
        in_addr_t number = ntohl(((struct sockaddr_in *)&address->socket)->sin_addr.s_addr);
        address->loopback = number >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
        wildcard = number == INADDR_ANY;
    } else {
        const struct in6_addr *number = &((struct sockaddr_in6 *)&address->socket)->sin6_addr;
        address->loopback = IN6_IS_ADDR_LOOPBACK(number);
        wildcard = IN6_IS_ADDR_UNSPECIFIED(number);
    }
    if (!wildcard || gethostname(address->host, sizeof address->host) < 0)
        snprintf(address->host, sizeof address->host, strchr(host, ':') ? "[%s]" : "%s", host);
}

/* A name's IPv4 address comes first, since clusters often have names for IPv6 and no routes. */
static int look_up(const char *host, const char *port, struct fbw_address *address,
                   struct fbw_error *err)
{
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *found;
    int cause = getaddrinfo(host, port, &hints, &found);
    if (cause)
        return fbw_fail(err, "cannot find the address of '%.60s': %s", host, gai_strerror(cause));
    const struct addrinfo *chosen = found;
    while (chosen->ai_family != AF_INET && chosen->ai_next)
        chosen = chosen->ai_next;
    memcpy(&address->socket, chosen->ai_addr, chosen->ai_addrlen);
    address->socket_size = chosen->ai_addrlen;
    freeaddrinfo(found);
    describe(address, host);
    return 0;
}

int fbw_address_resolve(const char *text, struct fbw_address *address, struct fbw_error *err)
{
    const char *rest;
    char *host = split_host(text, &rest);
    bool port_alone = !*rest;
    const char *port = port_alone ? text : rest + 1;
    long number = 0;
    int status = -1;
    if ((port_alone || *rest == ':') && fbw_parse_integer(port, 0, UINT16_MAX, &number, err) == 0)
        status = look_up(port_alone ? "127.0.0.1" : *host ? host : "0.0.0.0", port, address, err);
    else
        fbw_error_set(err, "'%.60s' is not an address like 127.0.0.1:8080, [::1]:8080 or 8080",
                      text);
    address->port = (int)number;
    free(host);
    return status;
}

int fbw_address_listen(struct fbw_address *address, int *fd, struct fbw_error *err)
{
    struct sockaddr *name = (struct sockaddr *)&address->socket;
    const int on = 1;
    *fd = socket(name->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (*fd < 0 || setsockopt(*fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) < 0 ||
        bind(*fd, name, address->socket_size) < 0 || listen(*fd, SOMAXCONN) < 0 ||
        getsockname(*fd, name, &address->socket_size) < 0) {
        fbw_error_set(err, "cannot listen on %s:%d: %s; choose another with --listen",
                      address->host, address->port, strerror(errno));
        if (*fd >= 0)
            close(*fd);
        return -1;
    }
    address->port = ntohs(name->sa_family == AF_INET ? ((struct sockaddr_in *)name)->sin_port
                                                     : ((struct sockaddr_in6 *)name)->sin6_port);
    return 0;
}

bool fbw_address_answers_to(const struct fbw_address *address, const char *host_header)
{
    const char *rest;
    char *host = split_host(host_header, &rest);
    struct in6_addr number;
    bool ours = inet_pton(AF_INET, host, &number) == 1 || inet_pton(AF_INET6, host, &number) == 1 ||
                strcasecmp(host, "localhost") == 0 || strcasecmp(host, address->host) == 0;
    free(host);
    return ours;
}

/* The table only shuts sockets down. Their threads then end, and the library closes them. */
#include "web/connections.h"

#include <math.h>
#include <netinet/in.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#include "common/clock.h"
#include "common/memory.h"

struct fbw_connection {
    LIST_ENTRY(fbw_connection) link;
    int fd;
    struct in6_addr address; /* An IPv4 address fills its start. */
    double waiting_since_s;  /* INFINITY while it is being answered. */
    bool is_shut_down;
};

struct fbw_connections {
    pthread_t timer;
    pthread_mutex_t lock; /* Guards what follows. */
    pthread_cond_t halting;
    bool halted;
    double answered_s;                /* When the last answer ended. */
    LIST_HEAD(, fbw_connection) open; /* Without those that were shut down. */
};

static void shut_down(struct fbw_connection *connection)
{
    shutdown(connection->fd, SHUT_RDWR);
    connection->is_shut_down = true;
    LIST_REMOVE(connection, link);
}

/* Among the connections from an address, or for NULL among all. NULL if there is none. */
static struct fbw_connection *longest_waiting(const struct fbw_connections *table,
                                              const struct in6_addr *address, int *count)
{
    struct fbw_connection *longest = NULL;
    *count = 0;
    for (struct fbw_connection *one = LIST_FIRST(&table->open); one; one = LIST_NEXT(one, link)) {
        if (address && memcmp(&one->address, address, sizeof *address) != 0)
            continue;
        ++*count;
        if (!longest || one->waiting_since_s <= longest->waiting_since_s)
            longest = one;
    }
    return longest;
}

static void *shut_down_the_late(void *context)
{
    struct fbw_connections *table = context;
    pthread_mutex_lock(&table->lock);
    while (!table->halted) {
        int count;
        struct fbw_connection *longest = longest_waiting(table, NULL, &count);
        double since_s = longest ? longest->waiting_since_s : INFINITY;
        if (longest && fbw_now_s() >= since_s + FBW_REQUEST_S)
            shut_down(longest);
        else
            fbw_cond_wait_until(&table->halting, &table->lock,
                                fmin(since_s, fbw_now_s()) + FBW_REQUEST_S);
    }
    pthread_mutex_unlock(&table->lock);
    return NULL;
}

static void free_table(struct fbw_connections *table)
{
    pthread_cond_destroy(&table->halting);
    pthread_mutex_destroy(&table->lock);
    free(table);
}

int fbw_connections_create(struct fbw_connections **table, struct fbw_error *err)
{
    struct fbw_connections *made = fbw_alloc(1, sizeof *made);
    pthread_mutex_init(&made->lock, NULL);
    fbw_cond_init(&made->halting);
    int cause = pthread_create(&made->timer, NULL, shut_down_the_late, made);
    if (cause) {
        free_table(made);
        return fbw_fail(err, "cannot start a thread: %s", strerror(cause));
    }
    *table = made;
    return 0;
}

void fbw_connections_destroy(struct fbw_connections *table)
{
    if (!table)
        return;
    pthread_mutex_lock(&table->lock);
    table->halted = true;
    pthread_cond_signal(&table->halting);
    pthread_mutex_unlock(&table->lock);
    pthread_join(table->timer, NULL);
    free_table(table);
}

static void enforce_limit(struct fbw_connections *table, const struct in6_addr *address, int limit)
{
    int count;
    struct fbw_connection *longest = longest_waiting(table, address, &count);
    if (count > limit)
        shut_down(longest);
}

struct fbw_connection *fbw_connections_add(struct fbw_connections *table, int fd,
                                           const struct sockaddr *client)
{
    struct fbw_connection *connection = fbw_alloc(1, sizeof *connection);
    *connection = (struct fbw_connection){.fd = fd, .waiting_since_s = fbw_now_s()};
    if (client->sa_family == AF_INET6)
        connection->address = ((const struct sockaddr_in6 *)client)->sin6_addr;
    else
        connection->address.s6_addr32[0] = ((const struct sockaddr_in *)client)->sin_addr.s_addr;

    pthread_mutex_lock(&table->lock);
    LIST_INSERT_HEAD(&table->open, connection, link);
    enforce_limit(table, &connection->address, FBW_CONNECTIONS_PER_ADDRESS);
    enforce_limit(table, NULL, FBW_CONNECTIONS_MAX);
    pthread_mutex_unlock(&table->lock);
    return connection;
}

void fbw_connections_remove(struct fbw_connections *table, struct fbw_connection *connection)
{
    pthread_mutex_lock(&table->lock);
    if (!connection->is_shut_down)
        LIST_REMOVE(connection, link);
    pthread_mutex_unlock(&table->lock);
    free(connection);
}

void fbw_connections_set_waiting(struct fbw_connections *table, struct fbw_connection *connection,
                                 bool waiting)
{
    pthread_mutex_lock(&table->lock);
    connection->waiting_since_s = waiting ? fbw_now_s() : INFINITY;
    if (waiting)
        table->answered_s = connection->waiting_since_s;
    pthread_mutex_unlock(&table->lock);
}

/* Now, while any request is being answered. */
static double last_answer_s(struct fbw_connections *table)
{
    pthread_mutex_lock(&table->lock);
    double last_s = table->answered_s;
    for (struct fbw_connection *one = LIST_FIRST(&table->open); one; one = LIST_NEXT(one, link))
        if (isinf(one->waiting_since_s))
            last_s = fbw_now_s();
    pthread_mutex_unlock(&table->lock);
    return last_s;
}

void fbw_connections_await_quiet(struct fbw_connections *table, double quiet_s, double deadline_s)
{
    double left_s = quiet_s;
    while (left_s > 0) {
        fbw_sleep_s(left_s);
        left_s = fmin(last_answer_s(table) + quiet_s, deadline_s) - fbw_now_s();
    }
}

/* Carries lines from every rank to rank 0, which writes them out. The only user of MPI.
 *
 * A rank has one line in flight and rank 0 receives a fixed number at a time, so its memory does
 * not follow the number of records. Waiting sleeps, since MPI's blocking calls spin on a core. MPI
 * reports no lost peer and its start and end cannot be timed out: the caller sets an alarm. */
#ifndef FBW_AGENT_RELAY_H
#define FBW_AGENT_RELAY_H

#include <stdbool.h>
#include <stdio.h>

struct fbw_relay;

/* Joins a world of `ranks`; NULL if MPI gives one of another size. With 0 it leaves MPI alone, and
 * lines go straight out. */
struct fbw_relay *fbw_relay_join(int ranks, FILE *out);
int fbw_relay_rank(const struct fbw_relay *relay);

/* Moves what can be moved without waiting. True if the relay can take another line. */
bool fbw_relay_poll(struct fbw_relay *relay);

/* Takes the line. Call it only after fbw_relay_poll has given true. */
void fbw_relay_send(struct fbw_relay *relay, char *line);

/* Takes this rank's last line, waits until every rank's is out, and frees the relay. */
void fbw_relay_leave(struct fbw_relay *relay, char *last_line);

#endif

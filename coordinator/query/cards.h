/* Every card that a view knows, also those that have left their hosts. */
#ifndef FBW_QUERY_CARDS_H
#define FBW_QUERY_CARDS_H

#include "coordinator/view/view.h"

/* It borrows from the view. */
struct fbw_card_entry {
    const char *uuid, *serial;          /* Either may be unknown. */
    const struct fbw_node_report *node; /* The node that holds it, or held it last. */
    const struct fbw_gpu_report *gpu;   /* NULL once it has left. */
    time_t seen_at;
};

struct fbw_cards {
    struct fbw_card_entry *items;
    size_t count;
};

/* Those that are present, in the report's order, and then those that have left. */
struct fbw_cards fbw_cards_of(const struct fbw_view *view);

/* Appends the names of a list, with each range such as n[1-2]:0-3,5 spelled out. What is not a
 * range stays as it was typed. */
void fbw_cards_split_names(const char *list, struct fbw_strings *names);

/* Appends the card that a UUID, a serial or HOST:INDEX names, unless `chosen` has it. */
int fbw_cards_choose(const struct fbw_cards *all, const char *name, struct fbw_cards *chosen,
                     struct fbw_error *err);

/* Whether a warning or a critical finding that is not waived names it, or says it is missing. */
bool fbw_card_is_flagged(const struct fbw_card_entry *card);

json_t *fbw_card_to_json(const struct fbw_card_entry *card); /* A new reference. */
void fbw_cards_clear(struct fbw_cards *cards);

#endif

#include "coordinator/network/meeting.h"

#include <stdlib.h>
#include <string.h>

#include "common/memory.h"

const struct fbw_transfer *fbw_party_transfer(const struct fbw_party *party)
{
    const struct fbw_port *port =
        party->port && party->outcome ? fbw_node_port(party->outcome, party->port->name) : NULL;
    return port && port->transfer_count > 0 ? port->transfers : NULL;
}

const struct fbw_collective *fbw_party_collective(const struct fbw_party *party)
{
    const struct fbw_node *outcome = party->port ? NULL : party->outcome;
    return outcome && outcome->collective_count > 0 ? outcome->collectives : NULL;
}

enum fbw_status fbw_party_status(const struct fbw_party *party)
{
    const struct fbw_transfer *transfer = fbw_party_transfer(party);
    const struct fbw_collective *collective = fbw_party_collective(party);
    return transfer ? transfer->status : collective ? collective->status : FBW_STATUS_LOST;
}

bool fbw_meeting_was_held(const struct fbw_meeting *meeting)
{
    FBW_EACH (party, meeting->parties, meeting->party_count)
        if (!party->outcome)
            return false;
    return true;
}

/* One of the two leaves that the meeting joins, in the order of their names; NULL within a leaf. */
static const char *joined_leaf(const struct fbw_meeting *meeting, bool is_second)
{
    if (meeting->party_count != 2)
        return NULL;
    const char *a = meeting->parties[0].leaf, *b = meeting->parties[1].leaf;
    int order = a && b ? strcmp(a, b) : 0;
    return order == 0 ? NULL : (order > 0) == is_second ? a : b;
}

static int compare_crossings(const void *left, const void *right)
{
    const struct fbw_meeting *a = *(struct fbw_meeting *const *)left;
    const struct fbw_meeting *b = *(struct fbw_meeting *const *)right;
    int order =
        a->rail != b->rail ? (a->rail > b->rail) - (a->rail < b->rail) : a->round - b->round;
    for (int is_second = 0; order == 0 && is_second < 2; is_second++)
        order = fbw_compare_text(joined_leaf(a, is_second), joined_leaf(b, is_second));
    return order;
}

void fbw_count_sharing(struct fbw_meeting **meetings, size_t count)
{
    fbw_sort(meetings, count, sizeof(void *), compare_crossings);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && compare_crossings(&meetings[first], &meetings[end]) == 0)
            end++;
        for (size_t i = first; i < end; i++)
            meetings[i]->sharing = joined_leaf(meetings[i], false) ? (int)(end - first) : 0;
    }
}

void fbw_meetings_clear(struct fbw_meetings *meetings)
{
    FBW_EACH (meeting, meetings->items, meetings->count) {
        FBW_EACH (party, meeting->parties, meeting->party_count) {
            fbw_node_destroy(party->outcome);
            free(party->absence);
        }
        free(meeting->parties);
    }
    free(meetings->items);
    meetings->items = NULL;
    meetings->count = 0;
}

#include "coordinator/model/fleet.h"

#include <math.h>
#include <stdlib.h>

#include "common/memory.h"

struct fbw_member *fbw_fleet_add(struct fbw_fleet *fleet, struct fbw_node *node)
{
    struct fbw_member *member = FBW_APPEND(fleet->members, fleet->member_count);
    member->node = node;
    member->past.gpu_count = NAN;
    return member;
}

void fbw_sighting_clear(struct fbw_sighting *sighting)
{
    free(sighting->uuid);
    free(sighting->host);
    free(sighting->pci_bus_id);
    free(sighting->run);
    fbw_results_clear(&sighting->results);
    *sighting = (struct fbw_sighting){0};
}

void fbw_past_clear(struct fbw_past *past)
{
    for (size_t i = 0; i < past->sighting_count; i++)
        fbw_sighting_clear(&past->sightings[i]);
    for (size_t i = 0; i < past->finding_count; i++)
        free(past->findings[i].uuid);
    free(past->sightings);
    free(past->findings);
    *past = (struct fbw_past){.gpu_count = NAN};
}

void fbw_fleet_clear(struct fbw_fleet *fleet)
{
    for (size_t i = 0; i < fleet->member_count; i++) {
        fbw_node_destroy(fleet->members[i].node);
        free(fleet->members[i].unreadable);
        fbw_past_clear(&fleet->members[i].past);
    }
    if (fleet->run)
        fbw_run_clear(fleet->run);
    free(fleet->run);
    free(fleet->members);
    *fleet = (struct fbw_fleet){0};
}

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

const struct fbw_subject_past *fbw_past_of(const struct fbw_past *past,
                                           const struct fbw_subject *subject)
{
    FBW_EACH (found, past->subjects, past->subject_count)
        if (fbw_subject_compare(&found->subject, subject) == 0)
            return found;
    return NULL;
}

const struct fbw_level *fbw_level_of(const struct fbw_subject_past *past, enum fbw_test test)
{
    for (size_t i = 0; past && i < past->level_count; i++)
        if (past->levels[i].test == test)
            return &past->levels[i];
    return NULL;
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
    FBW_EACH (port, past->ports_up, past->port_up_count) {
        free(port->name);
        free(port->pci_bus_id);
    }
    free(past->ports_up);
    FBW_EACH (subject, past->subjects, past->subject_count) {
        fbw_subject_clear(&subject->subject);
        free(subject->levels);
    }
    FBW_EACH (slot, past->slots, past->slot_count) {
        free(slot->pci_bus_id);
        free(slot->uuid);
        free(slot->serial);
    }
    free(past->subjects);
    free(past->slots);
    free(past->sightings);
    free(past->findings);
    *past = (struct fbw_past){.gpu_count = NAN};
}

void fbw_resolution_clear(struct fbw_resolution *resolution)
{
    fbw_subject_clear(&resolution->subject);
    free(resolution->by);
    free(resolution->reason);
}

void fbw_member_clear(struct fbw_member *member)
{
    FBW_EACH (resolution, member->resolutions, member->resolution_count)
        fbw_resolution_clear(resolution);
    fbw_node_destroy(member->node);
    fbw_past_clear(&member->past);
    free(member->unreadable);
    free(member->clash);
    free(member->doubts);
    free(member->resolutions);
    *member = (struct fbw_member){.past.gpu_count = NAN};
}

void fbw_fleet_clear(struct fbw_fleet *fleet)
{
    FBW_EACH (member, fleet->members, fleet->member_count)
        fbw_member_clear(member);
    if (fleet->run)
        fbw_run_clear(fleet->run);
    free(fleet->run);
    free(fleet->members);
    *fleet = (struct fbw_fleet){0};
}

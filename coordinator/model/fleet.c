#include "coordinator/model/fleet.h"

#include <math.h>
#include <stdlib.h>

#include "common/memory.h"
#include "common/parallel.h"

struct fbw_member *fbw_fleet_add(struct fbw_fleet *fleet, struct fbw_node *node)
{
    struct fbw_member *member = FBW_APPEND(fleet->members, fleet->member_count);
    member->node = node;
    member->past.gpu_count = NAN;
    return member;
}

void fbw_fleet_add_unreached(struct fbw_fleet *fleet, const char *host, bool simulated,
                             const char *reason)
{
    struct fbw_node *node = fbw_node_create(host);
    node->source = simulated ? FBW_SIMULATED : FBW_MEASURED;
    node->status = FBW_NODE_UNREACHED;
    node->reason = fbw_strdup(reason);
    fbw_fleet_add(fleet, node);
}

void fbw_fleet_add_absent(struct fbw_fleet *fleet, const struct fbw_run *run, bool simulated)
{
    json_t *present = json_object();
    char *reason = fbw_run_why_unreached(run);
    FBW_EACH (member, fleet->members, fleet->member_count)
        json_object_set_new_nocheck(present, member->node->host, json_true());
    for (size_t i = 0; i < run->hosts.count; i++) {
        if (!json_object_get(present, run->hosts.items[i]))
            fbw_fleet_add_unreached(fleet, run->hosts.items[i], simulated, reason);
        json_object_set_new_nocheck(present, run->hosts.items[i], json_true());
    }
    free(reason);
    json_decref(present);
}

double fbw_gpus_withheld(const struct fbw_node *node)
{
    return fmax(fbw_fact(&node->facts, FBW_FACT_GPUS_LEFT_OUT) -
                    fmax(fbw_fact(&node->facts, FBW_FACT_GPUS_FOREIGN), 0),
                0);
}

char *fbw_kind_of(const struct fbw_node *node)
{
    if (node->gpu_count == 0)
        return NULL;
    const char *platform = fbw_fact_text(&node->facts, FBW_FACT_PLATFORM);
    const char *device = fbw_fact_text(&node->gpus->facts, FBW_FACT_PCI_DEVICE_ID);
    return fbw_format("%s/%s", device ? device : "", platform ? platform : "");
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

void fbw_past_clear(struct fbw_past *past)
{
    for (size_t i = 0; i < past->finding_count; i++)
        fbw_subject_clear(&past->findings[i].subject);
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
    free(past->findings);
    *past = (struct fbw_past){.gpu_count = NAN};
}

bool fbw_resolution_names(const struct fbw_resolution *resolution, enum fbw_code code,
                          const struct fbw_subject *subject)
{
    return resolution->code == code && (resolution->subject.kind == FBW_SUBJECT_NODE ||
                                        fbw_subject_compare(&resolution->subject, subject) == 0);
}

struct fbw_resolution fbw_resolution_copy(const struct fbw_resolution *resolution)
{
    struct fbw_resolution copy = *resolution;
    copy.subject = fbw_subject_copy(&resolution->subject);
    copy.by = fbw_strdup(resolution->by);
    copy.reason = fbw_strdup(resolution->reason);
    return copy;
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

static void clear_member(void *members, size_t at)
{
    fbw_member_clear((struct fbw_member *)members + at);
}

void fbw_fleet_clear(struct fbw_fleet *fleet)
{
    fbw_for_each(fleet->member_count, clear_member, fleet->members);
    FBW_EACH (past, fleet->network_findings, fleet->network_finding_count)
        fbw_subject_clear(&past->subject);
    free(fleet->network_findings);
    if (fleet->run)
        fbw_run_clear(fleet->run);
    free(fleet->run);
    free(fleet->members);
    *fleet = (struct fbw_fleet){0};
}

struct fbw_xid_set fbw_xid_set_of(const struct fbw_facts *facts)
{
    const json_t *codes = fbw_fact_json(facts, FBW_FACT_XID_CODES);
    struct fbw_xid_set set = {0};
    for (size_t i = 0; i < json_array_size(codes); i++) {
        double xid = json_number_value(json_array_get(codes, i));
        if (xid > 0 && xid < 8 * sizeof set.words)
            set.words[(int)xid / 32] |= 1U << (int)xid % 32;
    }
    return set;
}

bool fbw_xid_set_has(const struct fbw_xid_set *set, int xid)
{
    return (size_t)xid < 8 * sizeof set->words && set->words[xid / 32] >> xid % 32 & 1;
}

void fbw_xid_set_intersect(struct fbw_xid_set *set, struct fbw_xid_set with)
{
    for (size_t i = 0; i < FBW_COUNT(set->words); i++)
        set->words[i] &= with.words[i];
}

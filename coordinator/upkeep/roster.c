#include "coordinator/upkeep/roster.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/host_map.h"
#include "common/memory.h"

/* n1.a.org and n1.b.org both fit Slurm's n1, and at most one of them is that node. */
static bool differ_in_domain(const char *a, const char *b)
{
    size_t length = strcspn(a, ".");
    return a[length] && strncasecmp(a, b, length + 1) == 0 && strcasecmp(a, b) != 0;
}

static bool has_rival(const struct fbw_roster_node *node, const char *host)
{
    for (size_t i = 0; i < node->record_count; i++)
        if (differ_in_domain(host, node->records[i]->member->node->host))
            return true;
    return false;
}

static void add_stranger(struct fbw_roster *roster, const struct fbw_node_report *record,
                         bool is_ambiguous)
{
    *FBW_APPEND(roster->strangers, roster->stranger_count) =
        (struct fbw_roster_stranger){record, is_ambiguous};
}

static void set_rivals_apart(struct fbw_roster *roster, struct fbw_roster_node *node)
{
    struct fbw_roster_node kept = {.slurm = node->slurm};
    for (size_t i = 0; i < node->record_count; i++) {
        const char *host = node->records[i]->member->node->host;
        bool is_slurms =
            fbw_same_text(host, node->slurm->host) || fbw_same_text(host, node->slurm->hostname);
        if (!is_slurms && has_rival(node, host))
            add_stranger(roster, node->records[i], true);
        else
            *FBW_APPEND(kept.records, kept.record_count) = node->records[i];
    }
    free(node->records);
    *node = kept;
}

struct fbw_roster fbw_roster_of(const struct fbw_report *report,
                                const struct fbw_slurm_nodes *nodes)
{
    struct fbw_roster roster = {.now = report->fleet ? report->fleet->now : 0,
                                .nodes = fbw_alloc(nodes->count, sizeof *roster.nodes),
                                .count = nodes->count};
    struct fbw_host_map *by_name = fbw_host_map_create(), *by_hostname = fbw_host_map_create();
    for (size_t i = 0; i < nodes->count; i++) {
        roster.nodes[i].slurm = &nodes->items[i];
        fbw_host_map_put(by_name, nodes->items[i].host, i);
        fbw_host_map_put(by_hostname, nodes->items[i].hostname, i);
    }
    FBW_EACH (record, report->nodes, report->node_count) {
        long place = fbw_host_map_find(by_name, record->member->node->host);
        if (place == FBW_NO_HOST)
            place = fbw_host_map_find(by_hostname, record->member->node->host);
        if (place >= 0)
            *FBW_APPEND(roster.nodes[place].records, roster.nodes[place].record_count) = record;
        else
            add_stranger(&roster, record, place == FBW_SEVERAL_HOSTS);
    }
    FBW_EACH (node, roster.nodes, roster.count)
        set_rivals_apart(&roster, node);
    fbw_host_map_destroy(by_name);
    fbw_host_map_destroy(by_hostname);
    return roster;
}

void fbw_roster_clear(struct fbw_roster *roster)
{
    FBW_EACH (node, roster->nodes, roster->count)
        free(node->records);
    free(roster->nodes);
    free(roster->strangers);
}

void fbw_node_changes_remark(struct fbw_node_changes *changes, char *text)
{
    fbw_blank_controls(text);
    fbw_strings_take(&changes->remarks, text);
}

void fbw_node_changes_clear(struct fbw_node_changes *changes)
{
    fbw_strings_clear(&changes->commands);
    fbw_strings_clear(&changes->remarks);
    fbw_strings_clear(&changes->refused);
}

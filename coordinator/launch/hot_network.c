#include "coordinator/launch/hot_network.h"

#include <stdlib.h>

#include "common/clock.h"
#include "common/memory.h"
#include "coordinator/judge/policy.h"
#include "coordinator/network/evidence.h"

/* A smaller difference is noise, and would only mix two sets of rounds on a healthy rail. */
static const double slower_share = 0.95;

static bool is_sustained_test(const char *name)
{
    for (enum fbw_test test = 0; test < FBW_TEST_COUNT; test++)
        if (fbw_tests[test].phase == FBW_PHASE_SUSTAINED &&
            fbw_same_text(fbw_tests[test].name, name))
            return true;
    return false;
}

bool fbw_hot_network_is_due(struct fbw_hot_network *hot, const struct fbw_site *site,
                            const struct fbw_plan *plan, const char *doing)
{
    if (hot->was_tried || site->host_count < 2 || !fbw_plan_selects(plan, FBW_NET_SEND) ||
        !is_sustained_test(doing))
        return false;
    if (hot->load_began_s == 0)
        hot->load_began_s = fbw_now_s();
    hot->was_tried = fbw_now_s() - hot->load_began_s >= fbw_plan_load_s(plan) / 2;
    return hot->was_tried;
}

int fbw_hot_network_measure(struct fbw_hot_network *hot, struct fbw_network_survey *survey,
                            const struct fbw_ledger *ledger, struct fbw_error *err)
{
    const struct fbw_site *site = survey->traffic.site;
    struct fbw_node **records = fbw_alloc(site->host_count, sizeof(void *));
    for (size_t i = 0; i < site->host_count; i++) {
        const struct fbw_node *so_far = fbw_ledger_pass_record(ledger, site->hosts[i].name);
        records[i] = so_far ? fbw_node_copy(so_far) : fbw_node_create(site->hosts[i].name);
        /* A record stands as unreached while it grows. */
        if (records[i]->status == FBW_NODE_UNREACHED || !so_far)
            records[i]->status = records[i]->gpu_count ? FBW_NODE_OK : FBW_NODE_UNREACHED;
    }
    hot->count = site->host_count;
    hot->additions = fbw_alloc(hot->count, sizeof(void *));
    survey->beside_load = true;
    int status =
        fbw_survey_network(survey, (const struct fbw_node *const *)records, hot->additions, err);
    for (size_t i = 0; i < hot->count; i++)
        fbw_node_destroy(records[i]);
    free(records);
    return status;
}

struct verdict {
    bool has_failed, has_wrong_data;
    size_t partners; /* Those with which it has an undisturbed figure. */
    struct fbw_port_figures best;
};

static struct verdict verdict_of(const struct fbw_port *port)
{
    struct verdict verdict = {.best = fbw_port_best(port, FBW_HOST_MEMORY),
                              .partners = fbw_port_undisturbed_partners(port, FBW_HOST_MEMORY)};
    FBW_EACH (transfer, port->transfers, port->transfer_count) {
        if (transfer->memory != FBW_HOST_MEMORY)
            continue;
        verdict.has_failed |= fbw_transfer_has_failed(transfer);
        verdict.has_wrong_data |= transfer->mismatches > 0;
    }
    return verdict;
}

/* The load keeps processors busy too, and a figure that one of them paced says nothing. So slower
 * rounds count if enough of them were undisturbed to blame a port, or as many as of the cold. */
static bool is_worse(struct verdict hot, struct verdict cold, double partners_min)
{
    bool is_evidence =
        (double)hot.partners >= partners_min || (hot.partners > 0 && hot.partners >= cold.partners);
    if (hot.has_failed != cold.has_failed)
        return hot.has_failed;
    return hot.has_wrong_data ||
           (is_evidence && (hot.best.send < slower_share * cold.best.send ||
                            hot.best.receive < slower_share * cold.best.receive));
}

static void keep_worse(struct fbw_port *port, const struct fbw_port *hot, double partners_min)
{
    bool takes_hot = is_worse(verdict_of(hot), verdict_of(port), partners_min);
    size_t kept = 0;
    FBW_EACH (cold, port->transfers, port->transfer_count) {
        if (takes_hot && cold->memory == FBW_HOST_MEMORY && !(cold->mismatches > 0))
            fbw_transfer_clear(cold);
        else
            port->transfers[kept++] = *cold;
    }
    port->transfer_count = kept;
    FBW_EACH (transfer, hot->transfers, hot->transfer_count)
        if (takes_hot || transfer->mismatches > 0)
            *fbw_port_add_transfer(port) = fbw_transfer_copy(transfer);
    if (takes_hot)
        fbw_results_merge(&port->results, &hot->results);
    fbw_add_error_rises(&port->facts, &hot->facts);
}

void fbw_hot_network_apply(const struct fbw_hot_network *hot, const struct fbw_policy *policy,
                           struct fbw_ledger *ledger)
{
    double partners_min = fbw_policy_rail_rules(policy, FBW_HOST_MEMORY).partners_min;
    for (size_t i = 0; i < hot->count; i++) {
        const struct fbw_node *addition = hot->additions[i];
        struct fbw_node *record = addition ? fbw_ledger_pass_record(ledger, addition->host) : NULL;
        FBW_EACH (measured, record ? addition->ports : NULL, addition->port_count) {
            struct fbw_port *port = fbw_node_port(record, measured->name);
            if (port)
                keep_worse(port, measured, partners_min);
        }
    }
}

void fbw_hot_network_clear(struct fbw_hot_network *hot)
{
    for (size_t i = 0; i < hot->count; i++)
        fbw_node_destroy(hot->additions[i]);
    free(hot->additions);
    *hot = (struct fbw_hot_network){0};
}

/* Subjects are summed, so that their order in the fold does not count. A figure's date and median
 * stand for the rest of it. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/hash.h"
#include "common/memory.h"
#include "coordinator/fold/fold.h"
#include "coordinator/fold/state.h"

struct digest {
    uint64_t value;
    bool whole; /* With what varies. */
    bool with_replaced;
    const struct fbw_policy *policy;
};

static void mix(struct digest *digest, double number)
{
    uint64_t bits = 0;
    if (!isnan(number))
        memcpy(&bits, &number, sizeof bits);
    digest->value = fbw_hash_number(digest->value, bits + isnan(number));
}

static void mix_varying(struct digest *digest, double number)
{
    if (digest->whole)
        mix(digest, number);
}

static void mix_text(struct digest *digest, const char *text)
{
    digest->value = fbw_hash_text(digest->value, text);
}

static void mix_facts(struct digest *digest, const struct fbw_facts *facts,
                      const struct fbw_provenance *provenance)
{
    for (enum fbw_fact fact = 0; fact < FBW_FACT_COUNT; fact++) {
        const struct fbw_fact_info *info = &fbw_fact_table[fact];
        if (!facts->known[fact])
            continue;
        if (info->varies && !digest->whole) {
            /* Which errors rose under load varies, but a healthy machine has none. */
            if (info->renewal == FBW_BY_PHASE && info->worse == FBW_MORE &&
                info->type == FBW_TYPE_OBJECT && json_object_size(facts->values[fact].json) > 0)
                mix(digest, fact);
            continue;
        }
        char *json = info->type == FBW_TYPE_LIST || info->type == FBW_TYPE_OBJECT
                         ? fbw_json_dump(fbw_fact_to_json(facts, fact))
                         : NULL;
        mix(digest, fact);
        mix(digest, fbw_fact(facts, fact));
        mix_text(digest, json ? json : fbw_fact_text(facts, fact));
        mix_varying(digest, 2 * provenance->loads[fact] + provenance->unprovoked[fact]);
        free(json);
    }
    mix(digest, provenance->usable + 2 * provenance->disturbed);
}

static void mix_results(struct digest *digest, const struct fbw_results *results)
{
    for (size_t i = 0; digest->whole && i < results->count; i++) {
        const struct fbw_result *result = &results->items[i];
        mix(digest, result->median);
        mix(digest, result->mismatches);
        mix(digest, (double)result->measured_at * FBW_TEST_COUNT + result->test);
    }
    mix(digest, fbw_has_wrong_data(results));
    mix_varying(digest, results->other_mismatches);
    mix_varying(digest, (double)results->mismatches_at);
}

static void mix_status(struct digest *digest, enum fbw_status status, const char *reason,
                       const struct fbw_failure *failure)
{
    mix(digest, status + FBW_STATUS_COUNT * failure->stands);
    mix_varying(digest, (double)failure->result_count * FBW_SUITE_COUNT + failure->load);
    mix(digest, failure->without_load + 2 * failure->off_fabric);
    mix_text(digest, digest->whole ? reason : NULL);
}

static void mix_identity(struct digest *digest, const struct fbw_gpu *gpu)
{
    mix_text(digest, gpu->uuid);
    mix_text(digest, gpu->pci_bus_id);
    mix(digest, gpu->index);
}

static uint64_t digest_card(struct digest digest, const struct fbw_card_state *card)
{
    const struct fbw_gpu *gpu = &card->gpu;
    mix_identity(&digest, gpu);
    mix_text(&digest, gpu->model);
    mix_facts(&digest, &gpu->facts, &card->provenance);
    mix(&digest, fbw_conditions_of(digest.policy, &gpu->facts).restraints);
    mix(&digest, fbw_policy_gpu_was_busy(digest.policy, &gpu->facts));
    mix_results(&digest, &gpu->results);
    mix_status(&digest, gpu->status, gpu->reason, &card->failure);
    mix(&digest, card->whereabouts);
    mix(&digest, card->nvlinks_most);
    bool has_xids = json_array_size(fbw_fact_json(&gpu->facts, FBW_FACT_XID_CODES)) > 0;
    mix(&digest, digest.with_replaced || has_xids ? (double)card->arrived_at : 0);
    FBW_EACH (word, card->ended_xids.words, FBW_COUNT(card->ended_xids.words))
        mix(&digest, *word);
    mix_text(&digest, card->doubt);
    mix_varying(&digest, card->just_replaced);
    mix_varying(&digest, (double)gpu->failed_at);
    mix_varying(&digest, (double)card->seen_at);
    mix_varying(&digest, (double)card->doubt_at);
    return digest.value;
}

static uint64_t digest_pair(struct digest digest, const struct fbw_fold *fold,
                            const struct fbw_pair_state *pair)
{
    const struct fbw_link *link = &pair->link;
    mix_identity(&digest, &fold->cards[link->from].gpu);
    mix_identity(&digest, &fold->cards[link->to].gpu);
    mix(&digest, link->path);
    mix(&digest, link->nvlinks);
    mix(&digest, link->direct);
    mix(&digest, pair->provenance.usable + 2 * pair->provenance.disturbed);
    mix_results(&digest, &link->results);
    mix_status(&digest, link->status, link->reason, &pair->failure);
    return digest.value;
}

/* Of a transfer or an all-reduce. Partners change from run to run, and so does a sound rate. */
static uint64_t digest_exchange(struct digest digest, const char *partner, enum fbw_status status,
                                double mismatches, double rate, time_t at)
{
    if (!digest.whole && status == FBW_STATUS_OK && !(mismatches > 0))
        return 0;
    mix_text(&digest, partner);
    mix(&digest, status);
    mix(&digest, mismatches);
    mix_varying(&digest, rate);
    mix_varying(&digest, (double)at);
    return digest.value;
}

static uint64_t digest_port(struct digest digest, const struct fbw_port_state *state)
{
    const struct fbw_port *port = &state->port;
    mix_text(&digest, port->name);
    uint64_t sum = 0;
    bool is_bypassed = false;
    FBW_EACH (transfer, port->transfers, port->transfer_count)
        is_bypassed |= transfer->use == FBW_USE_BYPASSED;
    FBW_EACH (transfer, port->transfers, port->transfer_count)
        sum += digest_exchange(digest, transfer->partner, transfer->status, transfer->mismatches,
                               transfer->figures.send, transfer->measured_at);
    mix_text(&digest, port->pci_bus_id);
    mix_text(&digest, port->leaf);
    mix_text(&digest, port->reason);
    mix_facts(&digest, &port->facts, &state->provenance);
    mix_results(&digest, &port->results);
    mix(&digest, state->was_active + 2 * is_bypassed);
    mix(&digest, fbw_fact(&port->facts, FBW_FACT_LINK_DOWNS));
    return digest.value + sum;
}

static uint64_t digest_node(struct digest digest, const struct fbw_fold *fold)
{
    const struct fbw_node *node = fold->node;
    mix_facts(&digest, &node->facts, &fold->provenance);
    mix_results(&digest, &node->results);
    mix(&digest, node->status + FBW_NODE_STATUS_COUNT * (fold->is_lost + 2 * fold->reached));
    mix(&digest, fold->counts.expected);
    mix(&digest, fold->counts.shortfall);
    mix(&digest, fold->counts.seen_whole);
    mix(&digest, (double)fold->clash_at);
    mix_text(&digest, fold->damage);
    mix_text(&digest, digest.whole ? node->reason : NULL);
    mix_text(&digest, digest.whole ? fold->lost_reason : NULL);
    mix_varying(&digest, fold->counts.total);
    mix_varying(&digest, (double)fold->visited_at);
    mix_varying(&digest, (double)node->measured_at * FBW_SUITE_COUNT + node->suite);
    return digest.value;
}

static bool counts(const struct digest *digest, const struct fbw_card_state *card)
{
    if (card->whereabouts == FBW_REMOVED)
        return digest->with_replaced || card->just_replaced ||
               fbw_has_wrong_data(&card->gpu.results);
    return card->whereabouts != FBW_FORGOTTEN;
}

uint64_t fbw_fold_digest(const struct fbw_fold *fold, enum fbw_digest_kind kind)
{
    const struct digest start = {.whole = kind != FBW_DIGEST_STEADY,
                                 .with_replaced = kind != FBW_DIGEST_SHOWN,
                                 .policy = fold->policy};
    uint64_t sum = digest_node(start, fold);
    FBW_EACH (card, fold->cards, fold->card_count)
        sum += counts(&start, card) ? digest_card(start, card) : 0;
    FBW_EACH (pair, fold->pairs, fold->pair_count)
        sum += digest_pair(start, fold, pair);
    FBW_EACH (state, fold->ports, fold->port_count)
        sum += digest_port(start, state);
    FBW_EACH (collective, fold->node->collectives, fold->node->collective_count)
        sum +=
            digest_exchange(start, collective->partner, collective->status, collective->mismatches,
                            collective->bus_rate, collective->measured_at);
    return sum;
}

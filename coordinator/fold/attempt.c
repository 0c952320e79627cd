#include "coordinator/fold/attempt.h"

#include <math.h>

#include "common/memory.h"
#include "coordinator/judge/capacity.h"
#include "coordinator/judge/causes.h"
#include "coordinator/model/fleet.h"

bool fbw_gpu_is_usable(const struct fbw_policy *policy, const struct fbw_gpu *gpu)
{
    return gpu->results.count > 0 && !fbw_policy_gpu_was_busy(policy, &gpu->facts) &&
           fbw_inflated_phases(policy, gpu) != FBW_EVERY_PHASE;
}

bool fbw_record_has_driver_error(const struct fbw_node *record)
{
    return fbw_fact(&record->facts, FBW_FACT_CUDA_ERROR) > 0 ||
           fbw_fact(&record->facts, FBW_FACT_NVML_ERROR) > 0;
}

bool fbw_gpu_has_failed(const struct fbw_node *record, const struct fbw_gpu *gpu)
{
    if (fbw_record_has_driver_error(record))
        return false;
    if (gpu->status == FBW_STATUS_LOST)
        return record->status == FBW_NODE_OK;
    return gpu->status == FBW_STATUS_FAILED || gpu->status == FBW_STATUS_TIMEOUT;
}

bool fbw_record_has_load(const struct fbw_policy *policy, const struct fbw_node *record)
{
    FBW_EACH (gpu, record->gpus, record->gpu_count)
        if (fbw_gpu_is_usable(policy, gpu) || fbw_gpu_has_failed(record, gpu))
            return true;
    return false;
}

bool fbw_record_has_all_pairs(const struct fbw_node *record)
{
    size_t gpus = 0, pairs = 0;
    FBW_EACH (gpu, record->gpus, record->gpu_count)
        gpus += fbw_fact(&gpu->facts, FBW_FACT_MIG_ENABLED) != 1;
    FBW_EACH (link, record->links, record->link_count)
        pairs += link->status == FBW_STATUS_OK && link->results.count > 0;
    return record->status == FBW_NODE_OK && fbw_gpus_withheld(record) == 0 &&
           pairs >= gpus * (gpus - 1);
}

bool fbw_record_has_transfers(const struct fbw_node *record)
{
    bool found = false;
    FBW_EACH (port, record->ports, record->port_count)
        found |= port->transfer_count > 0;
    FBW_EACH (collective, record->collectives, record->collective_count)
        found |= collective->scope != FBW_SCOPE_NODE;
    return found;
}

bool fbw_has_memory_figure(const struct fbw_results *results)
{
    FBW_EACH (result, results->items, results->count)
        if (fbw_tests[result->test].family == FBW_FAMILY_MEMORY && !isnan(result->median))
            return true;
    return false;
}

double fbw_judged_figure(const struct fbw_result *result)
{
    double least =
        fbw_tests[result->test].family == FBW_FAMILY_MAP ? fbw_detail_of(result).min : NAN;
    return isnan(least) ? result->median : least;
}

bool fbw_was_read_once(const struct fbw_node *record, const struct fbw_result *result)
{
    /* The network's rounds repeat a slow transfer themselves. */
    return record->facts.known[FBW_FACT_ATTEMPTS] && isnan(fbw_detail_of(result).first) &&
           fbw_tests[result->test].phase < FBW_PHASE_COLLECTIVE;
}

void fbw_each_results(struct fbw_node *record,
                      void (*visit)(const struct fbw_node *record, struct fbw_results *results))
{
    visit(record, &record->results);
    FBW_EACH (gpu, record->gpus, record->gpu_count)
        visit(record, &gpu->results);
    FBW_EACH (link, record->links, record->link_count)
        visit(record, &link->results);
    FBW_EACH (port, record->ports, record->port_count)
        visit(record, &port->results);
}

time_t fbw_date_in(const struct fbw_attempt *attempt, time_t own)
{
    return !own || (attempt->at && own > attempt->at) ? attempt->at : own;
}

static void date_results(const struct fbw_node *record, struct fbw_results *results)
{
    FBW_EACH (result, results->items, results->count) {
        if (record->measured_at && result->measured_at > record->measured_at)
            result->measured_at = 0;
        if (!result->conditions.held_percent)
            result->read_once = fbw_was_read_once(record, result);
    }
}

static void shift_xid_times(struct fbw_facts *facts, double by_s)
{
    json_t *times = fbw_fact_to_json(facts, FBW_FACT_XID_TIMES), *shifted = json_object(), *at;
    const char *xid;
    json_object_foreach (times, xid, at)
        if (json_number_value(at) > 0 && json_number_value(at) < 1e11)
            json_object_set_new(shifted, xid,
                                json_integer((json_int_t)(json_number_value(at) + by_s)));
    json_decref(times);
    fbw_set_fact_json(facts, FBW_FACT_XID_TIMES, shifted);
}

void fbw_correct_clock(struct fbw_node *record, time_t at)
{
    if (!at || !record->measured_at || at == record->measured_at)
        return;
    FBW_EACH (gpu, record->gpus, record->gpu_count)
        if (gpu->facts.known[FBW_FACT_XID_TIMES])
            shift_xid_times(&gpu->facts, difftime(at, record->measured_at));
    record->measured_at = at;
}

void fbw_date_record(struct fbw_node *record, time_t at)
{
    record->measured_at = at;
    fbw_each_results(record, date_results);
}

bool fbw_test_is_of_slot(enum fbw_test test)
{
    enum fbw_phase phase = fbw_tests[test].phase;
    return phase != FBW_PHASE_DEVICE && phase != FBW_PHASE_SUSTAINED;
}

double fbw_best_link_rate(const struct fbw_facts *facts)
{
    double gen = fbw_fact(facts, FBW_FACT_PCIE_PATH_GEN_MAX);
    double width = fbw_fact(facts, FBW_FACT_PCIE_PATH_WIDTH_MAX);
    if (isnan(gen) || isnan(width))
        return NAN;
    return fbw_pcie_rate(fmin(gen, fbw_fact(facts, FBW_FACT_PCIE_GEN_MAX)),
                         fmin(width, fbw_fact(facts, FBW_FACT_PCIE_WIDTH_MAX)));
}

/* An unknown number gives 0. */
static unsigned within(double number, double most)
{
    return (unsigned)fmin(fmax(round(number), 0), most);
}

struct fbw_conditions fbw_conditions_of(const struct fbw_policy *policy,
                                        const struct fbw_facts *facts)
{
    double link_rate =
        fbw_pcie_rate(fbw_fact(facts, FBW_FACT_PCIE_GEN), fbw_fact(facts, FBW_FACT_PCIE_WIDTH));
    return (struct fbw_conditions){
        .link_rate = within(10 * link_rate, 65535),
        .nvlinks = within(fbw_fact(facts, FBW_FACT_NVLINKS_ACTIVE) + 1, 255),
        .ecc = within(fbw_fact(facts, FBW_FACT_ECC_ENABLED) + 1, 2),
        .restraints = fbw_restraints(policy, facts),
        .held_percent = within(fmax(100 * fbw_held_share(facts), 1), 100),
        .off_fabric = fbw_same_text(fbw_fact_text(facts, FBW_FACT_FABRIC), "not_ready"),
        .nvlink_errors = fbw_has_nvlink_errors(policy, facts),
    };
}

struct fbw_conditions fbw_conditions_of_gpu(const struct fbw_policy *policy,
                                            const struct fbw_node *node, const struct fbw_gpu *gpu)
{
    struct fbw_conditions conditions = fbw_conditions_of(policy, &gpu->facts);
    double least = NAN;
    FBW_EACH (result, gpu->results.items, gpu->results.count)
        if (fbw_tests[result->test].family == FBW_FAMILY_MEMORY)
            least = fmin(least, result->median);
    conditions.memory_percent = within(100 * least / fbw_pin_rate(&gpu->facts), 255);
    conditions.shared_host = fbw_host_was_shared(policy, node);
    if (fbw_nvlinks_up(node, gpu) == 0)
        conditions.nvlinks = 1;
    return conditions;
}

#include "coordinator/upkeep/drain.h"

#include <stdlib.h>

#include "coordinator/query/drain.h"

static const char our_mark[] = "fleetbw:";

bool fbw_report_is_real(const struct fbw_report *report)
{
    for (size_t i = 0; i < report->node_count; i++)
        if (report->nodes[i].member->node->source != FBW_SIMULATED)
            return true;
    return false;
}

static char *drain_command(const char *host, const struct fbw_finding *finding)
{
    struct fbw_string_stream stream;
    FILE *out = fbw_string_begin(&stream);
    fprintf(out, "%s %s", our_mark, fbw_code_names[finding->code]);
    for (size_t i = 0; i < finding->gpu_count; i++)
        fprintf(out, "%s%d", i ? "," : " on GPU ", finding->gpus[i]);
    fprintf(out, ": %s", finding->summary);
    char *reason = fbw_string_end(&stream);
    fbw_blank_controls(reason);
    char *quoted = fbw_shell_quote(reason);
    char *command = fbw_format("scontrol update nodename=%s state=drain reason=%s", host, quoted);
    free(quoted);
    free(reason);
    return command;
}

static void remark(struct fbw_drains *drains, char *text)
{
    fbw_blank_controls(text);
    fbw_strings_take(&drains->remarks, text);
}

int fbw_plan_drains(const struct fbw_report *report, const struct fbw_slurm_nodes *nodes,
                    const struct fbw_drain_limits *limits, struct fbw_drains *drains,
                    struct fbw_error *err)
{
    time_t not_before = report->fleet->now - (time_t)limits->max_age_s;
    for (size_t i = 0; i < report->node_count; i++) {
        if (report->nodes[i].verdict != FBW_CRITICAL)
            continue;
        const struct fbw_node *node = report->nodes[i].member->node;
        const struct fbw_finding *cause = fbw_drain_cause(&report->nodes[i], not_before);
        const struct fbw_slurm_node *known = fbw_slurm_node(nodes, node->host);
        if (!known)
            remark(drains, fbw_format("%s is critical, but Slurm has no such node", node->host));
        else if (known->reason && !fbw_starts_with(known->reason, our_mark))
            remark(drains, fbw_format("%s is already out for: %s", known->host, known->reason));
        else if (cause)
            fbw_strings_take(&drains->commands, drain_command(known->host, cause));
        else if (!known->reason)
            fbw_strings_add(&drains->refused, known->host);
    }

    /* Nodes that we drained before count too, so that repeated calls cannot empty the fleet. */
    size_t wanted = drains->commands.count;
    if (wanted <= fbw_drain_limit(report, limits->max_percent))
        return 0;
    fbw_drains_clear(drains);
    return fbw_fail(err,
                    "%zu of %zu nodes are critical, more than %ld%%; look for a common cause, "
                    "or raise --max-percent",
                    wanted, report->node_count, limits->max_percent);
}

void fbw_drains_clear(struct fbw_drains *drains)
{
    fbw_strings_clear(&drains->commands);
    fbw_strings_clear(&drains->remarks);
    fbw_strings_clear(&drains->refused);
}

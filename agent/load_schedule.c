#include "agent/load_schedule.h"

#include <math.h>

static const double shortest_turn_s = 5; /* The power cap settles within a second or two. */
static const double between_gpus_s = 0.25;

/* Slow steps try the supplies, and quick ones the regulators. */
static const double step_periods_s[FBW_POWER_STEP_ORDERS] = {2, 0.5, 0.25};
static const double stepping_s = 6;
static const double laying_out_s = 0.25;

static double place_among_nodes(const struct fbw_node_task *task)
{
    return task->ranks > 1 ? (double)task->rank / task->ranks : 0;
}

size_t fbw_schedule_load(const struct fbw_node_task *task, size_t position, double now_s,
                         struct fbw_order orders[FBW_LOAD_TURNS_MAX])
{
    double load_s = fbw_plan_load_s(task->plan);
    size_t count = (size_t)fmin(2 * floor(load_s / shortest_turn_s / 2), FBW_LOAD_TURNS_MAX);
    for (size_t i = 0; i < count; i++)
        orders[i] = (struct fbw_order){.verb = FBW_DO_SUSTAIN,
                                       .test = i % 2 ? FBW_SUSTAINED_BF16 : FBW_SUSTAINED_BANDWIDTH,
                                       .duration_s = load_s / (double)count};
    double delay_s = FBW_STAGGER_S * place_among_nodes(task) + between_gpus_s * (double)position;
    if (count > 0 && delay_s > 0)
        orders[0].start_s = now_s + delay_s;
    return count;
}

size_t fbw_schedule_power_steps(const struct fbw_node_task *task, double now_s,
                                double time_of_day_s,
                                struct fbw_order orders[FBW_POWER_STEP_ORDERS])
{
    size_t count = task->plan->power_steps ? FBW_POWER_STEP_ORDERS : 0;
    double delay_s = 0;
    for (size_t i = 0; i < count; i++) {
        double period_s = step_periods_s[i];
        delay_s += laying_out_s;
        /* Nodes that are alone in their launches would all fall into step by the clock. */
        if (task->ranks > 1) {
            double late = (time_of_day_s + delay_s) / period_s - place_among_nodes(task);
            delay_s += (ceil(late) - late) * period_s;
        }
        orders[i] = (struct fbw_order){.verb = FBW_DO_STEP_POWER,
                                       .start_s = now_s + delay_s,
                                       .duration_s = stepping_s,
                                       .period_s = period_s};
        delay_s += stepping_s;
    }
    return count;
}

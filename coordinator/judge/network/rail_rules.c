#include "coordinator/judge/network/rail_rules.h"

#include <math.h>

#include "common/stats.h"

enum { FIGURES_FOR_A_SPREAD = 8 };

double fbw_floor_under(const struct fbw_rail_rules *rules, double healthy, double *figures,
                       size_t count)
{
    double deviation = count >= FIGURES_FOR_A_SPREAD ? fbw_spread_of(figures, count).deviation : 0;
    return healthy -
           fmax(healthy * rules->loss_percent / 100,
                fmin(rules->deviations * deviation, healthy * rules->sure_loss_percent / 100));
}

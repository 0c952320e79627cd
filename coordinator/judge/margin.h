/* Comparisons with a margin in percent. All are false for NAN. Figures are decimal and margins
 * round, so a figure exactly on an edge must fall on its stated side whatever binary rounding does.
 */
#ifndef FBW_MARGIN_H
#define FBW_MARGIN_H

#include <stdbool.h>

#define FBW_ROUNDING 1e-9

/* "12% under": the edge counts. */
static inline bool fbw_under_by(double value, double expected, double percent)
{
    return value < expected && value <= expected * ((100 - percent) / 100 + FBW_ROUNDING);
}

/* "Under 60% of": the edge does not count. */
static inline bool fbw_under_share(double value, double whole, double percent)
{
    return value < whole * (percent / 100 - FBW_ROUNDING);
}

#endif

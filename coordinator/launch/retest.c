#include "coordinator/launch/retest.h"

bool fbw_retest_is_due(const struct fbw_node_report *node, struct fbw_strings *tests)
{
    bool is_due = false;
    for (size_t i = 0; i < node->finding_count; i++) {
        const struct fbw_finding *finding = node->findings[i];
        for (size_t k = 0; !finding->waiver && k < finding->retest.count; k++) {
            is_due = true;
            if (!fbw_strings_contain(tests, finding->retest.items[k]))
                fbw_strings_add(tests, finding->retest.items[k]);
        }
    }
    return is_due;
}

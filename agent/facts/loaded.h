/* The link, clocks and throttle reasons of a GPU while it is under our load. */
#ifndef FBW_AGENT_LOADED_H
#define FBW_AGENT_LOADED_H

#include "agent/facts/nvml.h"
#include "agent/facts/pcie.h"

enum { FBW_LOAD_SAMPLES_MAX = 7 };

/* Start with it zeroed. */
struct fbw_load_samples {
    struct fbw_facts items[FBW_LOAD_SAMPLES_MAX];
    size_t count;
};

/* Takes one more, if there is room. It counts only if it is whole by `end_s`, when the load ends.
 */
void fbw_load_samples_add(struct fbw_load_samples *samples, struct fbw_nvml *nvml,
                          const struct fbw_pcie_path *path, double end_s);

/* Sets the facts that persisted, and clears the samples. False, with no fact set, if they are too
 * few to tell. */
bool fbw_load_samples_conclude(struct fbw_load_samples *samples, struct fbw_nvml *nvml,
                               struct fbw_facts *facts);

/* Both of those, over a load that has just begun and lasts `duration_s`. */
bool fbw_read_under_load(struct fbw_nvml *nvml, const struct fbw_pcie_path *path, double duration_s,
                         struct fbw_facts *facts);

#endif

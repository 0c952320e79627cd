/* The inside of a policy, for its decoder and the rules. An unset number is NAN. */
#ifndef FBW_SETTINGS_H
#define FBW_SETTINGS_H

#include "common/host_map.h"
#include "coordinator/judge/policy.h"
#include "coordinator/model/report.h"

struct fbw_thresholds {
#define THRESHOLD(key, ...) double key;
#include "coordinator/judge/thresholds.def"
#undef THRESHOLD
};

/* An entry without names selects every host. */
struct fbw_host_selector {
    struct fbw_strings names;
    struct fbw_host_map *map;
};

/* An entry that names none selects every code. */
struct fbw_code_selector {
    bool names_any;
    bool has[FBW_CODE_COUNT];
};

/* What the site says that some of its nodes or GPUs have. */
struct fbw_expectation {
    struct fbw_host_selector hosts;
    const char *platform, *pci_device_id;
    double gpus, nvlinks, power_limit_w, pcie_gen, pcie_width;
    double ports, port_rate_gbit_per_s, port_mtu;
    const char *driver_version, *model, *vbios; /* Globs. */
    struct fbw_results floors;                  /* Each as a `median`. */
};

#define FBW_REFERENCE_LEAST 0.001

/* The figures of a healthy card of one kind. */
struct fbw_reference {
    const char *pci_device_id;
    double memory_total_mib, memory_clock_max_mhz, ecc_enabled, simulated;
    struct fbw_results results;
};

struct fbw_waiver {
    struct fbw_host_selector hosts;
    const char *uuid, *port, *leaf, *reason;
    struct fbw_code_selector code;
    time_t expires;
};

/* What a finding is about, as far as a waiver can select it. NULL where it has no such thing. */
struct fbw_waivable {
    const char *host, *uuid, *port, *leaf;
};

/* Which hosts hang from which leaf switch. */
struct fbw_site_topology {
    struct fbw_strings leaves, hosts;
    struct fbw_host_map *leaf_of_host; /* To a place in `leaves`; NULL without a topology. */
};

struct fbw_override {
    bool set;
    enum fbw_verdict severity;
};

struct fbw_policy {
    char *path;        /* Of its file; NULL for the defaults. */
    unsigned checksum; /* The CRC-32 of that file. */
    json_t *document;  /* Owns the policy's text. Its keys are spelled as the manual has them. */
    struct fbw_thresholds thresholds;
    struct fbw_override severities[FBW_CODE_COUNT];
    double max_age_s;
    struct fbw_expectation *expectations;
    size_t expectation_count;
    bool has_floors;
    struct fbw_reference *references;
    size_t reference_count;
    struct fbw_waiver *waivers;
    size_t waiver_count;
    struct fbw_strings ports;
    struct fbw_site_topology topology;
    double drain_for_ports; /* 1 or 0. */
};

const struct fbw_policy *fbw_policy_or_defaults(const struct fbw_policy *policy);

/* The value of the threshold that the test's row names; NAN for a test that is not judged. */
double fbw_policy_threshold(const struct fbw_policy *policy, enum fbw_test test);

/* Whether the test's figure depends on the card alone, so that a reference can stand for it. */
bool fbw_test_takes_reference(enum fbw_test test);

/* In any letter case. */
bool fbw_glob_fits(const char *glob, const char *text);

/* Four hexadecimal digits, perhaps after "0x". False for NULL. */
bool fbw_is_device_id(const char *text);

/* Whether all of an entry's selectors fit. A waiver's codes are left to the caller. */
bool fbw_expectation_fits(const struct fbw_expectation *entry, const struct fbw_node *node,
                          const char *pci_device_id);
bool fbw_reference_fits(const struct fbw_reference *reference, const struct fbw_node *node,
                        const struct fbw_facts *facts);
bool fbw_waiver_fits(const struct fbw_waiver *waiver, struct fbw_waivable about);

/* The entries for that node and device folded into one, later ones winning. It has no floors. */
struct fbw_expectation fbw_policy_expects(const struct fbw_policy *policy,
                                          const struct fbw_node *node, const char *pci_device_id);

/* The floor of each test for that node and device; 0 where there is none. */
struct fbw_floors {
    double of[FBW_TEST_COUNT];
};
struct fbw_floors fbw_policy_floors(const struct fbw_policy *policy, const struct fbw_node *node,
                                    const char *pci_device_id);

/* An expectation that states nothing. */
struct fbw_expectation fbw_no_expectation(void);

/* The site's last reference that fits the GPU and holds a figure like `result`, or NAN. */
double fbw_policy_reference(const struct fbw_policy *policy, const struct fbw_node *node,
                            const struct fbw_gpu *gpu, const struct fbw_result *result);

/* Of the waivers that cover a finding, the one that lasts longest; it may have expired. */
const struct fbw_waiver *fbw_policy_waiver(const struct fbw_policy *policy,
                                           struct fbw_waivable about, enum fbw_code code);

#endif

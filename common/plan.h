/* What to measure. It travels from the coordinator through the agents to the workers as JSON. */
#ifndef FBW_PLAN_H
#define FBW_PLAN_H

#include "common/json.h"
#include "common/tests.h"

enum fbw_fault_kind {
#define FAULT(id, ...) FBW_FAULT_##id,
#include "common/faults.def"
#undef FAULT
    FBW_FAULT_COUNT
};

extern const char *const fbw_fault_names[FBW_FAULT_COUNT];

/* A fault for the simulator to plant. */
struct fbw_fault {
    char *host;
    int gpu;  /* Its index, or that of the port beside it; or -1 for all of the host's. */
    int pass; /* The only one in which it shows, or 0 for all. */
    enum fbw_fault_kind kind;
    const char *name; /* That of its kind. */
};

enum { FBW_SHORTEST_LOAD_S = 10, FBW_USUAL_LOAD_S = 180, FBW_LONGEST_LOAD_S = 3600 };
enum { FBW_STAGGER_S = 10 }; /* Within which the nodes of a launch begin their sustained load. */

struct fbw_plan {
    enum fbw_suite suite;
    struct fbw_strings tests; /* Globs; if any, they choose the tests in place of the suite. */
    struct fbw_strings gpus;  /* UUIDs; if any, the node's other GPUs are left out. */
    struct fbw_strings ports; /* Globs; if any, they name the ports in place of the usual ones. */
    bool no_network;          /* Leave out the tests that cross nodes. */
    bool load_busy;           /* Load a GPU even though something else is using it. */
    bool power_steps;         /* Step between idle and full power after the other tests. */
    double load_s;            /* Of the sustained load; 0 for FBW_USUAL_LOAD_S. */
    double timeout_s;         /* For one node, all told; 0 for fbw_plan_timeout_s's default. */
    int simulated_gpus;       /* GPUs a node; 0 measures real ones. */
    int pass;                 /* Of a burn-in, from 1; otherwise 0. */
    bool is_hot;              /* For the simulated network: the sustained load is under way. */
    struct fbw_fault *faults;
    size_t fault_count;
};

bool fbw_plan_selects(const struct fbw_plan *plan, enum fbw_test test);

/* Whether an agent has any test to run. If not, it opens no GPU. */
bool fbw_plan_selects_any(const struct fbw_plan *plan);

/* Whether the ports and their traffic are the simulator's. Named ports are always real. */
bool fbw_plan_simulates_network(const struct fbw_plan *plan);

/* How long the sustained load lasts; 0 if none of its tests is selected. */
double fbw_plan_load_s(const struct fbw_plan *plan);

/* About how long a healthy node of that many GPUs takes, the network apart. */
double fbw_plan_expected_s(const struct fbw_plan *plan, int gpus);

/* How long a node may take. An agent has its record ready by then, whatever its GPUs do. */
double fbw_plan_timeout_s(const struct fbw_plan *plan);

/* Take what a user typed: comma-separated globs, of tests or of ports; HOST[:GPU]=NAME[@PASS]. */
int fbw_plan_add_tests(struct fbw_plan *plan, const char *globs, struct fbw_error *err);
int fbw_add_port_globs(struct fbw_strings *ports, const char *globs, struct fbw_error *err);
int fbw_plan_add_fault(struct fbw_plan *plan, const char *text, struct fbw_error *err);

json_t *fbw_plan_to_json(const struct fbw_plan *plan);
int fbw_plan_from_json(const json_t *object, struct fbw_plan *plan, struct fbw_error *err);
void fbw_plan_clear(struct fbw_plan *plan);

#endif

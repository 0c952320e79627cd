/* The table of tests. The rows stand in tests.def; kernels/ binds a launcher to each. */
#ifndef FBW_TESTS_H
#define FBW_TESTS_H

#include <stdbool.h>

enum fbw_test {
#define TEST(id, ...) FBW_##id,
#include "common/tests.def"
#undef TEST
    FBW_TEST_COUNT
};

/* Each suite holds the ones before it. `passive` holds no test: it reads facts alone. */
enum fbw_suite { FBW_PASSIVE, FBW_QUICK, FBW_STANDARD, FBW_DEEP, FBW_SUITE_COUNT };
extern const char *const fbw_suite_names[FBW_SUITE_COUNT];

/* How a node with several GPUs schedules a test. Phases run in this order. */
enum fbw_phase {
    FBW_PHASE_DEVICE,    /* All GPUs at once: they share nothing. */
    FBW_PHASE_HOST,      /* One GPU of a socket at a time: they share links and host memory. */
    FBW_PHASE_TOGETHER,  /* All GPUs, started at the same moment. */
    FBW_PHASE_NODE,      /* Once a node, alone. The result belongs to the node. */
    FBW_PHASE_SUSTAINED, /* All GPUs at once, for minutes. */
    FBW_PHASE_PEER,      /* Every ordered pair. The result belongs to a link. */
    /* The coordinator runs the last two, after the agents have finished. */
    FBW_PHASE_COLLECTIVE, /* A node's GPUs together. The result belongs to the node. */
    FBW_PHASE_NETWORK,    /* Between nodes. The family says whose the result is. */
    FBW_PHASE_COUNT
};

/* Which rule judges a test's figure. Every test's data is checked, whatever its family. */
enum fbw_family {
    FBW_UNJUDGED,
    FBW_FAMILY_MEMORY,
    FBW_FAMILY_PATTERN,
    FBW_FAMILY_MAP, /* Judged by its slowest part, against its own median. */
    FBW_FAMILY_COMPUTE,
    FBW_FAMILY_SUSTAINED,
    FBW_FAMILY_HOST,
    FBW_FAMILY_OVERLAP, /* Judged against a floor. */
    FBW_FAMILY_HOST_MEMORY,
    FBW_FAMILY_PEER,
    FBW_FAMILY_PORT,       /* The result belongs to a port. */
    FBW_FAMILY_COLLECTIVE, /* The result belongs to the node. */
};

struct fbw_test_info {
    const char *name;
    const char *group; /* Tests that are read side by side. */
    const char *label; /* Tells it from the others of its group. */
    const char *unit;
    const char *bytes; /* Which bytes the figure counts. */
    const char *explanation;
    const char *axis;     /* What a result's `axis` holds, if its `values` are a curve. */
    enum fbw_suite suite; /* The smallest suite that runs it. */
    enum fbw_phase phase;
    enum fbw_family family;
    const char *threshold; /* The policy's key for the loss, or floor, by which it is judged. */
    int revision;          /* Rises when a change to the test moves its figure. */
    bool headline;         /* Kept in the report, the history and the metrics. */
    bool lower_is_better;
    bool uses_cublas;     /* Which may first have to come from a slow file system. */
    bool crosses_sockets; /* It uses another socket's memory, so no other GPU may copy meanwhile. */
};

extern const struct fbw_test_info fbw_tests[FBW_TEST_COUNT];

/* The test of that name, or FBW_TEST_COUNT. */
enum fbw_test fbw_test_named(const char *name);

#endif

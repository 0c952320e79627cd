/* Healthy fleets for a test to spoil, and their findings as text to compare. */
#ifndef FBW_UNIT_FLEETS_H
#define FBW_UNIT_FLEETS_H

#include "coordinator/judge/judge.h"
#include "tests/unit/unit.h"

enum { MEASURED_AT = 1798192800, HOUR_S = 3600, DAY_S = 86400 }; /* 2026-12-25T10:00:00Z */

/* Appends nodes n0, n1, ... of equal cards of a model without a shipped reference. Their pin rate
 * is 2000 GB/s, memory and patterns give 1800, and a generation 4 x16 link 25. */
void add_nodes(struct fbw_fleet *fleet, int nodes, int gpus);
struct fbw_fleet healthy(int nodes, int gpus);

struct fbw_node *node_at(const struct fbw_fleet *fleet, int node);
struct fbw_gpu *gpu_at(const struct fbw_fleet *fleet, int node, int gpu);
struct fbw_link *link_at(const struct fbw_fleet *fleet, int node, int from, int to);

/* Set a fact by its short name; NAN or NULL forgets it. */
#define SET(owner, fact, value) fbw_set_fact(&(owner)->facts, FBW_FACT_##fact, value)
#define SET_TEXT(owner, fact, text) fbw_set_fact_text(&(owner)->facts, FBW_FACT_##fact, text)

/* Sets one member of a result's detail. */
#define SET_DETAIL(result, member, value)                                                          \
    do {                                                                                           \
        struct fbw_result *edited = (result);                                                      \
        struct fbw_result_detail detail = fbw_detail_of(edited);                                   \
        detail.member = (value);                                                                   \
        fbw_result_set_detail(edited, detail);                                                     \
    } while (0)

/* Adds or replaces a result. The pointer lasts until the next is added. */
struct fbw_result *measure(struct fbw_results *results, enum fbw_test test, double median);
void scale(struct fbw_results *results, const char *glob, double factor);

/* Trains the link differently, and moves the host rates with it. */
void retrain(struct fbw_gpu *gpu, int gen, int width);

/* Drops the results, and the facts that only a load shows. */
void unload(struct fbw_gpu *gpu, enum fbw_status status);

/* Measures every ordered pair of the node. */
void connect_all(struct fbw_node *node, enum fbw_path path, double rate);

/* Scales both directions of a pair; with a negative `other`, of every pair of that GPU. */
void scale_pairs(struct fbw_node *node, int gpu, int other, double factor);

/* Gives every GPU and pair its present figures as its past, from that many runs. */
void remember_levels(struct fbw_fleet *fleet, int runs);
struct fbw_slot *remember_slot(struct fbw_fleet *fleet, int node, int gpu);

/* The text may use ' for ". */
struct fbw_policy *policy_of(const char *text);
void judge_under(const struct fbw_fleet *fleet, const char *policy, struct fbw_report *report);

/* "n1:0,3 memory_slow warning; n2/mlx5_0:1 port_down critical waived", in the report's order. FINDS
 * puts "network: " before those that blame no node. */
char *findings_text(const struct fbw_finding *findings, size_t count);

#define FINDS(fleet, expected) check_findings(fleet, "{}", expected, __FILE__, __LINE__)
#define FINDS_UNDER(fleet, policy, expected)                                                       \
    check_findings(fleet, policy, expected, __FILE__, __LINE__)
void check_findings(const struct fbw_fleet *fleet, const char *policy, const char *expected,
                    const char *file, unsigned line);

/* Checks that nothing above a note is found. */
#define IS_OK(fleet) check_ok(fleet, __FILE__, __LINE__)
void check_ok(const struct fbw_fleet *fleet, const char *file, unsigned line);

/* Checks that the first finding's sentence, action or evidence holds the words. */
#define SAYS(fleet, words) check_words(fleet, "{}", words, __FILE__, __LINE__)
#define SAYS_UNDER(fleet, policy, words) check_words(fleet, policy, words, __FILE__, __LINE__)
void check_words(const struct fbw_fleet *fleet, const char *policy, const char *words,
                 const char *file, unsigned line);

#endif

/* What one test measured, and the set of results that a GPU, a link or a node has. */
#ifndef FBW_RESULT_H
#define FBW_RESULT_H

#include <stddef.h>
#include <stdint.h>
#include <time.h>

#include "common/tests.h"

/* Of a GPU, a link or a transfer. Our own limits are FBW_STATUS_SKIPPED, with the remedy as the
 * reason. */
enum fbw_status {
    FBW_STATUS_OK,
    FBW_STATUS_FAILED,
    FBW_STATUS_TIMEOUT,
    FBW_STATUS_LOST,
    FBW_STATUS_SKIPPED,
    FBW_STATUS_COUNT
};
extern const char *const fbw_status_names[FBW_STATUS_COUNT];

/* What held a card back while a figure was taken. The fold notes it; no record stores it. */
struct fbw_conditions {
    unsigned short link_rate;     /* Of the PCIe link, in tenths of a GB/s; 0 if unknown. */
    unsigned char nvlinks;        /* Those that were up, plus one; 0 if unknown. */
    unsigned char restraints;     /* Bits of enum fbw_restraint. */
    unsigned char held_percent;   /* The lowest share of its clocks and its power limit. */
    unsigned char memory_percent; /* Its least memory figure, of the pin rate; 0 if unknown. */
    unsigned char ecc : 2;        /* 1 for off and 2 for on; 0 if unknown. */
    bool off_fabric : 1;          /* It had not joined its NVSwitch fabric. */
    bool nvlink_errors : 1;
    bool shared_host : 1; /* Another GPU of its node was busy, or was not this run's. */
};

enum { FBW_WRONG_PLACES_MAX = 8 };

/* Where verification found wrong data: in what an SM computed, or else in a word of memory. */
struct fbw_wrong_place {
    int sm;           /* Its number, or -1. */
    uint32_t bits;    /* Those that were wrong. */
    uint64_t address; /* In bytes from the start of the memory that was tested. */
};

struct fbw_wrong_places {
    struct fbw_wrong_place items[FBW_WRONG_PLACES_MAX];
    size_t count;
};

/* The parts of a result that are seldom read. An unknown double is NAN; an unknown int is 0. */
struct fbw_result_detail {
    int samples, revision;
    double min, max;
    double first;             /* After a retest, the worse of the two medians. */
    double predicted_percent; /* The efficiency that a pattern's addresses predict. */
    double *values;           /* A map, a curve or a timeline; or NULL. */
    double *axis;             /* Where on its curve each value lies; or NULL. */
    size_t value_count;
    struct fbw_wrong_places *wrong_at; /* The first that the test could name; or NULL. */
};

/* A large fleet has millions of results, so each is kept small: a detail that consists of short
 * numbers is packed into it, and only any other is allocated. Both read back exactly. So every
 * result may own memory, and is either cleared or put into a set. */
struct fbw_result {
    double median;     /* NAN if unknown, as is the next. */
    double mismatches; /* Wrong words that verification found. */
    struct fbw_conditions conditions;
    time_t measured_at : 40; /* Set where it differs from the record's, as in the fleet view. */
    enum fbw_test test : 8;
    bool read_once : 1; /* A live run took it, and no second reading. It follows from the record. */
    int buffer_mib;     /* 0 if unknown. */

    /* The rest is for fbw_detail_of and fbw_result_set_detail alone. */
    unsigned is_detail_allocated : 1;
    unsigned packed_revision : 7;
    unsigned packed_samples : 10;
    unsigned packed_predicted_percent : 14;
    union {
        struct {
            uint32_t min, max;
        } packed;
        struct fbw_result_detail *allocated;
    } detail;
};

/* Its arrays stay the result's. */
struct fbw_result_detail fbw_detail_of(const struct fbw_result *result);

/* Takes the detail's arrays, and frees those of the result that are not among them. */
void fbw_result_set_detail(struct fbw_result *result, struct fbw_result_detail detail);

/* Where the least of a map's values is. It must have some. */
size_t fbw_slowest_part(const struct fbw_result_detail *map);

/* A result of the test with nothing known. */
struct fbw_result fbw_result_unknown(enum fbw_test test);

/* The median, range and count of `samples` (which it sorts), at the test's present revision. */
struct fbw_result fbw_result_of_samples(enum fbw_test test, double *samples, size_t count);

/* Keeps copies of `values` and of `axis`, which may be NULL. */
void fbw_result_set_values(struct fbw_result *result, const double *values, const double *axis,
                           size_t count);

/* Notes a place if there is room. One that is there already gains the bits. */
void fbw_result_add_wrong(struct fbw_result *result, struct fbw_wrong_place place);

/* The places in words, such as "SM 17" or "0x4c000100 (bits 0x00000100)"; NULL if there is none. */
char *fbw_result_describe_wrong(const struct fbw_result *result);

struct fbw_result fbw_result_copy(const struct fbw_result *result);

/* Frees what it owns. Its detail may go with that, and its other fields stay. */
void fbw_result_clear(struct fbw_result *result);

/* At most one result a test, in the order of the table. A zeroed set is empty. */
struct fbw_results {
    struct fbw_result *items;
    size_t count;
    double other_mismatches; /* In tests that this release does not know. */
    time_t mismatches_at;    /* In the fleet view, when wrong data was seen; else 0. */
};

const struct fbw_result *fbw_results_find(const struct fbw_results *results, enum fbw_test test);

/* The test's median, or NAN. */
double fbw_figure(const struct fbw_results *results, enum fbw_test test);

bool fbw_has_wrong_data(const struct fbw_results *results);

/* Adds or replaces a result, taking over what it owns. */
void fbw_results_put(struct fbw_results *results, struct fbw_result result);

/* Copies every result of `from` over `into`. */
void fbw_results_merge(struct fbw_results *into, const struct fbw_results *from);
void fbw_results_clear(struct fbw_results *results);

#endif

/* The table of facts, and a set of their values. A zeroed set knows nothing. */
#ifndef FBW_FACTS_H
#define FBW_FACTS_H

#include "common/json.h"
#include "common/tests.h"

enum fbw_fact {
#define FACT(id, ...) FBW_FACT_##id,
#include "common/facts.def"
#undef FACT
    FBW_FACT_COUNT
};

enum fbw_fact_owner { FBW_OF_NODE, FBW_OF_GPU, FBW_OF_PORT };

enum fbw_fact_type {
    FBW_TYPE_NUMBER,
    FBW_TYPE_FLAG,     /* A number: 0 or 1. */
    FBW_TYPE_THROTTLE, /* A number: bits of enum fbw_throttle. A list of names in JSON. */
    FBW_TYPE_TEXT,
    FBW_TYPE_OBJECT, /* Kept as JSON. */
    FBW_TYPE_LIST,   /* Kept as JSON. */
};

enum fbw_throttle {
    FBW_SW_POWER_CAP = 1 << 0,
    FBW_HW_SLOWDOWN = 1 << 1,
    FBW_HW_THERMAL = 1 << 2,
    FBW_SW_THERMAL = 1 << 3,
    FBW_HW_POWER_BRAKE = 1 << 4,
    FBW_APPLICATIONS_CLOCKS = 1 << 5,
};

/* Which later attempt replaces a fact's value, when attempts are folded into a subject's state. */
enum fbw_renewal {
    FBW_BY_VALUE,         /* Any that knows the fact. */
    FBW_BY_VALUE_OR_LOAD, /* Also a load that lacks it: it is absent once it is over. */
    FBW_BY_LOG,           /* Any that read the kernel log; a load only ends what it could see. */
    FBW_BY_ANY_ANSWER,    /* Any in which the node answered, even without the fact. */
    FBW_BY_PHASE,         /* One that runs `phase`. Errors stand until as long a load is clean. */
    FBW_BY_ALL_PAIRS,     /* One that copies between all of the node's GPUs. Others only add. */
    FBW_BY_LISTING,       /* It counts GPUs, and follows from which of them an attempt could see. */
    FBW_WITH_FIGURES,     /* It is a condition of the figures, and is replaced with them. */
    FBW_WITH_LINK,        /* Any that reads the link under load. These facts go together. */
    FBW_WITH_CLOCKS,      /* An undisturbed load; after heat, one as long. These go together. */
};

/* Of two values in one run the worse stands. MORE also unites lists and sets of reasons. */
enum fbw_worse { FBW_NEITHER, FBW_MORE, FBW_LESS };

struct fbw_fact_info {
    const char *name;
    enum fbw_fact_owner owner;
    enum fbw_fact_type type;
    const char *description;
    enum fbw_renewal renewal;
    enum fbw_phase phase;
    enum fbw_worse worse;
    const char *healthy; /* Of a text: any other value is worse than this one. */
    bool of_slot;        /* It stays behind when the card moves. */
    bool of_ports_too;   /* A GPU's fact that a network adapter has as well. */
    bool varies;         /* It differs from run to run on a healthy machine. */
};

extern const struct fbw_fact_info fbw_fact_table[FBW_FACT_COUNT];

bool fbw_fact_is_of(enum fbw_fact fact, enum fbw_fact_owner owner);

struct fbw_facts {
    bool known[FBW_FACT_COUNT];
    union {
        double number;
        char *text;
        json_t *json;
    } values[FBW_FACT_COUNT];
};

/* Unknown reads as NAN, so that every ordered comparison with it is false; or as NULL. */
double fbw_fact(const struct fbw_facts *facts, enum fbw_fact fact);
const char *fbw_fact_text(const struct fbw_facts *facts, enum fbw_fact fact);
const json_t *fbw_fact_json(const struct fbw_facts *facts, enum fbw_fact fact);
bool fbw_throttled(const struct fbw_facts *facts, unsigned any_of_reasons);

/* Setting NAN or NULL forgets a fact. Text is copied; a JSON reference is taken. */
void fbw_set_fact(struct fbw_facts *facts, enum fbw_fact fact, double number);
void fbw_set_fact_text(struct fbw_facts *facts, enum fbw_fact fact, const char *text);
void fbw_set_fact_json(struct fbw_facts *facts, enum fbw_fact fact, json_t *json);

/* Copies every fact that `from` knows over `into`. */
void fbw_facts_merge(struct fbw_facts *into, const struct fbw_facts *from);
void fbw_facts_clear(struct fbw_facts *facts);

/* New references: one fact of any type (null if unknown), or an object of all that are known. */
json_t *fbw_fact_to_json(const struct fbw_facts *facts, enum fbw_fact fact);
json_t *fbw_facts_to_json(const struct fbw_facts *facts);

/* Sets the owner's facts that `object` knows, and leaves the rest. If some have the wrong type, it
 * still sets the others, and fails naming those. */
int fbw_facts_from_json(const json_t *object, enum fbw_fact_owner owner, struct fbw_facts *facts,
                        struct fbw_error *err);

/* Whether someone else was using the GPU before or during our load, by the default limits. */
enum { FBW_BUSY_UTIL_PERCENT = 10, FBW_BUSY_MEMORY_MIB = 1024 };
bool fbw_gpu_was_busy(const struct fbw_facts *facts);

/* `xid_codes` goes back this far. */
enum { FBW_XID_RECENT_S = 24 * 3600 };

/* When the Xid was last logged, or 0. */
time_t fbw_xid_logged_at(const struct fbw_facts *facts, double xid);

/* Ceilings in GB/s; NAN where a figure that they need is unknown. */
double fbw_pin_rate(const struct fbw_facts *facts);
double fbw_pcie_rate(double gen, double width);

#endif

/* The parameters of a request, checked against their table. */
#ifndef FBW_WEB_QUERY_H
#define FBW_WEB_QUERY_H

#include <stdint.h>

#include "common/codes.h"
#include "common/text.h"

enum fbw_parameter {
    FBW_PARAMETER_RUN,
    FBW_PARAMETER_BEFORE,
    FBW_PARAMETER_AFTER,
    FBW_PARAMETER_AROUND,
    FBW_PARAMETER_HOST,
    FBW_PARAMETER_UUID,
    FBW_PARAMETER_PORT,
    FBW_PARAMETER_SWITCH,
    FBW_PARAMETER_SERIAL,
    FBW_PARAMETER_PRESENT,
    FBW_PARAMETER_MODEL,
    FBW_PARAMETER_VERDICT,
    FBW_PARAMETER_SEVERITY,
    FBW_PARAMETER_KIND,
    FBW_PARAMETER_CODE,
    FBW_PARAMETER_WAIVED,
    FBW_PARAMETER_VERDICTS,
    FBW_PARAMETER_WAIT,
    FBW_PARAMETER_LIMIT,
    FBW_PARAMETER_OFFSET,
    FBW_PARAMETER_COUNT
};

/* A member of a set of parameters. */
#define FBW_TAKES(name) (1u << FBW_PARAMETER_##name)

enum fbw_parameter_type {
    FBW_ONE_TEXT,   /* Given at most once. */
    FBW_ONE_NUMBER, /* The same, and a whole number from 0. */
    FBW_TEXTS,      /* Repeats are joined by commas. */
    FBW_CHOICES,    /* The same, and each is one of the choices. */
};

struct fbw_parameter_info {
    const char *name;
    enum fbw_parameter_type type;
    const char *description;
    const char *const *choices;
    size_t choice_count;
};

extern const struct fbw_parameter_info fbw_parameters[FBW_PARAMETER_COUNT];

/* A zeroed query asks for everything. */
struct fbw_query {
    char *text[FBW_PARAMETER_COUNT];                  /* NULL where it was not given. */
    uint64_t number[FBW_PARAMETER_COUNT];             /* Of a number. */
    bool chosen[FBW_PARAMETER_COUNT][FBW_CODE_COUNT]; /* By choice; none has more than `code`. */
};

/* Takes one decoded parameter, which must be among those `allowed`. A NULL or empty value, as a
 * dashboard's unset variable gives, counts as not given. */
int fbw_query_add(struct fbw_query *query, unsigned allowed, const char *name, const char *value,
                  struct fbw_error *err);

/* Whether the parameter lets its choice of that place through. */
bool fbw_query_admits(const struct fbw_query *query, enum fbw_parameter parameter, unsigned choice);

/* The places of a list of `total` that `offset` and `limit` select: `first` up to `end`. */
struct fbw_span {
    size_t first, end;
};
struct fbw_span fbw_query_span(const struct fbw_query *query, size_t total, size_t default_limit);

/* Text that is the same only for the same path and parameters, in whatever order they came. */
char *fbw_query_key(const struct fbw_query *query, const char *path);

void fbw_query_clear(struct fbw_query *query);

#endif

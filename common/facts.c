#include "common/facts.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "common/memory.h"

const struct fbw_fact_info fbw_fact_table[FBW_FACT_COUNT] = {
#define FACT(id, name_, owner_, type_, ...)                                                        \
    {.name = (name_),                                                                              \
     .owner = FBW_OF_##owner_,                                                                     \
     .type = FBW_TYPE_##type_,                                                                     \
     .description = __VA_ARGS__},
#include "common/facts.def"
#undef FACT
};

/* In the order of enum fbw_throttle's bits. */
static const char *const throttle_names[] = {
    "sw_power_cap", "hw_slowdown",    "hw_thermal",
    "sw_thermal",   "hw_power_brake", "applications_clocks",
};

bool fbw_fact_is_of(enum fbw_fact fact, enum fbw_fact_owner owner)
{
    return fbw_fact_table[fact].owner == owner ||
           (owner == FBW_OF_PORT && fbw_fact_table[fact].of_ports_too);
}

static bool is_text(enum fbw_fact fact)
{
    return fbw_fact_table[fact].type == FBW_TYPE_TEXT;
}

static bool is_json(enum fbw_fact fact)
{
    enum fbw_fact_type type = fbw_fact_table[fact].type;
    return type == FBW_TYPE_OBJECT || type == FBW_TYPE_LIST;
}

static void forget(struct fbw_facts *facts, enum fbw_fact fact)
{
    if (facts->known[fact] && is_text(fact))
        free(facts->values[fact].text);
    else if (facts->known[fact] && is_json(fact))
        json_decref(facts->values[fact].json);
    facts->known[fact] = false;
}

double fbw_fact(const struct fbw_facts *facts, enum fbw_fact fact)
{
    return facts->known[fact] && !is_text(fact) && !is_json(fact) ? facts->values[fact].number
                                                                  : NAN;
}

const char *fbw_fact_text(const struct fbw_facts *facts, enum fbw_fact fact)
{
    return facts->known[fact] && is_text(fact) ? facts->values[fact].text : NULL;
}

const json_t *fbw_fact_json(const struct fbw_facts *facts, enum fbw_fact fact)
{
    return facts->known[fact] ? facts->values[fact].json : NULL;
}

bool fbw_throttled(const struct fbw_facts *facts, unsigned any_of_reasons)
{
    double reasons = fbw_fact(facts, FBW_FACT_THROTTLE_REASONS);
    return reasons > 0 && ((unsigned)reasons & any_of_reasons);
}

void fbw_set_fact(struct fbw_facts *facts, enum fbw_fact fact, double number)
{
    facts->known[fact] = !isnan(number);
    facts->values[fact].number = number;
}

void fbw_set_fact_text(struct fbw_facts *facts, enum fbw_fact fact, const char *text)
{
    char *copy = fbw_strdup(text);
    forget(facts, fact);
    facts->known[fact] = copy != NULL;
    facts->values[fact].text = copy;
}

void fbw_set_fact_json(struct fbw_facts *facts, enum fbw_fact fact, json_t *json)
{
    forget(facts, fact);
    facts->known[fact] = json != NULL;
    facts->values[fact].json = json;
}

void fbw_facts_merge(struct fbw_facts *into, const struct fbw_facts *from)
{
    for (enum fbw_fact fact = 0; fact < FBW_FACT_COUNT; fact++) {
        if (!from->known[fact])
            continue;
        if (is_text(fact))
            fbw_set_fact_text(into, fact, from->values[fact].text);
        else if (is_json(fact))
            fbw_set_fact_json(into, fact, json_incref(from->values[fact].json));
        else
            fbw_set_fact(into, fact, from->values[fact].number);
    }
}

void fbw_facts_clear(struct fbw_facts *facts)
{
    for (enum fbw_fact fact = 0; fact < FBW_FACT_COUNT; fact++)
        forget(facts, fact);
}

static json_t *throttle_to_json(unsigned reasons)
{
    json_t *names = json_array();
    for (size_t bit = 0; bit < FBW_COUNT(throttle_names); bit++)
        if (reasons & 1u << bit)
            json_array_append_new(names, json_string(throttle_names[bit]));
    return names;
}

json_t *fbw_fact_to_json(const struct fbw_facts *facts, enum fbw_fact fact)
{
    if (!facts->known[fact])
        return json_null();
    switch (fbw_fact_table[fact].type) {
    case FBW_TYPE_NUMBER:
        return fbw_json_number(facts->values[fact].number);
    case FBW_TYPE_FLAG:
        return json_boolean(facts->values[fact].number != 0);
    case FBW_TYPE_THROTTLE:
        return throttle_to_json((unsigned)facts->values[fact].number);
    case FBW_TYPE_TEXT:
        return fbw_json_text(facts->values[fact].text);
    default:
        return json_incref(facts->values[fact].json);
    }
}

json_t *fbw_facts_to_json(const struct fbw_facts *facts)
{
    json_t *object = json_object();
    for (enum fbw_fact fact = 0; fact < FBW_FACT_COUNT; fact++)
        fbw_json_put(object, fbw_fact_table[fact].name, fbw_fact_to_json(facts, fact));
    return object;
}

/* A name that we do not know is ignored, like an unknown key. */
static int throttle_from_json(const json_t *names, struct fbw_facts *facts, struct fbw_error *err)
{
    unsigned reasons = 0;
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        if (!name)
            return fbw_fail(err, "\"throttle_reasons\"[%zu] is not text", i);
        for (size_t bit = 0; bit < FBW_COUNT(throttle_names); bit++)
            if (strcasecmp(name, throttle_names[bit]) == 0)
                reasons |= 1u << bit;
    }
    fbw_set_fact(facts, FBW_FACT_THROTTLE_REASONS, reasons);
    return 0;
}

static int fact_from_json(const json_t *object, enum fbw_fact fact, struct fbw_facts *facts,
                          struct fbw_error *err)
{
    static const json_type json_types[] = {
        [FBW_TYPE_NUMBER] = JSON_REAL,    [FBW_TYPE_FLAG] = JSON_TRUE,
        [FBW_TYPE_THROTTLE] = JSON_ARRAY, [FBW_TYPE_TEXT] = JSON_STRING,
        [FBW_TYPE_OBJECT] = JSON_OBJECT,  [FBW_TYPE_LIST] = JSON_ARRAY,
    };
    const struct fbw_fact_info *info = &fbw_fact_table[fact];
    json_t *value = NULL;
    int status = fbw_json_get(object, info->name, json_types[info->type], &value, err);
    if (!value)
        return status;
    if (info->type == FBW_TYPE_THROTTLE)
        return throttle_from_json(value, facts, err);
    if (is_text(fact))
        fbw_set_fact_text(facts, fact, json_string_value(value));
    else if (is_json(fact))
        fbw_set_fact_json(facts, fact, json_deep_copy(value));
    else
        fbw_set_fact(facts, fact, json_is_true(value) ? 1 : json_number_value(value));
    return 0;
}

int fbw_facts_from_json(const json_t *object, enum fbw_fact_owner owner, struct fbw_facts *facts,
                        struct fbw_error *err)
{
    if (json_object_size(object) == 0) /* As in most of a worker's replies. */
        return 0;
    int status = 0;
    for (enum fbw_fact fact = 0; fact < FBW_FACT_COUNT; fact++) {
        struct fbw_error cause;
        if (!fbw_fact_is_of(fact, owner) || fact_from_json(object, fact, facts, &cause) == 0)
            continue;
        struct fbw_error before = status < 0 ? *err : (struct fbw_error){""};
        status = fbw_fail(err, "%s%s%s", before.text, status < 0 ? "; " : "", cause.text);
    }
    return status;
}

bool fbw_gpu_was_busy(const struct fbw_facts *facts)
{
    return fbw_fact(facts, FBW_FACT_BUSY_PROCESSES) > 0 ||
           fbw_fact(facts, FBW_FACT_BUSY_DURING_LOAD) > 0 ||
           fbw_fact(facts, FBW_FACT_BUSY_UTIL_PERCENT) >= FBW_BUSY_UTIL_PERCENT ||
           fbw_fact(facts, FBW_FACT_BUSY_MEMORY_MIB) >= FBW_BUSY_MEMORY_MIB;
}

time_t fbw_xid_logged_at(const struct fbw_facts *facts, double xid)
{
    char key[32];
    snprintf(key, sizeof key, "%g", xid);
    double at = json_number_value(json_object_get(fbw_fact_json(facts, FBW_FACT_XID_TIMES), key));
    return at > 0 && at < 1e11 ? (time_t)at : 0;
}

double fbw_pin_rate(const struct fbw_facts *facts)
{
    double rate = 2 * fbw_fact(facts, FBW_FACT_MEMORY_CLOCK_MAX_MHZ) *
                  fbw_fact(facts, FBW_FACT_MEMORY_BUS_BITS) / 8000;
    return rate > 0 ? rate : NAN;
}

double fbw_pcie_rate(double gen, double width)
{
    static const double lane_rates[] = {0.25, 0.5, 0.985, 1.969, 3.938, 7.563};
    const int generations = FBW_COUNT(lane_rates);
    return gen >= 1 && gen <= generations && width >= 1 ? lane_rates[(int)gen - 1] * width : NAN;
}

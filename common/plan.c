#include "common/plan.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "common/record.h"

const char *const fbw_fault_names[FBW_FAULT_COUNT] = {
#define FAULT(id, name, ...) (name),
#include "common/faults.def"
#undef FAULT
};

static bool matches(const char *glob, enum fbw_test test)
{
    return fnmatch(glob, fbw_tests[test].name, FNM_CASEFOLD) == 0;
}

bool fbw_plan_selects(const struct fbw_plan *plan, enum fbw_test test)
{
    if (plan->no_network && fbw_tests[test].phase == FBW_PHASE_NETWORK)
        return false;
    for (size_t i = 0; i < plan->tests.count; i++)
        if (matches(plan->tests.items[i], test))
            return true;
    return plan->tests.count == 0 && fbw_tests[test].suite <= plan->suite;
}

bool fbw_plan_selects_any(const struct fbw_plan *plan)
{
    for (enum fbw_test test = 0; test < FBW_TEST_COUNT; test++)
        if (fbw_tests[test].phase < FBW_PHASE_COLLECTIVE && fbw_plan_selects(plan, test))
            return true;
    return false;
}

bool fbw_plan_simulates_network(const struct fbw_plan *plan)
{
    return plan->simulated_gpus > 0 && plan->ports.count == 0;
}

double fbw_plan_load_s(const struct fbw_plan *plan)
{
    for (enum fbw_test test = 0; test < FBW_TEST_COUNT; test++)
        if (fbw_tests[test].phase == FBW_PHASE_SUSTAINED && fbw_plan_selects(plan, test))
            return plan->load_s > 0 ? plan->load_s : FBW_USUAL_LOAD_S;
    return 0;
}

static enum fbw_suite largest_suite(const struct fbw_plan *plan)
{
    enum fbw_suite largest = FBW_PASSIVE;
    for (enum fbw_test test = 0; test < FBW_TEST_COUNT; test++)
        if (fbw_plan_selects(plan, test) && fbw_tests[test].suite > largest)
            largest = fbw_tests[test].suite;
    return largest;
}

/* The parts that last as long on any machine. */
static double timed_s(const struct fbw_plan *plan)
{
    enum { POWER_STEPS_S = 22 };
    return fbw_plan_load_s(plan) + (plan->power_steps ? POWER_STEPS_S : 0);
}

double fbw_plan_expected_s(const struct fbw_plan *plan, int gpus)
{
    static const double node_s[FBW_SUITE_COUNT] = {0.3, 0.6, 3, 4};
    static const double each_gpu_s[FBW_SUITE_COUNT] = {0.05, 0.5, 1.2, 1.4};
    enum fbw_suite suite = largest_suite(plan);
    return node_s[suite] + each_gpu_s[suite] * gpus + timed_s(plan) +
           (fbw_plan_load_s(plan) > 0 ? FBW_STAGGER_S : 0);
}

double fbw_plan_timeout_s(const struct fbw_plan *plan)
{
    static const double untimed_s[FBW_SUITE_COUNT] = {45, 90, 240, 300};
    return plan->timeout_s > 0 ? plan->timeout_s : untimed_s[largest_suite(plan)] + timed_s(plan);
}

int fbw_plan_add_tests(struct fbw_plan *plan, const char *globs, struct fbw_error *err)
{
    size_t first = plan->tests.count;
    fbw_strings_split(&plan->tests, globs, ", \t\r\n");
    if (plan->tests.count == first)
        return fbw_fail(err, "no test is named; `fleetbw tests` lists them");
    for (size_t i = first; i < plan->tests.count; i++) {
        enum fbw_test test = 0;
        while (test < FBW_TEST_COUNT && !matches(plan->tests.items[i], test))
            test++;
        if (test == FBW_TEST_COUNT)
            return fbw_fail(err, "'%.60s' matches no test; `fleetbw tests` lists them",
                            plan->tests.items[i]);
    }
    return 0;
}

/* A comma between brackets is part of its glob, as in mlx5_[0,2]. */
static size_t glob_length(const char *text)
{
    size_t length = strcspn(text, ", \t\r\n[");
    while (text[length] == '[') {
        length += strcspn(text + length, "]");
        length += strcspn(text + length, ", \t\r\n[");
    }
    return length;
}

static int check_port_glob(const char *glob, struct fbw_error *err)
{
    const char *last_bracket = strrchr(glob, '[');
    if (last_bracket && !strchr(last_bracket, ']'))
        return fbw_fail(err, "'%.60s' has a [ without its ]", glob);
    const char *odd = strpbrk(glob, "/{}()|^$=");
    if (odd && !(*odd == '^' && odd > glob && odd[-1] == '['))
        return fbw_fail(err,
                        "'%.60s' has a '%c', which no port's name has; give names or globs such as "
                        "mlx5_0:1,mlx5_[2-5],'ib*'",
                        glob, *odd);
    return 0;
}

int fbw_add_port_globs(struct fbw_strings *ports, const char *globs, struct fbw_error *err)
{
    size_t first = ports->count;
    for (const char *text = globs; *(text += strspn(text, ", \t\r\n")); text += glob_length(text)) {
        fbw_strings_take(ports, fbw_format("%.*s", (int)glob_length(text), text));
        if (check_port_glob(ports->items[ports->count - 1], err) < 0)
            return -1;
    }
    return ports->count > first ? 0 : fbw_fail(err, "no port is named");
}

int fbw_plan_add_fault(struct fbw_plan *plan, const char *text, struct fbw_error *err)
{
    size_t host_length = strcspn(text, ":=");
    const char *rest = text + host_length;
    long gpu = -1;
    if (*rest == ':') {
        char *end;
        gpu = strtol(rest + 1, &end, 10);
        rest = end == rest + 1 || gpu < 0 || gpu >= FBW_GPUS_MAX ? "" : end;
    }
    if (host_length == 0 || *rest != '=' || !rest[1])
        return fbw_fail(err, "'%.60s' is not HOST[:GPU]=NAME, such as sim2:3=pcie_width", text);
    const char *at = strchrnul(rest, '@');
    long pass = 0;
    if (*at && fbw_parse_integer(at + 1, 1, INT_MAX, &pass, err) < 0)
        return fbw_fail(err, "'%.60s' needs the number of a pass after the @, from 1 on", text);
    int kind;
    char *name = fbw_format("%.*s", (int)(at - rest - 1), rest + 1);
    int status = fbw_choose("the fault", name, fbw_fault_names, FBW_FAULT_COUNT, &kind, err);
    free(name);
    if (status < 0)
        return -1;
    *FBW_APPEND(plan->faults, plan->fault_count) = (struct fbw_fault){
        .host = fbw_format("%.*s", (int)host_length, text),
        .gpu = (int)gpu,
        .pass = (int)pass,
        .kind = kind,
        .name = fbw_fault_names[kind],
    };
    return 0;
}

static char *describe_fault(const struct fbw_fault *fault)
{
    char gpu[16] = "", pass[16] = "";
    if (fault->gpu >= 0)
        snprintf(gpu, sizeof gpu, ":%d", fault->gpu);
    if (fault->pass > 0)
        snprintf(pass, sizeof pass, "@%d", fault->pass);
    return fbw_format("%s%s=%s%s", fault->host, gpu, fault->name, pass);
}

json_t *fbw_plan_to_json(const struct fbw_plan *plan)
{
    struct fbw_strings faults = {0};
    FBW_EACH (fault, plan->faults, plan->fault_count)
        fbw_strings_take(&faults, describe_fault(fault));
    json_t *object = json_object();
    fbw_json_put(object, "suite", json_string(fbw_suite_names[plan->suite]));
    fbw_json_put(object, "tests", fbw_json_strings(&plan->tests));
    fbw_json_put(object, "gpus", fbw_json_strings(&plan->gpus));
    fbw_json_put(object, "ports", fbw_json_strings(&plan->ports));
    fbw_json_put(object, "no_network", json_boolean(plan->no_network));
    fbw_json_put(object, "load_busy", json_boolean(plan->load_busy));
    fbw_json_put(object, "power_steps", json_boolean(plan->power_steps));
    fbw_json_put(object, "load_s", fbw_json_number(plan->load_s));
    fbw_json_put(object, "timeout_s", fbw_json_number(plan->timeout_s));
    fbw_json_put(object, "simulated_gpus", json_integer(plan->simulated_gpus));
    if (plan->pass > 0)
        fbw_json_put(object, "pass", json_integer(plan->pass));
    fbw_json_put(object, "faults", fbw_json_strings(&faults));
    fbw_strings_clear(&faults);
    return object;
}

int fbw_plan_from_json(const json_t *object, struct fbw_plan *plan, struct fbw_error *err)
{
    int suite = FBW_STANDARD;
    if (fbw_json_get_choice(object, "suite", fbw_suite_names, FBW_SUITE_COUNT, &suite, err) < 0 ||
        fbw_json_get_strings(object, "tests", &plan->tests, err) < 0 ||
        fbw_json_get_strings(object, "gpus", &plan->gpus, err) < 0 ||
        fbw_json_get_strings(object, "ports", &plan->ports, err) < 0 ||
        fbw_json_get_bool(object, "no_network", &plan->no_network, err) < 0 ||
        fbw_json_get_bool(object, "load_busy", &plan->load_busy, err) < 0 ||
        fbw_json_get_bool(object, "power_steps", &plan->power_steps, err) < 0 ||
        fbw_json_get_number(object, "load_s", &plan->load_s, err) < 0 ||
        fbw_json_get_number(object, "timeout_s", &plan->timeout_s, err) < 0 ||
        fbw_json_get_int(object, "pass", &plan->pass, err) < 0 ||
        fbw_json_get_int(object, "simulated_gpus", &plan->simulated_gpus, err) < 0)
        return -1;
    plan->suite = suite;

    struct fbw_strings faults = {0};
    int status = fbw_json_get_strings(object, "faults", &faults, err);
    for (size_t i = 0; status == 0 && i < faults.count; i++)
        status = fbw_plan_add_fault(plan, faults.items[i], err);
    fbw_strings_clear(&faults);
    return status;
}

void fbw_plan_clear(struct fbw_plan *plan)
{
    for (size_t i = 0; i < plan->fault_count; i++)
        free(plan->faults[i].host);
    free(plan->faults);
    fbw_strings_clear(&plan->tests);
    fbw_strings_clear(&plan->gpus);
    fbw_strings_clear(&plan->ports);
    *plan = (struct fbw_plan){0};
}

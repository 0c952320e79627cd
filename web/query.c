#include "web/query.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/memory.h"
#include "coordinator/model/report.h"

static const char *const flag_names[] = {"false", "true"};

const struct fbw_parameter_info fbw_parameters[FBW_PARAMETER_COUNT] = {
    [FBW_PARAMETER_RUN] = {"run", FBW_ONE_TEXT,
                           .description = "Show this run in place of the fleet."},
    [FBW_PARAMETER_BEFORE] = {"before", FBW_ONE_TEXT,
                              .description =
                                  "The earlier side: a run, a date or an age like `7d`."},
    [FBW_PARAMETER_AFTER] = {"after", FBW_ONE_TEXT,
                             .description = "The later side: a run, a date, an age or `now`."},
    [FBW_PARAMETER_AROUND] = {"around", FBW_ONE_TEXT,
                              .description = "A date or an age, in place of both sides."},
    [FBW_PARAMETER_HOST] = {"host", FBW_TEXTS,
                            .description = "Only these hosts, as in `n[01-16],login1`."},
    [FBW_PARAMETER_UUID] = {"uuid", FBW_TEXTS, .description = "Only these GPUs."},
    [FBW_PARAMETER_PORT] = {"port", FBW_ONE_TEXT,
                            .description = "Only the ports of this name, or their findings."},
    [FBW_PARAMETER_SWITCH] = {"switch", FBW_ONE_TEXT,
                              .description = "Only the ports on this leaf switch."},
    [FBW_PARAMETER_SERIAL] = {"serial", FBW_ONE_TEXT,
                              .description = "Only cards whose serial number holds this text."},
    [FBW_PARAMETER_PRESENT] = {"present", FBW_CHOICES,
                               "Only cards that are in a host, or only those that have left.",
                               flag_names, FBW_COUNT(flag_names)},
    [FBW_PARAMETER_MODEL] = {"model", FBW_ONE_TEXT,
                             .description = "Only models whose name holds this text."},
    [FBW_PARAMETER_VERDICT] = {"verdict", FBW_CHOICES, "Only these verdicts.", fbw_verdict_names,
                               FBW_VERDICT_COUNT},
    [FBW_PARAMETER_SEVERITY] = {"severity", FBW_CHOICES, "Only these severities.",
                                fbw_severity_names, FBW_VERDICT_COUNT},
    [FBW_PARAMETER_KIND] = {"kind", FBW_CHOICES, "Only these kinds.", fbw_kind_names,
                            FBW_KIND_COUNT},
    [FBW_PARAMETER_CODE] = {"code", FBW_CHOICES,
                            "Only findings of these codes, or their GPUs or ports.", fbw_code_names,
                            FBW_CODE_COUNT},
    [FBW_PARAMETER_WAIVED] = {"waived", FBW_CHOICES, "Only waived findings, or only the others.",
                              flag_names, FBW_COUNT(flag_names)},
    [FBW_PARAMETER_VERDICTS] = {"verdicts", FBW_CHOICES,
                                "With `false`, list the runs at once, without judging them.",
                                flag_names, FBW_COUNT(flag_names)},
    [FBW_PARAMETER_WAIT] = {"wait", FBW_CHOICES, "Answer when the live run ends, or after 5 s.",
                            flag_names, FBW_COUNT(flag_names)},
    [FBW_PARAMETER_LIMIT] = {"limit", FBW_ONE_NUMBER, .description = "Give at most this many."},
    [FBW_PARAMETER_OFFSET] = {"offset", FBW_ONE_NUMBER, .description = "Skip this many first."},
};

static int refuse_name(const char *name, unsigned allowed, struct fbw_error *err)
{
    struct fbw_strings names = {0};
    for (enum fbw_parameter parameter = 0; parameter < FBW_PARAMETER_COUNT; parameter++)
        if (allowed & 1u << parameter)
            fbw_strings_add(&names, fbw_parameters[parameter].name);
    char *list = fbw_strings_join(&names, ", ");
    fbw_error_set(err, "unknown parameter '%.60s'; this route takes %s", name,
                  allowed ? list : "none");
    free(list);
    fbw_strings_clear(&names);
    return -1;
}

static int add_choices(const struct fbw_parameter_info *info, const char *value, bool *chosen,
                       struct fbw_error *err)
{
    struct fbw_strings words = {0};
    fbw_strings_split(&words, value, ", ");
    int status = 0;
    for (size_t i = 0; status == 0 && i < words.count; i++) {
        int choice = 0;
        status =
            fbw_choose(info->name, words.items[i], info->choices, info->choice_count, &choice, err);
        chosen[choice] = true;
    }
    fbw_strings_clear(&words);
    return status;
}

static int add_value(struct fbw_query *query, enum fbw_parameter parameter, const char *value,
                     struct fbw_error *err)
{
    const struct fbw_parameter_info *info = &fbw_parameters[parameter];
    char *earlier = query->text[parameter];
    long number = 0;
    if (earlier && (info->type == FBW_ONE_TEXT || info->type == FBW_ONE_NUMBER))
        return fbw_fail(err, "%s is given twice", info->name);
    if (info->type == FBW_ONE_NUMBER && fbw_parse_integer(value, 0, INT_MAX, &number, err) < 0)
        return fbw_fail_in(err, "%s", info->name);
    if (info->type == FBW_CHOICES && add_choices(info, value, query->chosen[parameter], err) < 0)
        return -1;
    query->number[parameter] = (uint64_t)number;
    query->text[parameter] = earlier ? fbw_format("%s,%s", earlier, value) : fbw_strdup(value);
    free(earlier);
    return 0;
}

int fbw_query_add(struct fbw_query *query, unsigned allowed, const char *name, const char *value,
                  struct fbw_error *err)
{
    if (!value || !value[strspn(value, ", ")])
        return 0;
    for (enum fbw_parameter parameter = 0; parameter < FBW_PARAMETER_COUNT; parameter++)
        if ((allowed & 1u << parameter) && strcmp(name, fbw_parameters[parameter].name) == 0)
            return add_value(query, parameter, value, err);
    return refuse_name(name, allowed, err);
}

bool fbw_query_admits(const struct fbw_query *query, enum fbw_parameter parameter, unsigned choice)
{
    return !query->text[parameter] || query->chosen[parameter][choice];
}

struct fbw_span fbw_query_span(const struct fbw_query *query, size_t total, size_t default_limit)
{
    size_t first = MIN(query->number[FBW_PARAMETER_OFFSET], total);
    size_t limit =
        query->text[FBW_PARAMETER_LIMIT] ? query->number[FBW_PARAMETER_LIMIT] : default_limit;
    return (struct fbw_span){first, first + MIN(limit, total - first)};
}

char *fbw_query_key(const struct fbw_query *query, const char *path)
{
    char *key = fbw_format("%zu:%s", strlen(path), path);
    for (enum fbw_parameter parameter = 0; parameter < FBW_PARAMETER_COUNT; parameter++) {
        const char *text = query->text[parameter];
        if (text) {
            char *longer = fbw_format("%s %d=%zu:%s", key, (int)parameter, strlen(text), text);
            free(key);
            key = longer;
        }
    }
    return key;
}

void fbw_query_clear(struct fbw_query *query)
{
    for (enum fbw_parameter parameter = 0; parameter < FBW_PARAMETER_COUNT; parameter++)
        free(query->text[parameter]);
    *query = (struct fbw_query){0};
}

#include "coordinator/output/terminal.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "common/hostlist.h"

void fbw_write_inert(FILE *out, const char *format, ...)
{
    struct fbw_string_stream stream;
    va_list args;
    va_start(args, format);
    vfprintf(fbw_string_begin(&stream), format, args);
    va_end(args);
    char *line = fbw_string_end(&stream);
    fbw_blank_controls(line);
    fprintf(out, "%s\n", line);
    free(line);
}

struct fbw_ago_text fbw_ago(time_t oldest, time_t newest, time_t now)
{
    enum { JUST_NOW_S = 60 };
    struct fbw_ago_text ago = {"just now"};
    struct fbw_time_text most = fbw_format_age(difftime(now, oldest));
    struct fbw_time_text least = fbw_format_age(difftime(now, newest));
    if (now - oldest < JUST_NOW_S)
        return ago;
    if (now - newest < JUST_NOW_S)
        snprintf(ago.text, sizeof ago.text, "between %s ago and just now", most.text);
    else if (strcmp(most.text, least.text) != 0)
        snprintf(ago.text, sizeof ago.text, "between %s and %s ago", most.text, least.text);
    else
        snprintf(ago.text, sizeof ago.text, "%s ago", most.text);
    return ago;
}

char *fbw_fold_briefly(const struct fbw_strings *hosts, size_t width)
{
    char *folded = fbw_hostlist_fold(hosts);
    const char *cut = width && strlen(folded) > width ? strchr(folded + width, ',') : NULL;
    if (!cut)
        return folded;
    char *brief = fbw_format("%.*s,...", (int)(cut - folded), folded);
    free(folded);
    return brief;
}

const char *fbw_text_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "-";
}

double fbw_number_at(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

bool fbw_flag_at(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

struct fbw_time_text fbw_age_at(const json_t *object, const char *key, time_t now)
{
    time_t when = 0;
    struct fbw_error ignored;
    fbw_json_get_time(object, key, &when, &ignored);
    return when ? fbw_format_age(difftime(now, when)) : (struct fbw_time_text){"-"};
}

char *fbw_list_at(const json_t *object, const char *key)
{
    struct fbw_strings items = {0};
    struct fbw_error ignored;
    fbw_json_get_strings(object, key, &items, &ignored);
    char *joined = fbw_strings_join(&items, ", ");
    fbw_strings_clear(&items);
    return joined;
}

struct fbw_cell fbw_cell_of(double number, const char *suffix)
{
    struct fbw_cell cell = {"-"};
    int decimals = number >= 10 || number <= 0 ? 1 : (int)fmin(2 - floor(log10(number)), 6);
    if (isfinite(number))
        snprintf(cell.text, sizeof cell.text, "%.*f%s", decimals, number, suffix);
    return cell;
}

char *fbw_row_subject(const json_t *row)
{
    const char *host = fbw_text_at(row, "host");
    const json_t *pair = json_object_get(row, "pair");
    if (pair)
        return fbw_format("%s GPU %lld to %lld", host, json_integer_value(json_array_get(pair, 0)),
                          json_integer_value(json_array_get(pair, 1)));
    if (json_object_get(row, "port"))
        return fbw_format("%s port %s", host, fbw_text_at(row, "port"));
    double index = fbw_number_at(row, "index");
    return isnan(index) ? fbw_strdup(host) : fbw_format("%s GPU %.0f", host, index);
}

static void write_gpus(FILE *out, const json_t *gpus)
{
    size_t count = json_array_size(gpus);
    for (size_t first = 0, last = 0; first < count; first = ++last) {
        json_int_t from = json_integer_value(json_array_get(gpus, first)), to = from;
        while (last + 1 < count && json_integer_value(json_array_get(gpus, last + 1)) - 1 == to)
            to = json_integer_value(json_array_get(gpus, ++last));
        fprintf(out, "%s%lld", first ? "," : count > 1 ? " GPUs " : " GPU ", from);
        if (to > from)
            fprintf(out, "-%lld", to);
    }
}

char *fbw_finding_place(const json_t *finding)
{
    enum { HOSTS_WIDTH = 40 };
    struct fbw_strings hosts = {0};
    struct fbw_error ignored;
    fbw_json_get_strings(finding, "hosts", &hosts, &ignored);
    char *folded = fbw_fold_briefly(&hosts, HOSTS_WIDTH), *ports = fbw_list_at(finding, "ports");
    bool has_host = json_object_get(finding, "host");

    struct fbw_string_stream stream;
    FILE *out = fbw_string_begin(&stream);
    if (json_object_get(finding, "switch"))
        fprintf(out, "switch %s", fbw_text_at(finding, "switch"));
    else
        fputs(has_host ? fbw_text_at(finding, "host") : *folded ? folded : "the network", out);
    write_gpus(out, json_object_get(finding, "gpus"));
    if (*ports)
        fprintf(out, "%s%s %s", has_host ? " port" : ", rail",
                fbw_plural(json_array_size(json_object_get(finding, "ports"))), ports);
    free(ports);
    free(folded);
    fbw_strings_clear(&hosts);
    return fbw_string_end(&stream);
}

char *fbw_row_test(const json_t *row)
{
    const json_t *pair = json_object_get(row, "pair");
    if (!pair)
        return fbw_strdup(fbw_text_at(row, "test"));
    return fbw_format("%s %lld to %lld", fbw_text_at(row, "test"),
                      json_integer_value(json_array_get(pair, 0)),
                      json_integer_value(json_array_get(pair, 1)));
}

void fbw_write_passes(FILE *out, int indent, const json_t *evidence)
{
    double passes = fbw_number_at(evidence, "passes");
    if (passes > 1 && json_object_get(evidence, "failed_passes"))
        fprintf(out, "%*sIt showed in %.0f of %.0f passes.\n", indent, "",
                fbw_number_at(evidence, "failed_passes"), passes);
}

void fbw_write_evidence(FILE *out, const json_t *evidence)
{
    fbw_write_passes(out, 4, evidence);
    const json_t *symptoms = json_object_get(evidence, "explains");
    struct fbw_strings codes = {0};
    for (size_t i = 0; i < json_array_size(symptoms); i++) {
        const json_t *symptom = json_array_get(symptoms, i);
        const char *code = fbw_text_at(symptom, "code");
        if (fbw_strings_contain(&codes, code))
            continue;
        fbw_strings_add(&codes, code);
        fbw_write_inert(out, "    As a result: %s", fbw_text_at(symptom, "summary"));
    }
    fbw_strings_clear(&codes);
}

void fbw_write_provenance(FILE *out, const json_t *object)
{
    const json_t *policy = json_object_get(object, "policy");
    const char *version = fbw_text_at(object, "version");
    if (json_object_size(policy) == 0)
        fprintf(out, "Judged by fleetbw %s with the default policy.\n", version);
    else
        fbw_write_inert(out, "Judged by fleetbw %s with the policy %s (CRC-32 %s).", version,
                        fbw_text_at(policy, "file"), fbw_text_at(policy, "crc32"));
}

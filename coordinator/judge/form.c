#include "coordinator/judge/form.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/memory.h"

enum { WORD_MAX = 60, LISTED_NAMES_MAX = 16 };

/* Levenshtein's distance. Letters left off the end cost little: units are what people forget. */
static double distance(const char *word, const char *name)
{
    size_t length = strnlen(word, WORD_MAX);
    double row[WORD_MAX + 1];
    for (size_t i = 0; i <= length; i++)
        row[i] = (double)i;
    for (; *name; name++) {
        double diagonal = row[0]++;
        for (size_t i = 1; i <= length; i++) {
            double replace = diagonal + (tolower((unsigned char)word[i - 1]) != *name);
            diagonal = row[i];
            row[i] = fmin(replace, fmin(row[i - 1] + 1, row[i] + (i == length ? 0.25 : 1)));
        }
    }
    return row[length];
}

/* People seldom get the first letter wrong, so a word that starts otherwise must be closer. */
const char *fbw_near_name(const char *word, const char *const *names, size_t count)
{
    const char *nearest = NULL;
    double least = INFINITY;
    double length = (double)strnlen(word, WORD_MAX);
    for (size_t i = 0; i < count; i++) {
        double edits = distance(word, names[i]);
        double allowed = strncasecmp(word, names[i], 1) == 0 ? (length + 2) / 3 : length / 5;
        if (edits <= allowed && edits < least) {
            nearest = names[i];
            least = edits;
        }
    }
    return nearest;
}

static int refuse_word(const char *what, const char *word, const char *const *names, size_t count,
                       struct fbw_error *err)
{
    const char *near = fbw_near_name(word, names, count);
    char *all = fbw_strings_join(&(struct fbw_strings){(char **)names, count}, ", ");
    char *hint = near                        ? fbw_format("the nearest valid one is \"%s\"", near)
                 : count <= LISTED_NAMES_MAX ? fbw_format("the valid ones here are %s", all)
                                             : fbw_strdup("the manual lists the valid ones");
    fbw_error_set(err, "unknown %s \"%.*s\"; %s", what, WORD_MAX, word, hint);
    free(hint);
    free(all);
    return -1;
}

int fbw_find_word(const char *what, const char *word, const char *const *names, size_t count,
                  int *found, struct fbw_error *err)
{
    char *copy = fbw_strdup(word);
    const char *bare = fbw_trim(copy);
    int status = fbw_choose(what, bare, names, count, found, err);
    if (status < 0)
        refuse_word(what, bare, names, count, err);
    free(copy);
    return status;
}

static int respell(json_t *object, const char *const *keys, size_t count, struct fbw_error *err)
{
    json_t *typed = json_copy(object);
    json_object_clear(object);
    int status = 0;
    for (void *at = json_object_iter(typed); at && status == 0;
         at = json_object_iter_next(typed, at)) {
        int found = 0;
        status = fbw_find_word("key", json_object_iter_key(at), keys, count, &found, err);
        if (status == 0 && json_object_get(object, keys[found]))
            status = fbw_fail(err, "\"%s\" is given twice", keys[found]);
        if (status == 0)
            json_object_set(object, keys[found], json_object_iter_value(at));
    }
    json_decref(typed);
    return status;
}

static int read_field(json_t *object, const struct fbw_field *field, void *into,
                      struct fbw_error *err)
{
    json_t *value = json_object_get(object, field->key);
    if (!value || json_is_null(value))
        return field->required ? fbw_fail(err, "it needs \"%s\"", field->key) : 0;
    if (field->digits_are_text && json_is_integer(value)) {
        value = json_sprintf("%" JSON_INTEGER_FORMAT, json_integer_value(value));
        json_object_set_new(object, field->key, value);
    }
    if (!field->read || field->read(field, value, (char *)into + field->offset, err) == 0)
        return 0;
    /* An error about an entry of a list starts with its index, which follows the key directly. */
    struct fbw_error inner = *err;
    return fbw_fail(err, "%s%s%.500s", field->key, inner.text[0] == '[' ? "" : ": ", inner.text);
}

int fbw_read_form(json_t *object, const struct fbw_field *fields, size_t count, void *into,
                  struct fbw_error *err)
{
    if (!json_is_object(object))
        return fbw_fail(err, "it must be an object, in braces");
    const char **keys = fbw_alloc(count, sizeof *keys);
    for (size_t i = 0; i < count; i++)
        keys[i] = fields[i].key;
    int status = respell(object, keys, count, err);
    free(keys);
    for (size_t i = 0; i < count && status == 0; i++)
        status = read_field(object, &fields[i], into, err);
    return status;
}

/* GB/s and Gb/s differ by eight, so there the letter case counts. */
static bool confuses_bits_and_bytes(const char *typed, const char *unit)
{
    return strcasecmp(unit, "GB/s") == 0 && typed[0] == 'G' && typed[1] != unit[1];
}

static bool is_spelling_of(const char *typed, const char *unit)
{
    return unit && strcasecmp(typed, unit) == 0 && !confuses_bits_and_bytes(typed, unit);
}

static bool is_unit_of(const char *key, const char *unit)
{
    static const char *const units[][2] = {
        {"_percent", "%"},
        {"_w", "W"},
        {"_mib", "MiB"},
        {"_mhz", "MHz"},
        {"_c", "C"},
        {"_bits", "bits"},
        {"_gb_per_s", "GB/s"},
        {"_gbit_per_s", "Gb/s"},
        {"_gbit_per_s", "Gbit/s"},
        {"_gbit_per_s", "G"},
        {"_width", "x"},
        {"_width", "lanes"},
    };
    for (size_t i = 0; i < FBW_COUNT(units); i++) {
        size_t length = strlen(units[i][0]);
        if (strlen(key) > length && strcmp(key + strlen(key) - length, units[i][0]) == 0 &&
            is_spelling_of(unit, units[i][1]))
            return true;
    }
    return false;
}

/* A link is written with words before its numbers: "PCIe Gen5", "x16". */
static const char *after_prefixes(const char *key, const char *text)
{
    static const char *const prefixes[][2] = {
        {"pcie_gen", "PCIe"}, {"pcie_gen", "Gen"}, {"pcie_width", "x"}, {"pcie_width", "×"}};
    for (size_t i = 0; i < FBW_COUNT(prefixes); i++) {
        size_t length = strlen(prefixes[i][1]);
        if (strcmp(key, prefixes[i][0]) == 0 && strncasecmp(text, prefixes[i][1], length) == 0)
            text += length + strspn(text + length, " ");
    }
    return text;
}

static int parse_number(const struct fbw_field *field, const char *text, double *number,
                        struct fbw_error *err)
{
    const char *digits = after_prefixes(field->key, text);
    char *end;
    *number = strtod(digits, &end);
    bool is_decimal = end > digits && end <= digits + strspn(digits, "0123456789+-.eE");
    if (is_decimal && *end == ',')
        return fbw_fail(err,
                        "the comma in '%.60s' could mark decimals or thousands; write a "
                        "number like 1250.5",
                        text);
    const char *unit = end + strspn(end, " ");
    if (is_decimal && (!*unit || is_unit_of(field->key, unit) || is_spelling_of(unit, field->unit)))
        return 0;
    return field->unit ? fbw_fail(err, "'%.60s' is not a number of %s", text, field->unit)
                       : fbw_fail(err, "'%.60s' is not a plain number", text);
}

FBW_READER(fbw_read_number)
{
    double number = json_number_value(value);
    const char *text = NULL;
    if (!json_is_number(value) && !json_is_string(value))
        return fbw_fail(err, "it must be a number");
    if (json_is_string(value) && (fbw_read_text(field, value, &text, err) < 0 ||
                                  parse_number(field, text, &number, err) < 0))
        return -1;
    if (number < field->least || number > field->most)
        return fbw_fail(err, "%.10g is not from %.10g to %.10g", number, field->least, field->most);
    *(double *)place = number;
    return 0;
}

FBW_READER(fbw_read_whole)
{
    const double *number = place;
    if (fbw_read_number(field, value, place, err) < 0)
        return -1;
    return *number == floor(*number) ? 0 : fbw_fail(err, "%.10g is not a whole number", *number);
}

FBW_READER(fbw_read_flag)
{
    static const char *const words[] = {"false", "true", "no", "yes"};
    const char *text = NULL;
    int choice = json_is_true(value);
    if (!json_is_boolean(value) &&
        (fbw_read_text(field, value, &text, err) < 0 ||
         fbw_choose("it", text, words, FBW_COUNT(words), &choice, err) < 0))
        return fbw_fail(err, "it must be true or false");
    *(double *)place = choice % 2;
    return 0;
}

FBW_READER(fbw_read_text)
{
    if (json_is_array(value))
        return fbw_fail(err, "it takes one value, and not a list");
    if (!json_is_string(value))
        return fbw_fail(err, "it must be text, in quotes");
    char *copy = fbw_strdup(json_string_value(value));
    json_string_set(value, fbw_trim(copy));
    free(copy);
    *(const char **)place = json_string_value(value);
    return json_string_length(value) ? 0 : fbw_fail(err, "it is empty");
}

int fbw_read_texts(json_t *value, char **joined, struct fbw_error *err)
{
    bool is_list = json_is_array(value);
    size_t count = is_list ? json_array_size(value) : 1;
    struct fbw_strings texts = {0};
    int status = count ? 0 : fbw_fail(err, "the list is empty");
    for (size_t i = 0; i < count && status == 0; i++) {
        const char *text = NULL;
        status = fbw_read_text(NULL, is_list ? json_array_get(value, i) : value, &text, err);
        if (status == 0)
            fbw_strings_add(&texts, text);
        else if (is_list)
            fbw_error_prefix(err, "[%zu]", i);
    }
    *joined = status == 0 ? fbw_strings_join(&texts, ",") : NULL;
    fbw_strings_clear(&texts);
    return status;
}

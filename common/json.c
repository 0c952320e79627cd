#include "common/json.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "common/file.h"
#include "common/memory.h"

int fbw_json_parse(const char *text, size_t size, json_t **object, struct fbw_error *err)
{
    if (size >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0) {
        text += 3;
        size -= 3;
    }
    *object = NULL;
    if (size == 0)
        return fbw_fail(err, "it is empty");
    if (memchr(text, '\0', size))
        return fbw_fail(err, "it holds NUL bytes: it is damaged, or was not saved as UTF-8");

    json_error_t cause;
    json_t *value = json_loadb(text, size, JSON_REJECT_DUPLICATES, &cause);
    if (!value)
        return fbw_fail(err, "line %d, column %d: %s", cause.line, cause.column, cause.text);
    if (!json_is_object(value)) {
        json_decref(value);
        return fbw_fail(err, "it is a list, not a JSON object");
    }
    *object = value;
    return 0;
}

int fbw_json_load(const char *path, size_t limit, json_t **object, struct fbw_error *err)
{
    char *text;
    size_t size;
    if (fbw_read_file(path, limit, &text, &size, err) < 0)
        return -1;
    int status = fbw_json_parse(text, size, object, err);
    free(text);
    return status < 0 ? fbw_fail_in(err, "%s", path) : 0;
}

char *fbw_json_dump(json_t *value)
{
    char *text = fbw_allocated(json_dumps(value, FBW_JSON_FLAGS));
    json_decref(value);
    return text;
}

int fbw_json_save(const char *path, json_t *value, struct fbw_error *err)
{
    char *text = fbw_json_dump(value);
    size_t size = strlen(text);
    text[size] = '\n';
    int status = fbw_write_file(path, text, size + 1, 0666, err);
    free(text);
    return status;
}

json_t *fbw_json_number(double number)
{
    if (!isfinite(number))
        return json_null();
    if (number == floor(number) && fabs(number) < 1e15)
        return json_integer((json_int_t)number);
    return json_real(number);
}

json_t *fbw_json_text(const char *text)
{
    if (!text)
        return json_null();
    json_t *value = json_string(text);
    if (value)
        return value;
    /* File names, firmware strings and messages cut to length need not be UTF-8. */
    char *ascii = fbw_strdup(text);
    for (char *c = ascii; *c; c++)
        if (*c & 0x80)
            *c = '?';
    value = json_string(ascii);
    free(ascii);
    return value;
}

json_t *fbw_json_time(time_t when)
{
    return when ? json_string(fbw_format_time(when).text) : json_null();
}

json_t *fbw_json_numbers(const double *numbers, size_t count)
{
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(array, fbw_json_number(numbers[i]));
    return array;
}

json_t *fbw_json_strings(const struct fbw_strings *list)
{
    json_t *array = json_array();
    for (size_t i = 0; i < list->count; i++)
        json_array_append_new(array, fbw_json_text(list->items[i]));
    return array;
}

void fbw_json_put(json_t *object, const char *key, json_t *value)
{
    if (value && !json_is_null(value))
        json_object_set_new(object, key, value);
}

static json_type kind_of(const json_t *value)
{
    return json_is_number(value) ? JSON_REAL : json_is_boolean(value) ? JSON_TRUE : value->type;
}

int fbw_json_get(const json_t *object, const char *key, json_type type, json_t **borrowed,
                 struct fbw_error *err)
{
    static const char *const kinds[JSON_NULL + 1] = {
        [JSON_OBJECT] = "an object", [JSON_ARRAY] = "a list",       [JSON_STRING] = "text",
        [JSON_REAL] = "a number",    [JSON_TRUE] = "true or false",
    };
    json_t *value = json_object_get(object, key);
    if (!value || json_is_null(value))
        return 0;
    if (kind_of(value) != type)
        return fbw_fail(err, "\"%s\" is %s, not %s", key, kinds[kind_of(value)], kinds[type]);
    *borrowed = value;
    return 0;
}

int fbw_json_get_number(const json_t *object, const char *key, double *number,
                        struct fbw_error *err)
{
    json_t *value = NULL;
    int status = fbw_json_get(object, key, JSON_REAL, &value, err);
    if (value)
        *number = json_number_value(value);
    return status;
}

int fbw_json_get_int(const json_t *object, const char *key, int *number, struct fbw_error *err)
{
    double real = NAN;
    int status = fbw_json_get_number(object, key, &real, err);
    if (isnan(real))
        return status;
    if (real != floor(real) || real < 0 || real > INT_MAX)
        return fbw_fail(err, "\"%s\" is %g, not a whole number from 0 to %d", key, real, INT_MAX);
    *number = (int)real;
    return 0;
}

int fbw_json_get_bool(const json_t *object, const char *key, bool *flag, struct fbw_error *err)
{
    json_t *value = NULL;
    int status = fbw_json_get(object, key, JSON_TRUE, &value, err);
    if (value)
        *flag = json_is_true(value);
    return status;
}

int fbw_json_get_text(const json_t *object, const char *key, char **owned, struct fbw_error *err)
{
    json_t *value = NULL;
    int status = fbw_json_get(object, key, JSON_STRING, &value, err);
    if (value)
        fbw_set_text(owned, json_string_value(value));
    return status;
}

int fbw_json_get_time(const json_t *object, const char *key, time_t *when, struct fbw_error *err)
{
    json_t *value = NULL;
    int status = fbw_json_get(object, key, JSON_STRING, &value, err);
    if (value && fbw_parse_time(json_string_value(value), when, err) < 0)
        return fbw_fail_in(err, "\"%s\"", key);
    return status;
}

int fbw_json_get_strings(const json_t *object, const char *key, struct fbw_strings *list,
                         struct fbw_error *err)
{
    json_t *array = NULL;
    int status = fbw_json_get(object, key, JSON_ARRAY, &array, err);
    for (size_t i = 0; i < json_array_size(array); i++) {
        const char *text = json_string_value(json_array_get(array, i));
        if (!text)
            return fbw_fail(err, "\"%s\"[%zu] is not text", key, i);
        fbw_strings_add(list, text);
    }
    return status;
}

int fbw_json_get_choice(const json_t *object, const char *key, const char *const *names,
                        size_t count, int *choice, struct fbw_error *err)
{
    json_t *value = NULL;
    int status = fbw_json_get(object, key, JSON_STRING, &value, err);
    return value ? fbw_choose(key, json_string_value(value), names, count, choice, err) : status;
}

int fbw_json_check_schema(const json_t *object, const char *expected, struct fbw_error *err)
{
    const char *schema = json_string_value(json_object_get(object, "schema"));
    if (!schema)
        return fbw_fail(err, "it has no \"schema\"; expected \"%s\"", expected);
    if (strcmp(schema, expected) == 0)
        return 0;
    if (strncmp(schema, expected, strcspn(expected, "/") + 1) == 0 &&
        strverscmp(schema, expected) > 0)
        return fbw_fail(err, "its schema \"%.60s\" is newer than \"%s\"; upgrade fleetbw", schema,
                        expected);
    return fbw_fail(err, "its schema is \"%.60s\", not \"%s\"", schema, expected);
}

/* Our conventions on top of Jansson: unknown is null or absent, and 8 equals 8.0. */
#ifndef FBW_JSON_H
#define FBW_JSON_H

#include <jansson.h>
#include <time.h>

#include "common/text.h"

#define FBW_JSON_FLAGS (JSON_COMPACT | JSON_REAL_PRECISION(7))

/* Parses an object, after any byte-order mark. A repeated key is an error. */
int fbw_json_parse(const char *text, size_t size, json_t **object, struct fbw_error *err);

/* The same from a file of at most `limit` bytes; the error names the file. */
int fbw_json_load(const char *path, size_t limit, json_t **object, struct fbw_error *err);

/* Writes by atomic rename. Takes the reference. */
int fbw_json_save(const char *path, json_t *value, struct fbw_error *err);

/* One line of JSON without a newline. Takes the reference. */
char *fbw_json_dump(json_t *value);

/* New references; JSON null for NAN, NULL and time 0. */
json_t *fbw_json_number(double number);
json_t *fbw_json_text(const char *text);
json_t *fbw_json_time(time_t when);
json_t *fbw_json_numbers(const double *numbers, size_t count);
json_t *fbw_json_strings(const struct fbw_strings *list);

/* Sets a member unless the value is null. Takes the reference. */
void fbw_json_put(json_t *object, const char *key, json_t *value);

/* Readers of one member. An absent or null member succeeds and leaves the output as it was; one of
 * another type fails, naming the key. */
int fbw_json_get(const json_t *object, const char *key, json_type type, json_t **borrowed,
                 struct fbw_error *err); /* JSON_REAL is any number, JSON_TRUE any boolean. */
int fbw_json_get_number(const json_t *object, const char *key, double *number,
                        struct fbw_error *err);
int fbw_json_get_int(const json_t *object, const char *key, int *number, struct fbw_error *err);
int fbw_json_get_bool(const json_t *object, const char *key, bool *flag, struct fbw_error *err);
int fbw_json_get_text(const json_t *object, const char *key, char **owned, struct fbw_error *err);
int fbw_json_get_time(const json_t *object, const char *key, time_t *when, struct fbw_error *err);
int fbw_json_get_strings(const json_t *object, const char *key, struct fbw_strings *list,
                         struct fbw_error *err);
int fbw_json_get_choice(const json_t *object, const char *key, const char *const *names,
                        size_t count, int *choice, struct fbw_error *err);

/* Checks that the `schema` member is `expected`, telling a newer version from another format. */
int fbw_json_check_schema(const json_t *object, const char *expected, struct fbw_error *err);

#endif

#include "coordinator/judge/policy_edit.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/json_token.h"
#include "common/memory.h"
#include "coordinator/judge/settings.h"

/* A value of a valid document. */
struct span {
    const char *start, *end;
    const char *last_item; /* Where its last entry or member starts, if it has any. */
    const char *last_item_end;
};

static struct span span_from(struct fbw_json_token token)
{
    struct span span = {.start = token.start, .last_item_end = token.end};
    bool item_begins = false;
    for (int depth = 0;; token = fbw_json_next_token(token)) {
        depth -= strchr("]}", *token.start) != NULL;
        if (depth > 0 && item_begins)
            span.last_item = token.start;
        depth += strchr("[{", *token.start) != NULL;
        if (depth == 0)
            break;
        item_begins = depth == 1 && strchr("[{,", *token.start);
        span.last_item_end = token.end;
    }
    span.end = token.end;
    return span;
}

static bool is_key(struct fbw_json_token token, const char *name)
{
    json_t *key = json_loadb(token.start, (size_t)(token.end - token.start), JSON_DECODE_ANY, NULL);
    char *typed = fbw_strdup(json_string_value(key));
    bool is_same = typed && strcasecmp(fbw_trim(typed), name) == 0;
    free(typed);
    json_decref(key);
    return is_same;
}

/* Its start is NULL if the object has no such member. */
static struct span find_member(struct fbw_json_token brace, const char *name)
{
    struct fbw_json_token key = fbw_json_next_token(brace);
    while (*key.start == '"') {
        struct span value = span_from(fbw_json_next_token(fbw_json_next_token(key)));
        if (is_key(key, name))
            return value;
        struct fbw_json_token comma =
            fbw_json_next_token((struct fbw_json_token){.end = value.end});
        key = fbw_json_next_token(comma);
    }
    return (struct span){0};
}

/* The blanks before a place, from their last line end on. They set the next item in line. */
static char *gap_before(const char *place)
{
    const char *start = place;
    while (start[-1] == ' ' || start[-1] == '\t')
        start--;
    if (start[-1] != '\n')
        return fbw_strdup(" ");
    start -= start[-2] == '\r' ? 2 : 1;
    return fbw_format("%.*s", (int)(place - start), start);
}

static char *spliced(const char *text, const char *start, const char *end, char *new_part)
{
    char *edited = fbw_format("%.*s%s%s", (int)(start - text), text, new_part, end);
    free(new_part);
    return edited;
}

static char *with_item(const char *text, struct span container, const char *item)
{
    char *gap = container.last_item ? gap_before(container.last_item) : NULL;
    char *addition = gap ? fbw_format(",%s%s", gap, item) : fbw_strdup(item);
    free(gap);
    return spliced(text, container.last_item_end, container.last_item_end, addition);
}

static char *with_waiver(const char *text, const char *entry)
{
    struct fbw_json_token brace = fbw_json_first_token(text);
    struct span old = find_member(brace, "waivers");
    if (old.start && *old.start == '[' && old.last_item)
        return with_item(text, old, entry);
    if (old.start && *old.start == '{')
        return spliced(text, old.start, old.end,
                       fbw_format("[%.*s, %s]", (int)(old.end - old.start), old.start, entry));

    const char *line_end = strchr(text, '\r') ? "\r\n" : "\n";
    char *list = fbw_format("[%s    %s%s  ]", line_end, entry, line_end);
    if (old.start)
        return spliced(text, old.start, old.end, list);
    char *member = fbw_format("\"waivers\": %s", list);
    char *edited = with_item(text, span_from(brace), member);
    free(member);
    free(list);
    return edited;
}

static bool is_same_but_for_comment(json_t *a, json_t *b)
{
    json_t *bare[] = {json_copy(a), json_copy(b)};
    json_object_del(bare[0], "comment");
    json_object_del(bare[1], "comment");
    bool is_same = json_equal(bare[0], bare[1]);
    json_decref(bare[0]);
    json_decref(bare[1]);
    return is_same;
}

static bool has_waiver(const struct fbw_policy *policy, json_t *waiver)
{
    json_t *list = json_object_get(policy->document, "waivers");
    for (size_t i = 0; i < json_array_size(list); i++)
        if (is_same_but_for_comment(json_array_get(list, i), waiver))
            return true;
    return is_same_but_for_comment(list, waiver);
}

static int validate(const char *text, struct fbw_error *err)
{
    struct fbw_policy *policy = NULL;
    if (strlen(text) > FBW_POLICY_BYTES_MAX)
        return fbw_fail(err, "it would be larger than %d KiB; remove the waivers that have expired",
                        FBW_POLICY_BYTES_MAX >> 10);
    int status = fbw_policy_decode(text, strlen(text), &policy, err);
    fbw_policy_destroy(policy);
    return status;
}

int fbw_policy_add_waiver(const char *text, size_t size, json_t *waiver, char **edited,
                          struct fbw_error *err)
{
    static const char empty[] = "{\n  \"schema\": \"" FBW_POLICY_SCHEMA "\"\n}\n";
    struct fbw_policy *policy;
    *edited = NULL;
    if (fbw_policy_decode(size ? text : empty, size ? size : strlen(empty), &policy, err) < 0)
        return -1;
    bool is_there = has_waiver(policy, waiver);
    fbw_policy_destroy(policy);
    if (is_there)
        return 0;
    char *entry = fbw_allocated(json_dumps(waiver, 0));
    *edited = with_waiver(size ? text : empty, entry);
    free(entry);
    if (validate(*edited, err) == 0)
        return 0;
    fbw_set_text(edited, NULL);
    return -1;
}

/* Names a slip in a JSON file in the words of the person who made it. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "common/json_token.h"
#include "common/memory.h"
#include "coordinator/judge/form.h"

/* The token at which Jansson gave up. */
struct slip {
    json_error_t cause;
    struct fbw_json_token token, previous; /* `previous.start` is NULL at the first. */
};

static bool is_one_of(struct fbw_json_token token, const char *characters)
{
    return token.start && *token.start && strchr(characters, *token.start);
}

static bool holds(struct fbw_json_token token, const char *text)
{
    return memmem(token.start, (size_t)(token.end - token.start), text, strlen(text)) != NULL;
}

static const char *explain_string(const struct slip *slip)
{
    if (slip->token.end - slip->token.start < 2 || slip->token.end[-1] != '"')
        return "a closing quote is missing";
    if (holds(slip->token, "\\u0000") && strstr(slip->cause.text, "NUL"))
        return "text cannot hold the character \\u0000";
    if (strstr(slip->cause.text, "escape"))
        return "a backslash in text must be doubled";
    if (json_error_code(&slip->cause) == json_error_duplicate_key)
        return "this key is given twice; join the two into one";
    return NULL;
}

static const char *explain_word(const struct slip *slip)
{
    struct fbw_json_token word = slip->token;
    if (*word.start == '\'' || holds(word, "\u201c") || holds(word, "\u2018"))
        return "text must stand in straight double quotes";
    if (holds(word, "\u00a0"))
        return "there is a no-break space; replace it with a plain one";
    if (is_one_of(fbw_json_next_token(word), ":") && is_one_of(slip->previous, "{,"))
        return "a key must stand in double quotes";
    if (isdigit((unsigned char)*word.start) && is_one_of(slip->previous, ",") &&
        isdigit((unsigned char)word.start[-2]))
        return "a number takes a decimal point, and no comma";
    if (is_one_of(slip->previous, ":[,"))
        return "anything but a plain number, true, false or null must stand in double quotes";
    return NULL;
}

/* What is out of place, by what Jansson wanted there. */
static const char *explain_structure(const struct slip *slip)
{
    bool wants_key = fbw_starts_with(slip->cause.text, "string or '}' expected");
    bool is_in_list = fbw_starts_with(slip->cause.text, "']' expected");
    bool is_in_object = fbw_starts_with(slip->cause.text, "'}' expected");
    if (isalnum((unsigned char)*slip->token.start) &&
        (slip->token.start[-1] == '"' || *slip->token.end == '"'))
        return "a double quote is missing, or there is one too many";
    if (wants_key && is_one_of(slip->previous, ",") && is_one_of(slip->token, "{"))
        return "several entries must stand in a list, between [ and ]";
    if (wants_key)
        return "a key in double quotes must follow each { and each comma";
    if (is_in_list && is_one_of(slip->token, ":"))
        return "the keys of a list's entry must stand between { and }";
    if (is_in_list && is_one_of(slip->token, "}"))
        return "a ] is missing before a }";
    if (is_in_object && is_one_of(slip->token, "]"))
        return "a } is missing before a ]";
    if (is_in_list || is_in_object)
        return "only a comma or a closing bracket may follow a value";
    return fbw_starts_with(slip->cause.text, "unexpected token") ? "a value is missing" : NULL;
}

/* NULL where Jansson's own words must do. It may move the token back to the true culprit. */
static const char *explain(struct slip *slip)
{
    bool is_word = *slip->token.start && !is_one_of(slip->token, "{}[]:,\"");
    if (json_error_code(&slip->cause) == json_error_invalid_utf8)
        return "this line is not UTF-8; save the file as that";
    if (is_word &&
        (holds(slip->token, "#") || holds(slip->token, "//") || holds(slip->token, "/*")))
        return "JSON has no comments; remove this one, or make it the value of a \"comment\" key";
    if (!slip->previous.start)
        return "the file must be JSON, which starts with {";
    if (json_error_code(&slip->cause) == json_error_end_of_input_expected)
        return "more follows the } that ends the file; look for a } too many";
    if (is_one_of(slip->previous, ",") && is_one_of(slip->token, "]},")) {
        slip->token = slip->previous;
        return "there is a comma with nothing after it; remove it";
    }
    const char *words = is_word                        ? explain_word(slip)
                        : is_one_of(slip->token, "\"") ? explain_string(slip)
                                                       : NULL;
    if (words)
        return words;
    if (!*slip->token.start) {
        slip->token = slip->previous;
        return "the file ends before a } or ] is closed";
    }
    if (fbw_starts_with(slip->cause.text, "':' expected"))
        return "a colon must follow the key";
    if (is_one_of(slip->token, "\"{[") && !is_one_of(slip->previous, "{[:,") &&
        strstr(slip->cause.text, "expected")) {
        slip->token = slip->previous;
        return "a comma is missing after the value";
    }
    return explain_structure(slip);
}

static int line_of(const char *text, const char *place)
{
    int line = 1;
    for (; text < place; text++)
        line += *text == '\n';
    return line;
}

static void reword(const char *text, struct fbw_error *err)
{
    struct slip slip = {.token = fbw_json_first_token(text)};
    const char *start = slip.token.start;
    json_t *value = json_loads(start, JSON_REJECT_DUPLICATES, &slip.cause);
    json_decref(value);
    if (value || !*start)
        return;
    bool is_cut_short = strstr(slip.cause.text, "near end of file");
    while (*slip.token.start && (is_cut_short || slip.token.end < start + slip.cause.position)) {
        struct fbw_json_token next = fbw_json_next_token(slip.token);
        if (!is_cut_short && next.start >= start + slip.cause.position)
            break;
        slip.previous = slip.token;
        slip.token = next;
    }
    const char *words = explain(&slip);
    if (words)
        fbw_error_set(err, "line %d: %s", line_of(text, slip.token.start), words);
}

int fbw_parse_form(const char *bytes, size_t size, json_t **object, struct fbw_error *err)
{
    if (fbw_json_parse(bytes, size, object, err) == 0)
        return 0;
    char *text = fbw_allocated(strndup(bytes, size));
    if (strlen(text) == size)
        reword(text, err);
    free(text);
    return -1;
}

#include "common/json_token.h"

#include <string.h>

#include "common/text.h"

#define BLANKS " \t\r\n"
#define PUNCTUATION "{}[]:,"

static const char *end_of_string(const char *quote)
{
    const char *c = quote + 1;
    while (*c && *c != '"' && *c != '\n')
        c += c[0] == '\\' && c[1] ? 2 : 1;
    return c + (*c == '"');
}

struct fbw_json_token fbw_json_next_token(struct fbw_json_token token)
{
    const char *start = token.end + strspn(token.end, BLANKS);
    if (*start == '"')
        return (struct fbw_json_token){start, end_of_string(start)};
    size_t length = strcspn(start, BLANKS PUNCTUATION "\"");
    return (struct fbw_json_token){start, start + (length || !*start ? length : 1)};
}

struct fbw_json_token fbw_json_first_token(const char *text)
{
    const char *start = text + fbw_byte_order_mark_length(text);
    return fbw_json_next_token((struct fbw_json_token){start, start});
}

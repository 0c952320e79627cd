/* Walks the text of a JSON file that a person keeps, where its layout matters. The text ends with a
 * NUL, and need not be valid. */
#ifndef FBW_JSON_TOKEN_H
#define FBW_JSON_TOKEN_H

/* A string with its quotes, one of {}[]:, or a run of anything else but blanks. After the last one,
 * `start` and `end` both point at the NUL. */
struct fbw_json_token {
    const char *start, *end;
};

/* Steps over a byte-order mark. */
struct fbw_json_token fbw_json_first_token(const char *text);
struct fbw_json_token fbw_json_next_token(struct fbw_json_token token);

#endif

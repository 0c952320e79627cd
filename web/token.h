/* The secret that a request must carry. No message ever quotes it. */
#ifndef FBW_TOKEN_H
#define FBW_TOKEN_H

#include <stdbool.h>

#include "common/error.h"

/* Unless the file exists, creates it and its folder, with mode 0600 and a random token. Of two
 * processes that do so at once, one wins, and both then read its token. */
int fbw_token_create(const char *path, struct fbw_error *err);

/* The file's one word, for the caller. */
int fbw_token_read(const char *path, char **token, struct fbw_error *err);

/* The time that this takes does not tell how much of `given` is right. NULL matches nothing. */
bool fbw_token_matches(const char *token, const char *given);

#endif

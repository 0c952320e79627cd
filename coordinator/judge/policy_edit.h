/* Adds to the text of a policy, and leaves every byte that was there. */
#ifndef FBW_POLICY_EDIT_H
#define FBW_POLICY_EDIT_H

#include "common/json.h"

/* The text with one more waiver, for the caller; NULL if it has that very waiver. An empty text is
 * an empty policy. Fails if the policy is not valid, before or after. */
int fbw_policy_add_waiver(const char *text, size_t size, json_t *waiver, char **edited,
                          struct fbw_error *err);

#endif

/* The codes of findings, which the rules raise and the simulator can plant. */
#ifndef FBW_CODES_H
#define FBW_CODES_H

#include <stdbool.h>

enum fbw_code {
#define CODE(id, ...) FBW_CODE_##id,
#include "common/codes.def"
#undef CODE
    FBW_CODE_COUNT
};

extern const char *const fbw_code_names[FBW_CODE_COUNT];

/* Whether only ports, switches and the paths between nodes can have it. */
bool fbw_code_is_about_network(enum fbw_code code);

#endif

#include "common/codes.h"

const char *const fbw_code_names[FBW_CODE_COUNT] = {
#define CODE(id, name) (name),
#include "common/codes.def"
#undef CODE
};

#include "common/codes.h"

const char *const fbw_code_names[FBW_CODE_COUNT] = {
#define CODE(id, name, meaning) (name),
#include "common/codes.def"
#undef CODE
};

bool fbw_code_is_about_network(enum fbw_code code)
{
    return (code >= FBW_CODE_PORT_DOWN && code <= FBW_CODE_GPUDIRECT_OFF) ||
           code == FBW_CODE_SWITCH_SLOW || code == FBW_CODE_PATH_SLOW;
}

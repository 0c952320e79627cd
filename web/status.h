/* What keeps a server from showing the present. A zeroed status says that nothing does. */
#ifndef FBW_WEB_STATUS_H
#define FBW_WEB_STATUS_H

#include <stdbool.h>

#include "common/error.h"

struct fbw_server_status {
    bool store_unreadable;         /* Its last state is served. */
    bool policy_refused;           /* The last good one judges. */
    struct fbw_error policy_error; /* While it is refused. */
};

#endif

/* A file compiled into a program by build-aux/embed.sh, which makes a table ended by a NULL name.
 */
#ifndef FBW_ASSET_H
#define FBW_ASSET_H

#include <stddef.h>

struct fbw_asset {
    const char *name; /* The file's name without its folder. */
    const char *data; /* Followed by a NUL that `size` does not count. */
    size_t size;
};

#endif

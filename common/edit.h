/* Changes a file that a site keeps. Editors take turns, and a reader sees the old text or the new.
 * The file keeps its mode, owner and access list, and a symbolic link to it stays one. */
#ifndef FBW_EDIT_H
#define FBW_EDIT_H

#include "common/text.h"

struct fbw_edit {
    char *path; /* With its links resolved. */
    int fd;     /* Holds the lock. */
    bool is_new;
};

/* Waits a while for other editors. A missing file is made, empty. Read the file after this. */
int fbw_edit_begin(const char *path, struct fbw_edit *edit, struct fbw_error *err);

/* At most once for each begin. */
int fbw_edit_save(struct fbw_edit *edit, const char *text, struct fbw_error *err);

/* Also after a failure to begin. It removes a new file that was never saved. */
void fbw_edit_end(struct fbw_edit *edit);

#endif

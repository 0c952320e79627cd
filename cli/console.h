/* What passes between a user and a run in progress: a line of progress, notes, and signals. */
#ifndef FBW_CONSOLE_H
#define FBW_CONSOLE_H

#include "coordinator/launch/survey.h"

struct fbw_console {
    int signal_fd;
    bool is_terminal; /* Standard error is one, so progress shows. */
    bool shows_notes;
    bool has_line; /* Of progress, which anything else must first erase. */
    double drawn_s;
};

/* From here on SIGINT, SIGTERM and SIGHUP no longer end the process, only the run. */
void fbw_console_open(struct fbw_console *console, bool always_show_notes);
void fbw_console_close(struct fbw_console *console);

/* For struct fbw_survey, with the console as the context. */
int fbw_console_progress(const struct fbw_survey_progress *progress, void *context,
                         struct fbw_error *err);
void fbw_console_note(const char *note, void *context);

#endif

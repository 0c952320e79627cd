#include "agent/watchdog.h"

#include <stdlib.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/message.h"
#include "common/process.h"

static const double command_timeout_s = 60;

static int run(char *const *argv, bool *said_something, struct fbw_error *err)
{
    struct fbw_strings lines = {0};
    int status = fbw_run_command(&(struct fbw_spawn){.argv = argv}, command_timeout_s, &lines, err);
    *said_something = status == 0 && lines.count > 0;
    fbw_strings_clear(&lines);
    return status;
}

int fbw_watch_batch_host(char *host, int patience_s, struct fbw_error *err)
{
    char *job = getenv("SLURM_JOB_ID");
    if (!job)
        return fbw_fail(err, "there is no Slurm job to watch");
    char *list_if_down[] = {"sinfo", "--noheader", "--Node", "--format=%N", "--states=down",
                            "--all", "--nodes",    host,     NULL};
    dprintf(STDOUT_FILENO, "%s\n", FBW_WATCHING);
    bool is_down = false;
    while (!is_down) {
        fbw_sleep_s(patience_s);
        run(list_if_down, &is_down, err); /* A controller that does not answer may come back. */
    }
    return run((char *[]){"scancel", job, NULL}, &is_down, err);
}

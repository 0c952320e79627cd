#include "coordinator/launch/hook_run.h"

#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "common/file.h"
#include "common/memory.h"
#include "coordinator/store/store.h"

/* Half the age at which `drain` refuses evidence. */
static const double unchanged_every_s = 12 * 3600;
static const time_t time_to_write_s = 60;

/* A failure under load is an event each time. A busy GPU is no news, since nothing was measured. */
static bool is_news(const struct fbw_ledger *ledger, const struct fbw_report *report)
{
    FBW_EACH (finding, report->findings, report->finding_count)
        if ((finding->state == FBW_NEW && finding->severity > FBW_UNKNOWN) ||
            (finding->severity == FBW_CRITICAL && ledger->run.suite != FBW_PASSIVE))
            return true;
    return report->cleared_count > 0;
}

static bool is_due(const char *stamp)
{
    struct stat status;
    return stat(stamp, &status) < 0 ||
           fabs(difftime(time(NULL), status.st_mtime)) >= unchanged_every_s;
}

/* Readers take a run that has ended not to change, so it ends only once it holds the record. */
static int write_run(const struct fbw_ledger *ledger, struct fbw_error *err)
{
    struct fbw_run run = ledger->run; /* Borrows all but the ID. */
    run.id = NULL;
    run.hook = true;
    run.state = FBW_RUN_MEASURING;
    run.alive_until = time(NULL) + ledger->clock_offset_s + time_to_write_s;
    int status = fbw_store_begin_run(ledger->past, &run, err);
    run.state = ledger->run.state;
    if (status == 0)
        status = fbw_store_write_node(ledger->past, run.id, ledger->held, err);
    if (status == 0)
        status = fbw_store_write_run(ledger->past, &run, err);
    free(run.id);
    return status;
}

int fbw_hook_run_store(const struct fbw_ledger *ledger, const struct fbw_report *report,
                       struct fbw_error *err)
{
    if (!ledger->held)
        return 0;
    char *folder = fbw_format("%s/hooks", ledger->past);
    char *stamp =
        fbw_format("%s/%s.%s", folder, ledger->held->host, fbw_suite_names[ledger->run.suite]);
    bool has_failed =
        (is_news(ledger, report) || is_due(stamp)) &&
        (write_run(ledger, err) < 0 || fbw_store_make_folder(ledger->past, folder, err) < 0 ||
         fbw_write_file(stamp, "", 0, 0666, err) < 0);
    free(stamp);
    free(folder);
    return has_failed ? -1 : 0;
}

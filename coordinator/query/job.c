#include "coordinator/query/job.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "common/hostlist.h"
#include "common/memory.h"
#include "common/process.h"
#include "coordinator/history/catch_up.h"

enum { ANSWER_TIMEOUT_S = 20 };

/* The controller forgets a job minutes after its end; not every site keeps accounts. */
static const struct {
    const char *command; /* The job's ID follows. */
    const char *prefix;  /* Of the lines that list its nodes. */
} sources[] = {
    {"squeue --noheader --states=all --format=%N --jobs", ""},
    {"sacct --noheader --allocations --parsable2 --format=NodeList --jobs", ""},
    {"scontrol show job", "NodeList="},
};

bool fbw_is_job_id(const char *text)
{
    return isdigit((unsigned char)*text) && !text[strspn(text, "0123456789_+.")] &&
           strlen(text) < 32;
}

/* A job that has not started has "", "(null)" or "None assigned" for its nodes. */
static void take_line(const char *line, const char *prefix, struct fbw_strings *hosts)
{
    line += strspn(line, " ");
    if (!fbw_starts_with(line, prefix) || fbw_starts_with(line, "None assigned"))
        return;
    struct fbw_strings named = {0};
    struct fbw_error not_a_list;
    if (fbw_hostlist_expand(line + strlen(prefix), &named, &not_a_list) == 0)
        fbw_strings_extend(hosts, &named);
    fbw_strings_clear(&named);
}

static int ask(size_t source, const char *job, struct fbw_strings *hosts, struct fbw_error *err)
{
    struct fbw_strings argv = {0}, lines = {0};
    fbw_strings_split(&argv, sources[source].command, " ");
    fbw_strings_take(&argv, fbw_format("%.*s", (int)strcspn(job, "."), job));
    const struct fbw_spawn spawn = {.argv = argv.items, .capture_errors = true};
    int status = fbw_run_command(&spawn, ANSWER_TIMEOUT_S, &lines, err);
    for (size_t i = 0; status == 0 && i < lines.count; i++)
        take_line(lines.items[i], sources[source].prefix, hosts);
    if (status == 0 && hosts->count == 0)
        status = fbw_fail(err, "%s lists no node for it", argv.items[0]);
    fbw_strings_clear(&lines);
    fbw_strings_clear(&argv);
    return status;
}

static void search_runs(const struct fbw_view *view, const char *job, struct fbw_strings *hosts)
{
    if (view->fleet.run && fbw_same_text(view->fleet.run->job, job))
        fbw_strings_extend(hosts, &view->fleet.run->hosts);
    for (size_t at = view->index ? view->index->run_count : 0; hosts->count == 0 && at-- > 0;) {
        struct fbw_run run;
        fbw_describe_run(view->index->store, view->index->runs[at].id, view->fleet.now, &run);
        if (fbw_same_text(run.job, job))
            fbw_strings_extend(hosts, &run.hosts);
        fbw_run_clear(&run);
    }
}

int fbw_job_hosts(const struct fbw_view *view, const char *job, struct fbw_strings *hosts,
                  struct fbw_error *err)
{
    struct fbw_error later;
    for (size_t source = 0; source < FBW_COUNT(sources); source++)
        if (ask(source, job, hosts, source == 0 ? err : &later) == 0)
            return 0;
    search_runs(view, job, hosts);
    if (hosts->count > 0)
        return 0;
    return fbw_fail_in(err, "neither Slurm nor a stored run knows the nodes of job %s; use --hosts",
                       job);
}

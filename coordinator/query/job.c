#include "coordinator/query/job.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "common/hostlist.h"
#include "common/memory.h"
#include "common/process.h"
#include "coordinator/store/store.h"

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

int fbw_job_check_id(const char *text, struct fbw_error *err)
{
    if (isdigit((unsigned char)*text) && !text[strspn(text, "0123456789_+.")] && strlen(text) < 32)
        return 0;
    return fbw_fail(err, "'%.60s' is not a Slurm job's ID", text);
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

static void search_store(const char *store, const char *job, struct fbw_strings *hosts)
{
    struct fbw_strings ids = {0};
    struct fbw_error ignored; /* A run that cannot be read names no job. */
    fbw_store_list_runs(store, &ids, &ignored);
    for (size_t at = ids.count; hosts->count == 0 && at-- > 0;) {
        struct fbw_run run;
        if (fbw_store_read_run(store, ids.items[at], time(NULL), &run, &ignored) == 0 &&
            fbw_same_text(run.job, job))
            fbw_strings_extend(hosts, &run.hosts);
        fbw_run_clear(&run);
    }
    fbw_strings_clear(&ids);
}

int fbw_job_hosts(const char *job, const char *store, const struct fbw_run *run,
                  struct fbw_strings *hosts, struct fbw_error *err)
{
    struct fbw_error later;
    for (size_t source = 0; source < FBW_COUNT(sources); source++)
        if (ask(source, job, hosts, source == 0 ? err : &later) == 0)
            return 0;
    if (run && fbw_same_text(run->job, job))
        fbw_strings_extend(hosts, &run->hosts);
    else if (store)
        search_store(store, job, hosts);
    if (hosts->count > 0)
        return 0;
    return fbw_fail_in(err, "neither Slurm nor a stored run knows the nodes of job %s; use --hosts",
                       job);
}

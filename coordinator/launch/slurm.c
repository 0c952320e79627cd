#include "coordinator/launch/slurm.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/hostlist.h"
#include "common/memory.h"

static const double command_timeout_s = 60;

/* Slurm's commands take a default for nearly every option from a variable, and each release adds
 * more. So these lists name the families, and then the few members that may stay. */
static const char *const families[] = {"SLURM_", "SLURMD_DEBUG", "SBATCH_",  "SRUN_",     "SALLOC_",
                                       "SINFO_", "SQUEUE_",      "SCANCEL_", "SCONTROL_", NULL};
static const char *const to_reach_slurm[] = {"SLURM_CONF", "SLURM_JWT=", "SLURM_SACK_",
                                             "SBATCH_ACCOUNT=", NULL};
/* What srun and mpirun read to find the job, and the site's settings for its network and plugins.
 */
static const char *const to_start_a_step[] = {"SLURM_JOB_",
                                              "SLURM_JOBID=",
                                              "SLURM_NODELIST=",
                                              "SLURM_NODE_ALIASES=",
                                              "SLURM_TASKS_PER_NODE=",
                                              "SLURM_CLUSTER_NAME=",
                                              "SLURM_WORKING_CLUSTER=",
                                              "SLURM_HET_",
                                              "SLURM_NETWORK=",
                                              "SLURM_PMIX_",
                                              "SLURM_SPANK_",
                                              NULL};

static bool starts_with_any(const char *variable, const char *const *prefixes)
{
    while (*prefixes && !fbw_starts_with(variable, *prefixes))
        prefixes++;
    return *prefixes != NULL;
}

void fbw_slurm_list_defaults(bool for_step, struct fbw_strings *names)
{
    for (char **variable = environ; *variable; variable++)
        if (starts_with_any(*variable, families) && !starts_with_any(*variable, to_reach_slurm) &&
            !(for_step && starts_with_any(*variable, to_start_a_step)))
            fbw_strings_take(names, fbw_format("%.*s", (int)strcspn(*variable, "="), *variable));
}

static int ask(char *const *argv, const char *setting, struct fbw_strings *lines,
               struct fbw_error *err)
{
    struct fbw_strings unset = {0};
    fbw_slurm_list_defaults(false, &unset);
    fbw_strings_add(&unset, setting);
    struct fbw_spawn spawn = {.argv = argv, .environment = unset.items, .capture_errors = true};
    int status = fbw_run_command(&spawn, command_timeout_s, lines, err);
    fbw_strings_clear(&unset);
    return status;
}

int fbw_slurm_ask(char *const *argv, struct fbw_strings *lines, struct fbw_error *err)
{
    return ask(argv, "CUDA_VISIBLE_DEVICES", lines, err); /* sbatch would hand it to the new job. */
}

int fbw_slurm_ask_in_seconds(char *const *argv, struct fbw_strings *lines, struct fbw_error *err)
{
    return ask(argv, "SLURM_TIME_FORMAT=%s", lines, err);
}

int fbw_slurm_start(char *const *argv, struct fbw_child *child, struct fbw_error *err)
{
    struct fbw_strings unset = {0};
    fbw_slurm_list_defaults(false, &unset);
    struct fbw_spawn spawn = {.argv = argv, .environment = unset.items, .capture_errors = true};
    int status = fbw_child_start(child, &spawn, err);
    fbw_strings_clear(&unset);
    return status;
}

/* The value of " KEY=" in a line, for the caller; or NULL. */
static char *field(const char *line, const char *key)
{
    const char *value = strstr(line, key);
    if (!value)
        return NULL;
    value += strlen(key);
    return fbw_format("%.*s", (int)strcspn(value, " "), value);
}

/* Counts the GPUs in a list such as gpu:a100:2(IDX:0,3),gpu:1(IDX:1),nic:2(IDX:0-1). */
static int count_gpus(const char *resources)
{
    struct fbw_strings entries = {0};
    fbw_strings_split(&entries, resources, ",");
    int count = 0;
    for (size_t i = 0; i < entries.count; i++) {
        char *entry = entries.items[i];
        entry[strcspn(entry, "(")] = '\0';
        long number;
        struct fbw_error ignored;
        if (fbw_starts_with(entry, "gpu:") &&
            fbw_parse_integer(strrchr(entry, ':') + 1, 0, 1 << 12, &number, &ignored) == 0)
            count += (int)number;
    }
    fbw_strings_clear(&entries);
    return count;
}

/* Takes "Nodes=n[1-2] CPU_IDs=0-7 Mem=0 GRES=gpu:4(IDX:0-3)". Only here are the true counts: the
 * job's variables repeat the batch host's. */
static int read_nodes(const char *line, struct fbw_site *site, struct fbw_error *err)
{
    char *list = field(line, "Nodes=");
    char *resources = field(line, " GRES=");
    int gpus = resources ? count_gpus(resources) : 0;
    struct fbw_strings names = {0};
    int status = fbw_hostlist_expand(list, &names, err);
    for (size_t i = 0; i < names.count; i++) {
        struct fbw_host *host = fbw_site_host(site, names.items[i]);
        if (host) {
            host->gpus = gpus > 0 ? gpus : -1; /* A site may not count GPUs at all. */
            host->down = false;
        } else {
            fbw_strings_add(&site->spare_hosts, names.items[i]);
        }
    }
    fbw_strings_clear(&names);
    free(resources);
    free(list);
    return status;
}

int fbw_slurm_read_job(const struct fbw_strings *lines, struct fbw_site *site,
                       struct fbw_error *err)
{
    for (size_t i = 0; i < site->host_count; i++)
        site->hosts[i].down = true; /* A node that fails is dropped from the job's details. */
    bool is_running = false;
    bool is_batch = false;
    bool lists_nodes = false;
    for (size_t i = 0; i < lines->count; i++) {
        const char *line = lines->items[i] + strspn(lines->items[i], " ");
        is_running |= fbw_starts_with(line, "JobState=RUNNING");
        is_batch |= fbw_starts_with(line, "Requeue=") && strstr(line, " BatchFlag=1");
        if (fbw_starts_with(line, "Partition=") && !site->partition)
            site->partition = field(line, "Partition=");
        if (fbw_starts_with(line, "BatchHost="))
            site->on_batch_host = is_batch && strcmp(strchr(line, '=') + 1, site->own_host) == 0;
        if (fbw_starts_with(line, "Nodes=")) {
            lists_nodes = true;
            if (read_nodes(line, site, err) < 0)
                return -1;
        }
    }
    if (!is_running || !lists_nodes)
        return fbw_fail(err,
                        "Slurm job %.20s is not running; unset SLURM_JOB_ID to work without it",
                        site->job);
    return 0;
}

/* The list serves only to report coverage, so a site that hides its partitions is no error. */
static void list_partition(struct fbw_site *site)
{
    char *argv[] = {"sinfo", "--noheader", "--format=%N", "--partition", site->partition, NULL};
    struct fbw_strings lines = {0};
    struct fbw_error ignored;
    if (site->partition && fbw_slurm_ask(argv, &lines, &ignored) == 0) {
        char *list = fbw_strings_join(&lines, ",");
        if (fbw_hostlist_expand(list, &site->partition_hosts, &ignored) < 0)
            fbw_strings_clear(&site->partition_hosts);
        free(list);
    }
    fbw_strings_clear(&lines);
}

int fbw_slurm_describe_job(struct fbw_site *site, struct fbw_error *err)
{
    struct fbw_strings lines = {0};
    int status = fbw_slurm_ask((char *[]){"scontrol", "--details", "show", "job", site->job, NULL},
                               &lines, err);
    if (status == 0)
        status = fbw_slurm_read_job(&lines, site, err);
    if (status == 0)
        list_partition(site);
    fbw_strings_clear(&lines);
    return status;
}

bool fbw_slurm_job_lacks_drained(const struct fbw_strings *hosts)
{
    const char *node_list = getenv("SLURM_JOB_NODELIST");
    struct fbw_strings allocated = {0}, drained = {0};
    struct fbw_error ignored;
    size_t lacking = 0, excused = 0;
    bool is_in_job = node_list && fbw_hostlist_expand(node_list, &allocated, &ignored) == 0;
    for (size_t i = 0; is_in_job && i < hosts->count && excused == lacking; i++) {
        if (fbw_strings_contain(&allocated, hosts->items[i]))
            continue;
        if (lacking++ == 0)
            fbw_slurm_ask((char *[]){"sinfo", "--noheader", "--all", "--Node", "--states=drained",
                                     "--format=%N", NULL},
                          &drained, &ignored);
        excused += fbw_strings_contain(&drained, hosts->items[i]);
    }
    fbw_strings_clear(&drained);
    fbw_strings_clear(&allocated);
    return lacking > 0 && excused == lacking;
}

/* Takes [[DAYS-]HOURS:]MINUTES:SECONDS. A word such as UNLIMITED gives NAN. */
static double parse_span(const char *text)
{
    static const double units_s[] = {1, 60, 3600, 24 * 3600};
    struct fbw_strings parts = {0};
    fbw_strings_split(&parts, text, "-:");
    double span_s = parts.count >= 2 && parts.count <= FBW_COUNT(units_s) ? 0 : NAN;
    for (size_t i = 0; i < parts.count && !isnan(span_s); i++)
        span_s += units_s[parts.count - 1 - i] * strtod(parts.items[i], NULL);
    fbw_strings_clear(&parts);
    return span_s;
}

double fbw_slurm_time_left_s(void)
{
    char *job = getenv("SLURM_JOB_ID");
    char *argv[] = {"squeue", "--noheader", "--format=%L", "--jobs", job, NULL};
    struct fbw_strings lines = {0};
    struct fbw_error ignored;
    bool is_told = job && *job && fbw_slurm_ask(argv, &lines, &ignored) == 0 && lines.count > 0;
    double left_s = is_told ? parse_span(lines.items[0]) : NAN;
    fbw_strings_clear(&lines);
    return left_s;
}

bool fbw_slurm_has_pmix(void)
{
    struct fbw_strings lines = {0};
    struct fbw_error ignored;
    bool found = false;
    if (fbw_slurm_ask((char *[]){"srun", "--mpi=list", NULL}, &lines, &ignored) == 0)
        for (size_t i = 0; i < lines.count; i++)
            found |= strstr(lines.items[i], "pmix") && !strstr(lines.items[i], "error");
    fbw_strings_clear(&lines);
    return found;
}

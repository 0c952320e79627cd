#include "coordinator/upkeep/queue.h"

#include <stdlib.h>
#include <string.h>

#include "common/hostlist.h"
#include "common/memory.h"
#include "coordinator/launch/slurm.h"

/* sinfo marks a node that does not respond with "*", and one in maintenance with "$". */
static bool takes_jobs(const char *state)
{
    static const char *const usable[] = {"idle", "alloc", "mix", "comp", "plnd"};
    for (size_t i = 0; i < FBW_COUNT(usable); i++)
        if (fbw_starts_with(state, usable[i]))
            return !strpbrk(state, "*$");
    return false;
}

static int compare_nodes(const void *a, const void *b)
{
    return fbw_compare_hosts(((const struct fbw_slurm_node *)a)->host,
                             ((const struct fbw_slurm_node *)b)->host);
}

/* The reason comes last, since it may hold the separator. */
static char node_format[] = "--format=%N|%n|%t|%G|%H|%E";

static void add_node(char *line, struct fbw_slurm_nodes *nodes)
{
    const char *host = strsep(&line, "|");
    const char *hostname = strsep(&line, "|");
    const char *state = strsep(&line, "|");
    const char *resources = strsep(&line, "|");
    const char *since = strsep(&line, "|");
    if (!line || !fbw_host_is_safe(host))
        return;
    *FBW_APPEND(nodes->items, nodes->count) = (struct fbw_slurm_node){
        .host = fbw_strdup(host),
        .hostname = fbw_strdup(hostname),
        .reason = strcmp(line, "none") == 0 ? NULL : fbw_strdup(line),
        .reason_at = strtol(since, NULL, 10),
        .has_gpus = fbw_starts_with(resources, "gpu") || strstr(resources, ",gpu"),
        .responds = !strchr(state, '*'),
        .takes_jobs = takes_jobs(state),
    };
}

static int compare_lines(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

int fbw_slurm_nodes(const char *partition, struct fbw_slurm_nodes *nodes, struct fbw_error *err)
{
    char *scope = partition ? fbw_format("--partition=%s", partition) : fbw_strdup("--all");
    char *const argv[] = {"sinfo", "--noheader", "--Node", node_format, scope, NULL};
    struct fbw_strings lines = {0};
    int status = fbw_slurm_ask_in_seconds(argv, &lines, err);
    /* A node has the same line in each of its partitions. */
    fbw_sort(lines.items, lines.count, sizeof *lines.items, compare_lines);
    for (size_t i = 0; status == 0 && i < lines.count; i++)
        if (!fbw_same_text(lines.items[i], lines.items[i + 1]))
            add_node(lines.items[i], nodes);
    fbw_sort(nodes->items, nodes->count, sizeof *nodes->items, compare_nodes);
    fbw_strings_clear(&lines);
    free(scope);
    return status;
}

void fbw_slurm_nodes_clear(struct fbw_slurm_nodes *nodes)
{
    for (size_t i = 0; i < nodes->count; i++) {
        free(nodes->items[i].host);
        free(nodes->items[i].hostname);
        free(nodes->items[i].reason);
    }
    free(nodes->items);
    *nodes = (struct fbw_slurm_nodes){0};
}

int fbw_slurm_queued_hosts(const char *job_name, struct fbw_strings *hosts, struct fbw_error *err)
{
    char *name = fbw_format("--name=%s", job_name);
    char *const argv[] = {"squeue", "--noheader", "--all", "--format=%n", name, NULL};
    int status = fbw_slurm_ask(argv, hosts, err);
    free(name);
    return status;
}

int fbw_slurm_submit(const struct fbw_strings *options, const struct fbw_strings *command,
                     struct fbw_error *err)
{
    struct fbw_strings words = {0};
    fbw_strings_add(&words, "--wrap=exec");
    for (size_t i = 0; i < command->count; i++)
        fbw_strings_take(&words, fbw_shell_quote(command->items[i]));

    struct fbw_strings argv = {0};
    fbw_strings_add(&argv, "sbatch");
    fbw_strings_extend(&argv, options);
    fbw_strings_take(&argv, fbw_strings_join(&words, " "));

    struct fbw_strings said = {0};
    int status = fbw_slurm_ask(argv.items, &said, err);
    fbw_strings_clear(&said);
    fbw_strings_clear(&argv);
    fbw_strings_clear(&words);
    return status;
}

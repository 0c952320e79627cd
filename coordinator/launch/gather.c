#include "coordinator/launch/gather.h"

#include <stdlib.h>

#include "common/hostlist.h"
#include "common/memory.h"
#include "coordinator/launch/groups.h"

enum {
    GROUPS_PER_SPLIT = 16, /* One bad node in 4,096 is alone after three rounds. */
    PROBE_TRIES = 3,
    MUTE_LAUNCHES_MAX = 8,
};

struct suspect {
    const struct fbw_host *host;
    char *failure;
};

struct search {
    const struct fbw_gather *gather;
    struct fbw_pool pool;
    struct fbw_host_group_queue queue;
    struct suspect *suspects; /* They failed even apart. */
    size_t suspect_count;
    struct fbw_host_group finished, started; /* Candidates for a probe of the launcher. */
    size_t mute_launches;                    /* All agents started, and MPI carried nothing. */
    bool mpi_carries;
};

static struct fbw_launch_spec spec_for(const struct search *search, struct fbw_host_group group,
                                       bool apart)
{
    return (struct fbw_launch_spec){.site = search->gather->site,
                                    .plan = search->gather->plan,
                                    .patience_s = search->gather->patience_s,
                                    .hosts = group.hosts,
                                    .host_count = group.count,
                                    .apart = apart};
}

static int launch_alone(struct search *search, const struct fbw_launch_spec *spec,
                        struct fbw_launch **launch, struct fbw_error *err)
{
    *launch = NULL;
    if (fbw_pool_start(&search->pool, spec, err) < 0)
        return -1;
    return fbw_pool_wait(&search->pool, launch, err);
}

/* Tells a broken launcher from broken nodes, by trying it on a few hosts, one at a time. */
static int probe(struct search *search, struct fbw_host_group candidates, bool apart,
                 bool *answered, struct fbw_error *err)
{
    size_t tries = candidates.count < PROBE_TRIES ? candidates.count : PROBE_TRIES;
    for (size_t i = 0; i < tries && !*answered; i++) {
        struct fbw_host_group one = {&candidates.hosts[i * candidates.count / tries], 1};
        struct fbw_launch_spec spec = spec_for(search, one, apart);
        spec.probe = true;
        struct fbw_launch *launch;
        if (launch_alone(search, &spec, &launch, err) < 0)
            return -1;
        *answered = launch->joined;
        fbw_launch_destroy(launch);
    }
    return 0;
}

static void note(const struct search *search, char *text)
{
    search->gather->on_note(text, search->gather->listener.context);
    free(text);
}

static void note_relaunch(const struct search *search, const struct fbw_launch *launch)
{
    struct fbw_strings names = {0};
    for (size_t i = 0; i < launch->spec.host_count; i++)
        if (launch->stages[i] != FBW_STAGE_FINISHED)
            fbw_strings_add(&names, launch->spec.hosts[i]->name);
    char *list = fbw_hostlist_fold(&names);
    char *failure = fbw_launch_failure(launch);
    note(search, fbw_format("launching %.200s again: %s", list, failure));
    free(failure);
    free(list);
    fbw_strings_clear(&names);
}

static void relaunch(struct search *search, const struct fbw_launch *launch)
{
    struct fbw_host_group in_doubt = {0};
    struct fbw_host_group waiting = {0};
    for (size_t i = 0; i < launch->spec.host_count; i++)
        if (launch->stages[i] == FBW_STAGE_STARTED && fbw_launch_shows_absentees(launch))
            fbw_host_group_add(&waiting, launch->spec.hosts[i]);
        else if (launch->stages[i] != FBW_STAGE_FINISHED)
            fbw_host_group_add(&in_doubt, launch->spec.hosts[i]);
    note_relaunch(search, launch);
    fbw_host_group_queue_split(&search->queue, waiting, 1);
    fbw_host_group_queue_split(&search->queue, in_doubt, GROUPS_PER_SPLIT);
}

static void remember_probe_hosts(struct search *search, const struct fbw_launch *launch)
{
    for (size_t i = 0; i < launch->spec.host_count; i++) {
        const struct fbw_host *host = launch->spec.hosts[i];
        /* mpirun reaches its own host without ssh, so that proves nothing. */
        if (host->is_own)
            continue;
        if (launch->stages[i] == FBW_STAGE_FINISHED)
            fbw_host_group_add(&search->finished, host);
        else if (launch->stages[i] == FBW_STAGE_STARTED && launch->spec.apart)
            fbw_host_group_add(&search->started, host);
    }
}

static int report_loss(const struct search *search, const struct fbw_host *host, bool is_to_blame,
                       char *reason, struct fbw_error *err)
{
    const struct fbw_gather *gather = search->gather;
    int status = gather->on_loss(host, is_to_blame, reason, gather->listener.context, err);
    free(reason);
    return status;
}

/* Without this, an MPI that cannot cross between nodes would end in a launch for every node. */
static int check_that_mpi_carries(struct search *search, const struct fbw_launch *launch,
                                  struct fbw_error *err)
{
    size_t count = launch->spec.host_count;
    search->mpi_carries |= launch->relayed;
    search->mute_launches += count > 1 && launch->started == count && launch->timed_out;
    if (search->mpi_carries || search->mute_launches < MUTE_LAUNCHES_MAX)
        return 0;
    return fbw_fail(err, "agents start, but MPI carries nothing between hosts; name a network that "
                         "joins them in OMPI_MCA_btl_tcp_if_include");
}

/* Decides what follows from a launch that is over, and destroys it. */
static int review(struct search *search, struct fbw_launch *launch, struct fbw_error *err)
{
    const struct fbw_host *first = launch->spec.hosts[0];
    remember_probe_hosts(search, launch);
    int status = check_that_mpi_carries(search, launch, err);
    if (status == 0 && launch->finished < launch->spec.host_count) {
        if (!launch->spec.apart)
            relaunch(search, launch);
        else if (fbw_launch_was_our_fault(launch))
            status = report_loss(search, first, false, fbw_launch_failure(launch), err);
        else
            *FBW_APPEND(search->suspects, search->suspect_count) =
                (struct suspect){first, fbw_launch_failure(launch)};
    }
    fbw_launch_destroy(launch);
    return status;
}

static int replace_launcher(struct search *search, const struct fbw_launch *launch,
                            struct fbw_error *err)
{
    struct fbw_site *site = search->gather->site;
    char *failure = fbw_launch_failure(launch);
    char *of_ssh = fbw_launch_ssh_failure(launch);
    int status = 0;
    if (of_ssh) {
        status = fbw_fail(err, "%s; nothing was measured", of_ssh);
    } else if (site->may_use_mpirun) {
        note(search, fbw_format("using mpirun, since %s", failure));
        site->launcher = FBW_LAUNCHER_MPIRUN;
        site->may_use_mpirun = false;
    } else if (site->launcher == FBW_LAUNCHER_SRUN) {
        status = fbw_fail(err, "srun cannot start an MPI job; use --launcher mpirun (%s)", failure);
    } else {
        status = fbw_fail(err,
                          "mpirun cannot start an MPI job; name the one that belongs to the "
                          "agent's Open MPI with --mpirun (%s)",
                          failure);
    }
    free(of_ssh);
    free(failure);
    return status;
}

/* The first launch also shows whether the launcher works at all. */
static int launch_all(struct search *search, struct fbw_host_group all, struct fbw_error *err)
{
    bool apart = search->gather->site->launcher == FBW_LAUNCHER_NONE;
    struct fbw_launch_spec spec = spec_for(search, all, apart);
    int status = 0;
    while (status == 0) {
        struct fbw_launch *launch;
        if (launch_alone(search, &spec, &launch, err) < 0)
            return -1;
        bool works = apart || launch->joined || fbw_launch_shows_absentees(launch);
        if (!launch->singletons)
            status = probe(search, all, false, &works, err);
        if (status == 0 && works && !launch->singletons)
            return review(search, launch, err);
        if (status == 0)
            status = replace_launcher(search, launch, err);
        fbw_launch_destroy(launch);
    }
    return -1;
}

static int work_off_queue(struct search *search, struct fbw_error *err)
{
    struct fbw_pool *pool = &search->pool;
    for (;;) {
        const struct fbw_host_group *group;
        while (pool->count < FBW_LAUNCHES_AT_ONCE &&
               (group = fbw_host_group_queue_next(&search->queue))) {
            struct fbw_launch_spec spec = spec_for(search, *group, group->count == 1);
            if (fbw_pool_start(pool, &spec, err) < 0)
                return -1;
        }
        if (pool->count == 0)
            return 0;
        struct fbw_launch *launch;
        if (fbw_pool_wait(pool, &launch, err) < 0 || review(search, launch, err) < 0)
            return -1;
    }
}

static int blame_suspects(struct search *search, struct fbw_error *err)
{
    if (search->suspect_count == 0)
        return 0;
    bool launcher_works = search->gather->site->reach == FBW_REACH_LOCAL;
    struct fbw_host_group probe_hosts = search->finished.count ? search->finished : search->started;
    if (probe(search, probe_hosts, true, &launcher_works, err) < 0)
        return -1;
    const char *context = launcher_works ? "" : "; the launcher reaches no other host either";
    for (size_t i = 0; i < search->suspect_count; i++) {
        const struct suspect *suspect = &search->suspects[i];
        char *reason = fbw_format("%s%s", suspect->failure, context);
        if (report_loss(search, suspect->host, launcher_works, reason, err) < 0)
            return -1;
    }
    return 0;
}

static int search_for_answers(struct search *search, struct fbw_error *err)
{
    struct fbw_host_group up = {0};
    int status = 0;
    for (size_t i = 0; status == 0 && i < search->gather->host_count; i++) {
        const struct fbw_host *host = search->gather->hosts[i];
        if (host->down)
            status = report_loss(search, host, true, fbw_strdup("Slurm has set it DOWN"), err);
        else
            fbw_host_group_add(&up, host);
    }
    if (status == 0 && up.count > 0)
        status = launch_all(search, up, err);
    free(up.hosts);
    return status < 0 || work_off_queue(search, err) < 0 ? -1 : blame_suspects(search, err);
}

int fbw_gather(const struct fbw_gather *gather, struct fbw_error *err)
{
    struct search search = {
        .gather = gather,
        .pool = {.listener = gather->listener, .deadline_s = gather->deadline_s},
    };
    int status = search_for_answers(&search, err);
    fbw_pool_halt(&search.pool);

    for (size_t i = 0; i < search.suspect_count; i++)
        free(search.suspects[i].failure);
    fbw_host_group_queue_clear(&search.queue);
    free(search.suspects);
    free(search.finished.hosts);
    free(search.started.hosts);
    return status;
}

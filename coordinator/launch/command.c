#include "coordinator/launch/command.h"

#include <errno.h>
#include <paths.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/hostlist.h"
#include "common/memory.h"
#include "common/record.h"
#include "coordinator/launch/slurm.h"

/* Linux takes 128 KiB in one argument, which this many names of any length stay within. */
enum { HOSTS_PER_ARGUMENT = 512 };

static void add_all(struct fbw_strings *list, const char *const *words)
{
    for (; *words; words++)
        fbw_strings_add(list, *words);
}
#define ADD(list, ...) add_all((list), (const char *const[]){__VA_ARGS__, NULL})

static char *name_of(const char *variable)
{
    return fbw_format("%.*s", (int)strcspn(variable, "="), variable);
}

static char *host_list(const struct fbw_host *const *hosts, size_t count)
{
    struct fbw_strings names = {0};
    for (size_t i = 0; i < count; i++)
        fbw_strings_add(&names, hosts[i]->name);
    char *list = fbw_hostlist_fold(&names);
    fbw_strings_clear(&names);
    return list;
}

/* Slurm checks a step's GPU request against every node of the job, also those that the step does
 * not name, and refuses it if too many have fewer. Returns " --exclude=" with those nodes, or "".
 */
static char *exclusion(const struct fbw_launch_spec *spec, const char *skipped_host, int gpus)
{
    const struct fbw_site *site = spec->site;
    struct fbw_strings names = {0};
    fbw_strings_extend(&names, &site->spare_hosts);
    size_t next = 0;
    FBW_EACH (host, site->hosts, site->host_count) {
        bool is_named = next < spec->host_count && spec->hosts[next] == host;
        next += is_named;
        if (host->gpus < gpus && !host->down &&
            (!is_named || fbw_same_text(host->name, skipped_host)))
            fbw_strings_add(&names, host->name);
    }
    char *list = fbw_hostlist_fold(&names);
    char *option = fbw_format("%s%s", names.count ? " --exclude=" : "", list);
    free(list);
    fbw_strings_clear(&names);
    return option;
}

/* The options with which a step gets all GPUs of each host; it does not inherit them from an
 * exclusive job. Overlapping lets it start beside a step that a dead node keeps from ending. Hosts
 * that differ can only be asked for their sum, which Slurm misplaces in an overlapping step. */
static char *gpu_request(const struct fbw_launch_spec *spec, const char *skipped_host)
{
    int sum = 0;
    int most = 0;
    int hosts = 0;
    for (size_t i = 0; i < spec->host_count; i++) {
        const struct fbw_host *host = spec->hosts[i];
        if (fbw_same_text(host->name, skipped_host))
            continue;
        hosts++;
        sum += host->gpus > 0 ? host->gpus : 0;
        most = host->gpus > most ? host->gpus : most;
    }
    if (sum == 0 || (spec->orders && !fbw_orders_need_gpus(spec->orders)))
        return fbw_strdup("--overlap --gres=none");
    char *excluded = exclusion(spec, skipped_host, most);
    char *request = sum == most * hosts ? fbw_format("--overlap --gres=gpu:%d%s", most, excluded)
                                        : fbw_format("--gpus=%d%s", sum, excluded);
    free(excluded);
    return request;
}

/* The step outlives the loss of any task or node. */
static void begin_srun(const struct fbw_host *const *hosts, size_t count,
                       struct fbw_command_line *command)
{
    command->launcher = "srun";
    fbw_slurm_list_defaults(true, &command->environment);
    ADD(&command->argv, "srun", "--job-name=fleetbw", "--quiet", "--kill-on-bad-exit=0",
        "--no-kill", "--wait=0", "--cpu-bind=none", "--input=none", "--ntasks-per-node=1");
    fbw_strings_take(&command->argv, fbw_format("--nodes=%zu", count));
    fbw_strings_take(&command->argv, fbw_format("--ntasks=%zu", count));
    fbw_strings_add(&command->argv, "--nodelist");
    fbw_strings_take(&command->argv, host_list(hosts, count));
}

static void add_srun(const struct fbw_launch_spec *spec, struct fbw_command_line *command)
{
    begin_srun(spec->hosts, spec->host_count, command);
    fbw_strings_add(&command->argv, spec->apart ? "--mpi=none" : "--mpi=pmix");
    char *gpus = gpu_request(spec, NULL);
    fbw_strings_split(&command->argv, gpus, " ");
    free(gpus);
}

/* The file lives in memory, so a full disk cannot stop it and a kill leaves nothing behind. */
static int add_hostfile(const struct fbw_launch_spec *spec, struct fbw_command_line *command,
                        struct fbw_error *err)
{
    command->hostfile_fd = memfd_create("hosts", MFD_CLOEXEC);
    bool has_domain = false;
    for (size_t i = 0; i < spec->host_count; i++) {
        const struct fbw_host *host = spec->hosts[i];
        const char *address = host->address ? host->address : host->name;
        has_domain |= !host->is_own && strchr(address, '.') != NULL;
        if (dprintf(command->hostfile_fd, "%s\n", address) < 0)
            return fbw_fail(err, "cannot list the hosts for mpirun: %s", strerror(errno));
    }
    if (has_domain) /* Else mpirun drops it. */
        ADD(&command->environment, "OMPI_MCA_orte_keep_fqdn_hostnames=1",
            "PRTE_MCA_prte_keep_fqdn_hostnames=1");
    fbw_strings_add(&command->argv, "--hostfile");
    fbw_strings_take(&command->argv, fbw_format("/proc/%d/fd/%d", getpid(), command->hostfile_fd));
    return 0;
}

/* mpirun starts a rank on its own host itself, and the others through an srun of its own. Open MPI
 * 5 takes that srun's options only from the command line. */
static void pass_on_to_srun(const struct fbw_launch_spec *spec, struct fbw_command_line *command)
{
    /* Slurm 23.11 and later set these two, which would compete with our own request. */
    ADD(&command->environment, "OMPI_MCA_plm_slurm_args", "PRTE_MCA_plm_slurm_args");
    ADD(&command->argv, "--mca", "plm_slurm_args");
    fbw_strings_take(&command->argv, gpu_request(spec, spec->site->own_host));
}

/* Over ssh, the variables that tune our programs reach them only if they are named. All but the
 * first kind are the site's settings for its network. */
static void export_variables(const struct fbw_launch_spec *spec, struct fbw_strings *argv)
{
    static const char *const prefixes[] = {"FLEETBW_", "NCCL_", "UCX_", "FI_", "LD_LIBRARY_PATH="};
    for (char **variable = environ; *variable; variable++)
        FBW_EACH (prefix, prefixes, spec->orders ? FBW_COUNT(prefixes) : 1)
            if (fbw_starts_with(*variable, *prefix)) {
                fbw_strings_add(argv, "-x");
                fbw_strings_take(argv, name_of(*variable));
            }
}

static int add_mpirun(const struct fbw_launch_spec *spec, struct fbw_command_line *command,
                      struct fbw_error *err)
{
    const struct fbw_site *site = spec->site;
    command->launcher = "mpirun";
    ADD(&command->argv, site->mpirun, "--allow-run-as-root", "--oversubscribe", "--bind-to", "none",
        "--stdin", "none", "-n");
    fbw_strings_take(&command->argv, fbw_format("%zu", spec->host_count));
    ADD(&command->environment, "HWLOC_COMPONENTS=-opencl,-gl,-cuda,-nvml",
        "OMPI_MCA_odls_base_sigkill_timeout=0");
    if (spec->orders) /* The other pairs can do without a rank that dies. */
        fbw_strings_add(&command->environment, "OMPI_MCA_orte_enable_recovery=1");
    if (!getenv("PATH"))
        fbw_strings_add(&command->environment, "PATH=" _PATH_DEFPATH);
    if (!getenv("HOME"))
        fbw_strings_add(&command->environment, "HOME=/");

    fbw_slurm_list_defaults(site->reach == FBW_REACH_SLURM, &command->environment);
    if (site->reach == FBW_REACH_SLURM)
        pass_on_to_srun(spec, command);
    if (site->reach == FBW_REACH_LOCAL) {
        /* It refuses to start without a remote shell, though it will use none. */
        ADD(&command->environment, "OMPI_MCA_plm_rsh_agent=false", "PRTE_MCA_plm_ssh_agent=false");
        return 0;
    }
    export_variables(spec, &command->argv);
    /* Only an agent in Slurm does not take its name from its rank, which must follow the file. */
    ADD(&command->argv, "--map-by", site->reach == FBW_REACH_SSH || spec->orders ? "seq" : "node");
    return add_hostfile(spec, command, err);
}

/* Gives the agents each host's count of GPUs, in the form that common/message.h describes. */
static json_t *expected_gpus(const struct fbw_launch_spec *spec)
{
    struct fbw_strings hosts[FBW_GPUS_MAX + 1] = {0}; /* By count, with 0 for unknown. */
    size_t usual = 0;
    for (size_t i = 0; i < spec->host_count; i++) {
        int gpus = spec->hosts[i]->gpus;
        size_t count = gpus > 0 && gpus <= FBW_GPUS_MAX ? (size_t)gpus : 0;
        fbw_strings_add(&hosts[count], spec->hosts[i]->name);
        usual = hosts[count].count > hosts[usual].count ? count : usual;
    }
    json_t *counts = json_array();
    for (size_t count = 0; count < FBW_COUNT(hosts); count++) {
        if (count != usual && hosts[count].count > 0) {
            char *list = fbw_hostlist_fold(&hosts[count]);
            json_array_append_new(counts, json_pack("[is]", (int)count, list));
            free(list);
        }
        fbw_strings_clear(&hosts[count]);
    }
    json_array_append_new(counts, json_pack("[i]", (int)usual));
    return counts;
}

static void add_agent(const struct fbw_launch_spec *spec, struct fbw_strings *argv)
{
    ADD(argv, spec->site->agent, spec->probe ? "answer" : "measure");
    fbw_strings_take(argv, fbw_format("%zu", spec->apart ? 0 : spec->host_count));
    fbw_strings_take(argv, fbw_format("%d", spec->patience_s));
    json_t *plan = fbw_plan_to_json(spec->plan);
    fbw_json_put(plan, "gpus_expected", expected_gpus(spec));
    fbw_strings_take(argv, fbw_json_dump(plan));
    if (spec->site->reach == FBW_REACH_SLURM)
        return;
    for (size_t first = 0; first < spec->host_count; first += HOSTS_PER_ARGUMENT) {
        size_t left = spec->host_count - first;
        size_t count = left < HOSTS_PER_ARGUMENT ? left : HOSTS_PER_ARGUMENT;
        fbw_strings_take(argv, host_list(spec->hosts + first, count));
    }
}

static enum fbw_launcher launcher_for(const struct fbw_launch_spec *spec)
{
    static const enum fbw_launcher without_mpi[] = {[FBW_REACH_LOCAL] = FBW_LAUNCHER_NONE,
                                                    [FBW_REACH_SLURM] = FBW_LAUNCHER_SRUN,
                                                    [FBW_REACH_SSH] = FBW_LAUNCHER_MPIRUN};
    return spec->apart ? without_mpi[spec->site->reach] : spec->site->launcher;
}

int fbw_agents_command(const struct fbw_launch_spec *spec, struct fbw_command_line *command,
                       struct fbw_error *err)
{
    *command = (struct fbw_command_line){.launcher = "the agent", .hostfile_fd = -1};
    if (spec->site->is_simulated) /* This machine's mask says nothing of those hosts' GPUs. */
        fbw_strings_add(&command->environment, "CUDA_VISIBLE_DEVICES");
    enum fbw_launcher launcher = launcher_for(spec);
    if (launcher == FBW_LAUNCHER_SRUN)
        add_srun(spec, command);
    if (launcher == FBW_LAUNCHER_MPIRUN && add_mpirun(spec, command, err) < 0)
        return -1;
    if (spec->orders) {
        fbw_strings_add(&command->argv, spec->program);
        fbw_orders_to_arguments(spec->orders, &command->argv);
    } else {
        add_agent(spec, &command->argv);
    }
    return 0;
}

void fbw_watchdog_command(const struct fbw_site *site, const struct fbw_host *host, int patience_s,
                          struct fbw_command_line *command)
{
    *command = (struct fbw_command_line){.hostfile_fd = -1};
    begin_srun(&host, 1, command);
    ADD(&command->argv, "--job-name=fleetbw-watchdog", "--mpi=none", "--overlap", "--gres=none",
        site->agent, "watch");
    fbw_strings_take(&command->argv, fbw_format("%d", patience_s));
    fbw_strings_add(&command->argv, site->own_host);
}

void fbw_command_line_clear(struct fbw_command_line *command)
{
    fbw_strings_clear(&command->argv);
    fbw_strings_clear(&command->environment);
    if (command->hostfile_fd >= 0)
        close(command->hostfile_fd);
    command->hostfile_fd = -1;
}

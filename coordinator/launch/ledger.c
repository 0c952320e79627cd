#include "coordinator/launch/ledger.h"

#include <stdlib.h>

#include "common/clock.h"
#include "common/file.h"
#include "common/hostlist.h"
#include "common/memory.h"
#include "common/record_json.h"
#include "coordinator/store/store.h"

enum { PENDING_MAX = 256 };
static const double progress_every_s = 1;

static time_t now_of(const struct fbw_ledger *ledger)
{
    return time(NULL) + ledger->clock_offset_s;
}

/* Readers go by their own clocks, and the file server's may be the one that is behind. */
static time_t heartbeat_end(const struct fbw_ledger *ledger)
{
    return (ledger->clock_offset_s > 0 ? now_of(ledger) : time(NULL)) + ledger->silence_s;
}

static int checked(struct fbw_ledger *ledger, int status)
{
    ledger->has_failed |= status < 0;
    return status;
}

int fbw_ledger_flush(struct fbw_ledger *ledger, struct fbw_error *err)
{
    return checked(ledger, fbw_record_writer_flush(&ledger->writer, err));
}

int fbw_ledger_write_run(struct fbw_ledger *ledger, struct fbw_error *err)
{
    ledger->written_s = fbw_now_s();
    if (!ledger->store || ledger->is_guest)
        return 0;
    return checked(ledger, fbw_store_write_run(ledger->store, &ledger->run, err));
}

int fbw_ledger_begin(struct fbw_ledger *ledger, const struct fbw_site *site,
                     const struct fbw_plan *plan, struct fbw_error *err)
{
    ledger->written_s = fbw_now_s();
    if (ledger->store && fbw_make_folders(ledger->store, err) < 0)
        return checked(ledger, -1);
    const char *store = ledger->store ? ledger->store : ledger->past;
    ledger->clock_offset_s = store ? fbw_store_clock_offset_s(store) : 0;
    struct fbw_run *run = &ledger->run;
    *run = (struct fbw_run){.suite = plan->suite,
                            .simulated = plan->simulated_gpus > 0,
                            .coordinator = fbw_strdup(site->own_host),
                            .job = fbw_strdup(site->job),
                            .partition = fbw_strdup(site->partition),
                            .started_at = now_of(ledger),
                            .alive_until = heartbeat_end(ledger)};
    for (size_t i = 0; i < site->host_count; i++)
        fbw_strings_add(&run->hosts, site->hosts[i].name);
    fbw_strings_extend(&run->tests, &plan->tests);
    fbw_strings_extend(&run->partition_hosts, &site->partition_hosts);
    return ledger->store ? checked(ledger, fbw_store_begin_run(ledger->store, run, err)) : 0;
}

int fbw_ledger_join(struct fbw_ledger *ledger, const char *id, const struct fbw_site *site,
                    const struct fbw_plan *plan, struct fbw_error *err)
{
    ledger->is_guest = true;
    ledger->clock_offset_s = fbw_store_clock_offset_s(ledger->store);
    if (fbw_store_read_run(ledger->store, id, now_of(ledger), &ledger->run, err) < 0)
        return -1;
    if (!ledger->run.sweep)
        return fbw_fail(err, "run %s is not a sweep, so it takes no more records", id);
    if (ledger->run.simulated != (plan->simulated_gpus > 0))
        return fbw_fail(err, "run %s would mix simulated and measured records", id);
    for (size_t i = 0; i < site->host_count; i++) {
        if (!fbw_strings_contain(&ledger->run.hosts, site->hosts[i].name))
            return fbw_fail(err, "run %s does not expect %s", id, site->hosts[i].name);
        fbw_strings_add(&ledger->own_hosts, site->hosts[i].name);
    }
    return 0;
}

int fbw_ledger_beat(struct fbw_ledger *ledger, size_t hosts_done, enum fbw_run_phase phase,
                    double share_done, struct fbw_error *err)
{
    if (fbw_ledger_flush(ledger, err) < 0)
        return -1;
    int percent_done = share_done > 0 ? (int)(100 * share_done) : 0;
    bool has_news = (int)hosts_done != ledger->run.hosts_done || phase != ledger->run.phase ||
                    percent_done != ledger->run.percent_done;
    if (fbw_now_s() - ledger->written_s < (has_news ? progress_every_s : ledger->silence_s / 6.0))
        return 0;
    ledger->run.hosts_done = (int)hosts_done;
    ledger->run.phase = phase;
    ledger->run.percent_done = percent_done;
    ledger->run.alive_until = heartbeat_end(ledger);
    return fbw_ledger_write_run(ledger, err);
}

void fbw_ledger_begin_pass(struct fbw_ledger *ledger)
{
    ledger->pass_places = json_object();
}

struct fbw_fleet fbw_ledger_end_pass(struct fbw_ledger *ledger)
{
    struct fbw_fleet records = ledger->pass;
    json_decref(ledger->pass_places);
    ledger->pass_places = NULL;
    ledger->pass = (struct fbw_fleet){0};
    return records;
}

static struct fbw_member *pass_member(const struct fbw_ledger *ledger, const char *host)
{
    const json_t *place = json_object_get(ledger->pass_places, host);
    return place ? &ledger->pass.members[json_integer_value(place)] : NULL;
}

struct fbw_node *fbw_ledger_pass_record(const struct fbw_ledger *ledger, const char *host)
{
    const struct fbw_member *member = pass_member(ledger, host);
    return member ? member->node : NULL;
}

static void save_in_pass(struct fbw_ledger *ledger, const struct fbw_node *record)
{
    struct fbw_member *member = pass_member(ledger, record->host);
    if (!member) {
        json_object_set_new(ledger->pass_places, record->host,
                            json_integer((json_int_t)ledger->pass.member_count));
        member = fbw_fleet_add(&ledger->pass, NULL);
    }
    fbw_node_destroy(member->node);
    member->node = fbw_node_copy(record);
}

static char *record_path(const struct fbw_ledger *ledger, const char *host)
{
    return fbw_format("%s/runs/%s/nodes/%s.json", ledger->store, ledger->run.id, host);
}

int fbw_ledger_save(struct fbw_ledger *ledger, const struct fbw_node *record, struct fbw_error *err)
{
    if (ledger->pass_places) {
        save_in_pass(ledger, record);
        return 0;
    }
    if (!ledger->store) {
        fbw_node_destroy(ledger->held);
        ledger->held = fbw_node_copy(record);
        return 0;
    }
    if (!fbw_host_is_safe(record->host))
        return checked(ledger, fbw_fail(err, "'%.60s' is not a valid host name", record->host));
    fbw_record_writer_put(&ledger->writer, record_path(ledger, record->host),
                          fbw_node_copy(record));
    return ledger->writer.pending_count < PENDING_MAX ? 0 : fbw_ledger_flush(ledger, err);
}

int fbw_ledger_load(struct fbw_ledger *ledger, const char *host, struct fbw_node **record,
                    struct fbw_error *err)
{
    if (ledger->pass_places) {
        *record = fbw_node_copy(fbw_ledger_pass_record(ledger, host));
        return 0;
    }
    char *path = ledger->held ? NULL : record_path(ledger, host);
    const struct fbw_node *held =
        path ? fbw_record_writer_find(&ledger->writer, path) : ledger->held;
    *record = held ? fbw_node_copy(held) : NULL;
    int status = held ? 0 : fbw_node_load(path, record, err);
    free(path);
    return checked(ledger, status);
}

int fbw_ledger_judge(struct fbw_ledger *ledger, const struct fbw_policy *policy,
                     struct fbw_view **view, struct fbw_error *err)
{
    time_t now = now_of(ledger);
    if (ledger->pass_places) {
        fbw_view_records(ledger->store, &ledger->pass, true, policy, now, view);
        return 0;
    }
    if (ledger->store) {
        /* Named hosts are read without a look at the others' records. */
        const struct fbw_strings *own = ledger->is_guest ? &ledger->own_hosts : &ledger->run.hosts;
        const struct fbw_strings *hosts = ledger->is_guest || own->count == 1 ? own : NULL;
        *view = NULL;
        if (fbw_ledger_flush(ledger, err) < 0)
            return -1;
        return checked(ledger, fbw_view_own_run(ledger->store, ledger->run.id, hosts,
                                                &ledger->writer, policy, now, view, err));
    }
    struct fbw_fleet records = {&(struct fbw_member){.node = ledger->held},
                                .member_count = ledger->held != NULL};
    fbw_view_records(ledger->past, &records, false, policy, now, view);
    return 0;
}

int fbw_ledger_end(struct fbw_ledger *ledger, size_t hosts_done, const char *reason,
                   struct fbw_error *err)
{
    if (fbw_ledger_flush(ledger, err) < 0)
        return -1;
    for (size_t i = 0; i < ledger->own_hosts.count; i++)
        if (fbw_store_mark_done(ledger->store, ledger->run.id, ledger->own_hosts.items[i], err) < 0)
            return checked(ledger, -1);
    ledger->run.state = reason ? FBW_RUN_INCOMPLETE : FBW_RUN_COMPLETE;
    fbw_set_text(&ledger->run.reason, reason);
    ledger->run.hosts_done = (int)hosts_done;
    ledger->run.finished_at = now_of(ledger);
    return fbw_ledger_write_run(ledger, err);
}

void fbw_ledger_update_view(const struct fbw_ledger *ledger, const struct fbw_policy *policy,
                            struct fbw_view *view)
{
    struct fbw_run *run = view->fleet.run;
    if (!run || ledger->is_guest)
        return;
    run->state = ledger->run.state;
    fbw_set_text(&run->reason, ledger->run.reason);
    run->hosts_done = ledger->run.hosts_done;
    run->finished_at = ledger->run.finished_at;
    fbw_view_judge(view, policy);
}

void fbw_ledger_clear(struct fbw_ledger *ledger)
{
    fbw_record_writer_clear(&ledger->writer);
    fbw_run_clear(&ledger->run);
    fbw_strings_clear(&ledger->own_hosts);
    fbw_node_destroy(ledger->held);
    ledger->held = NULL;
}

/* One run's records enter the index: each host is merged and judged as it then stood, its trail
 * moves on, and the records that it no longer rests on are let go. */
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "coordinator/history/assemble.h"
#include "coordinator/history/catch_up.h"
#include "coordinator/history/parallel.h"
#include "coordinator/history/trail.h"

enum { DEPARTED_CARDS_MAX = 64 }; /* That an entry remembers. */

struct arrival {
    struct fbw_record_file *file;
    size_t place; /* Of its entry. */
    struct fbw_trail sightings;
    enum fbw_use *uses; /* For each of the entry's records; NULL to leave them as they are. */
    bool stale;
};

struct intake {
    struct fbw_index *index;
    const char *run;
    struct arrival *arrivals;
    struct fbw_fleet fleet; /* The arrivals, in order, then their peers. */
    struct fbw_report report;
};

/* A record without a time goes where its run's ID puts it. */
static struct fbw_moment moment_of(const struct fbw_entry *entry, const char *run,
                                   const struct fbw_record_file *file)
{
    struct fbw_moment when = {file->node->measured_at, run};
    for (size_t i = 0; !when.at && i < entry->record_count; i++)
        if (strcmp(entry->records[i].when.run, run) < 0)
            when.at = entry->records[i].when.at;
    return when;
}

static void remove_record(struct fbw_entry *entry, size_t at)
{
    fbw_source_record_clear(&entry->records[at]);
    memmove(&entry->records[at], &entry->records[at + 1],
            (--entry->record_count - at) * sizeof *entry->records);
}

static void put_record(struct fbw_entry *entry, struct fbw_moment when,
                       const struct fbw_record_file *file)
{
    for (size_t i = entry->record_count; i-- > 0;)
        if (entry->records[i].when.run == when.run)
            remove_record(entry, i);
    struct fbw_source_record *place = FBW_APPEND(entry->records, entry->record_count);
    for (; place > entry->records && fbw_is_before(place[-1].when, when); place--)
        place[0] = place[-1];
    *place =
        (struct fbw_source_record){.when = when,
                                   .file = fbw_strdup(fbw_record_file_name(file)),
                                   .usable = file->usable,
                                   .duplicate = fbw_strdup(file->usable ? file->problem : NULL),
                                   .use = FBW_FOR_VIEW};
}

static void enter(struct intake *intake, struct arrival *arrival, bool run_is_simulated)
{
    const struct fbw_node *node = arrival->file->node;
    bool simulated = arrival->file->usable ? node->source == FBW_SIMULATED : run_is_simulated;
    struct fbw_entry *entry = fbw_index_enter(intake->index, node->host, simulated);
    struct fbw_moment when = moment_of(entry, intake->run, arrival->file);
    arrival->place = (size_t)(entry - intake->index->entries);
    put_record(entry, when, arrival->file);
    fbw_trail_sight(&arrival->sightings, intake->index->policy, node, when);
    for (size_t i = 0; i < node->gpu_count; i++)
        if (node->gpus[i].uuid)
            fbw_index_note_card(intake->index, entry, node->gpus[i].uuid,
                                fbw_fact_text(&node->gpus[i].facts, FBW_FACT_SERIAL), when);
}

/* NULL while the host rests on a run that can still replace its record with a lesser one. */
static enum fbw_use *uses_of(const struct fbw_index *index, const struct fbw_entry *entry,
                             const struct fbw_stack *stack)
{
    enum fbw_use *uses = fbw_alloc(entry->record_count, sizeof *uses);
    for (size_t i = 0; i < stack->layers.count; i++)
        if (!stack->layers.items[i].foreign)
            uses[stack->sources[i] - entry->records] = stack->layers.items[i].use;
    for (size_t i = 0; stack->unreadable && i < entry->record_count; i++) {
        if (!entry->records[i].usable || entry->records[i].duplicate) {
            uses[i] = FBW_FOR_VIEW;
            break;
        }
    }
    for (size_t i = 0; i < entry->record_count; i++) {
        if (uses[i] == FBW_FOR_VIEW &&
            fbw_index_find_run(index, entry->records[i].when.run)->coverage == FBW_OPEN) {
            free(uses);
            return NULL;
        }
    }
    return uses;
}

/* Writes only to its own arrival and member, and to its entry's merged record. */
static void merge_one(void *context, size_t at)
{
    struct intake *intake = context;
    struct arrival *arrival = &intake->arrivals[at];
    struct fbw_entry *entry = &intake->index->entries[arrival->place];
    struct fbw_stack stack;
    fbw_entry_drop_node(entry);
    fbw_stack_load(intake->index, entry, FBW_FOR_DEPARTED, intake->run, arrival->file, &stack);
    fbw_stack_merge(&stack, entry);
    arrival->uses = uses_of(intake->index, entry, &stack);
    arrival->stale = stack.stale;
    fbw_stack_clear(&stack);
}

static void recall_one(void *context, size_t at)
{
    struct intake *intake = context;
    const struct fbw_entry *entry = &intake->index->entries[intake->arrivals[at].place];
    fbw_recall_past(intake->index, entry, entry->records->when, &intake->fleet.members[at]);
}

static void advance_one(void *context, size_t at)
{
    struct intake *intake = context;
    struct arrival *arrival = &intake->arrivals[at];
    struct fbw_entry *entry = &intake->index->entries[arrival->place];
    const struct fbw_node_report *judged = fbw_report_node(&intake->report, entry->host);
    struct fbw_trail trail;
    fbw_trail_read(intake->index, entry, &trail);
    if (judged)
        fbw_trail_advance(&trail, &arrival->sightings, judged, entry->records->when);
    fbw_trail_write(&trail, entry);
    fbw_trail_clear(&trail);
}

static int compare_cards(const void *left, const void *right)
{
    const struct fbw_known_card *a = left, *b = right;
    int order = fbw_is_before(a->last, b->last) - fbw_is_before(b->last, a->last);
    return order != 0 ? order : strcmp(a->uuid, b->uuid);
}

static void let_go(struct fbw_entry *entry, const enum fbw_use *uses)
{
    for (size_t i = entry->record_count; uses && i-- > 0;) {
        entry->records[i].use = uses[i];
        if (uses[i] == FBW_UNUSED)
            remove_record(entry, i);
    }
    fbw_sort(entry->cards, entry->card_count, sizeof *entry->cards, compare_cards);
    while (entry->card_count > entry->node->gpu_count + DEPARTED_CARDS_MAX) {
        free(entry->cards[--entry->card_count].uuid);
        free(entry->cards[entry->card_count].serial);
    }
    char *kind = fbw_kind_of(entry->node);
    if (kind)
        fbw_set_text(&entry->kind, kind);
    free(kind);
}

static void judge_arrivals(struct intake *intake, size_t count)
{
    struct fbw_fleet *fleet = &intake->fleet;
    for (size_t i = 0; i < count; i++) {
        struct fbw_entry *entry = &intake->index->entries[intake->arrivals[i].place];
        if (entry->records->when.at > fleet->now)
            fleet->now = entry->records->when.at;
        fbw_entry_lend(entry, fleet);
    }
    fbw_for_each(count, recall_one, intake);
    fbw_add_peers(intake->index, fleet);
    fbw_judge(fleet, intake->index->policy, &intake->report);
    fbw_for_each(count, advance_one, intake);
    fbw_report_clear(&intake->report);
    for (size_t i = 0; i < fleet->member_count; i++) {
        const struct fbw_node *node = fleet->members[i].node;
        fbw_entry_take_back(
            i < count ? &intake->index->entries[intake->arrivals[i].place]
                      : fbw_index_find(intake->index, node->host, node->source == FBW_SIMULATED),
            &fleet->members[i]);
    }
    fbw_fleet_clear(fleet);
}

/* The merged records of the run's hosts are about to be replaced; they need not wait in memory. */
static void make_room(struct fbw_index *index, const struct fbw_run *run, size_t arriving)
{
    for (size_t i = 0; 2 * arriving > run->hosts.count && i < run->hosts.count; i++) {
        struct fbw_entry *entry = fbw_index_find(index, run->hosts.items[i], run->simulated);
        if (entry)
            fbw_entry_drop_node(entry);
    }
}

static void expect(struct fbw_index *index, const char *run, bool simulated,
                   const struct fbw_strings *hosts)
{
    for (size_t i = 0; i < hosts->count; i++) {
        struct fbw_entry *entry = fbw_index_enter(index, hosts->items[i], simulated);
        if (fbw_compare_text(entry->expected_by, run) < 0)
            entry->expected_by = run;
    }
}

bool fbw_take_in(struct fbw_index *index, const struct fbw_run *run, struct fbw_record_files *files)
{
    make_room(index, run, files->count);
    fbw_record_files_load(files);
    struct intake intake = {.index = index,
                            .run = fbw_index_find_run(index, run->id)->id,
                            .arrivals = fbw_alloc(files->count, sizeof *intake.arrivals)};
    bool simulated = fbw_record_files_simulated(files, run);
    expect(index, intake.run, simulated, &run->hosts);
    if (run->sweep)
        expect(index, intake.run, simulated, &run->partition_hosts);
    for (size_t i = 0; i < files->count; i++) {
        intake.arrivals[i].file = &files->items[i];
        enter(&intake, &intake.arrivals[i], simulated);
    }
    fbw_for_each(files->count, merge_one, &intake);
    if (files->count > 0)
        judge_arrivals(&intake, files->count);

    bool sound = true;
    FBW_EACH (arrival, intake.arrivals, files->count) {
        let_go(&index->entries[arrival->place], arrival->uses);
        sound &= !arrival->stale;
        fbw_trail_clear(&arrival->sightings);
        free(arrival->uses);
    }
    free(intake.arrivals);
    fbw_record_files_clear(files);
    return sound;
}

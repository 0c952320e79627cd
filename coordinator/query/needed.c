/* The runs without which an index built anew would show a host otherwise. */
#include "coordinator/history/trail.h"
#include "coordinator/query/prune.h"

static void need(const struct fbw_index *index, const char *id, bool *needed)
{
    const struct fbw_indexed_run *run = id ? fbw_index_find_run(index, id) : NULL;
    if (run)
        needed[run - index->runs] = true;
}

static bool was_flagged(const struct fbw_trail *trail, const char *uuid)
{
    for (size_t i = 0; i < trail->sighting_count; i++)
        if (trail->sightings[i].had_finding && fbw_same_text(trail->sightings[i].uuid, uuid))
            return true;
    return false;
}

/* A regression, alone or as a cause's evidence, rests on the card's clean runs in whichever host.
 */
static void need_baseline(const struct fbw_index *index, const struct fbw_entry *entry,
                          const char *uuid, bool *needed)
{
    struct fbw_other_hosts hosts = {.items = {entry}, .count = 1};
    fbw_index_add_holders(index, entry, uuid, &hosts);
    for (size_t h = 0; h < hosts.count; h++) {
        struct fbw_trail trail;
        fbw_trail_read(index, hosts.items[h], &trail);
        for (size_t i = 0; i < trail.sighting_count; i++)
            if (!trail.sightings[i].had_finding && trail.sightings[i].results.count > 0 &&
                fbw_same_text(trail.sightings[i].uuid, uuid))
                need(index, trail.sightings[i].when.run, needed);
        fbw_trail_clear(&trail);
    }
}

/* Returns whether one of the findings is about a card that is no longer there. */
static bool need_findings(const struct fbw_index *index, const struct fbw_entry *entry,
                          bool *needed)
{
    struct fbw_trail trail;
    fbw_trail_read(index, entry, &trail);
    bool about_departed = false;
    for (size_t i = 0; i < trail.episode_count; i++) {
        const struct fbw_episode *episode = &trail.episodes[i];
        if (episode->until.run && episode->until.run != entry->records->when.run)
            continue; /* It is neither shown as standing nor as just cleared. */
        need(index, episode->since.run, needed);
        if (was_flagged(&trail, episode->uuid))
            need_baseline(index, entry, episode->uuid, needed);
        about_departed |=
            episode->code == FBW_CODE_GPU_MISSING || episode->code == FBW_CODE_CARD_SWAPPED;
    }
    fbw_trail_clear(&trail);
    return about_departed;
}

static bool lost_a_card_to_another(const struct fbw_index *index, const struct fbw_entry *entry)
{
    for (size_t i = 0; i < entry->card_count; i++)
        if (fbw_index_last_holder(index, entry->cards[i].uuid, entry->simulated) != entry)
            return true;
    return false;
}

void fbw_mark_needed(const struct fbw_index *index, const struct fbw_entry *entry, bool *needed)
{
    if (entry->record_count == 0) {
        need(index, entry->expected_by, needed);
        return;
    }
    bool with_departed =
        need_findings(index, entry, needed) || lost_a_card_to_another(index, entry);
    for (size_t i = 0; i < entry->record_count; i++)
        if (entry->records[i].use == FBW_FOR_VIEW || with_departed)
            need(index, entry->records[i].when.run, needed);
    for (size_t i = 0; with_departed && i < entry->card_count; i++)
        need(index, entry->cards[i].last.run, needed);
}

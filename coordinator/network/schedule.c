#include "coordinator/network/schedule.h"

#include <stdint.h>
#include <stdlib.h>

#include "common/memory.h"

struct seat {
    size_t at; /* In the rail. */
    const char *leaf;
    int partners, last_round;
    const struct seat *partner; /* The latest. */
};

/* The seats of one leaf, or those whose leaf is not known. */
struct row {
    struct seat *seats;
    size_t count;
    enum { FIRST_SMALL, LARGE, OTHER_SMALL } part; /* Of the ring of leaves. */
};

struct survey {
    struct fbw_rail_schedule *schedule;
    struct row all, *rows; /* A row without a leaf comes first. */
    size_t row_count;
    int round;
};

void fbw_schedule_pair(struct fbw_rail_schedule *schedule, size_t first, size_t second, int round,
                       enum fbw_round_stage stage)
{
    *FBW_APPEND(schedule->pairs, schedule->pair_count) =
        (struct fbw_scheduled_pair){{first, second}, round, stage};
    schedule->rounds = round > schedule->rounds ? round : schedule->rounds;
}

static int compare_seats(const void *left, const void *right)
{
    const struct seat *a = left, *b = right;
    int order = fbw_compare_text(a->leaf, b->leaf);
    return order ? order : (a->at > b->at) - (a->at < b->at);
}

static struct survey begin_survey(struct fbw_rail_schedule *schedule)
{
    const struct fbw_rail *rail = &schedule->rail;
    struct survey survey = {.schedule = schedule,
                            .all.seats = fbw_alloc(rail->count, sizeof(struct seat))};
    for (size_t at = 0; at < rail->count; at++)
        if (!schedule->ports[at].is_out)
            survey.all.seats[survey.all.count++] =
                (struct seat){.at = at, .leaf = rail->ports[at].port->leaf};
    fbw_sort(survey.all.seats, survey.all.count, sizeof(struct seat), compare_seats);
    FBW_EACH (seat, survey.all.seats, survey.all.count) {
        if (seat == survey.all.seats || !fbw_same_text(seat[-1].leaf, seat->leaf))
            FBW_APPEND(survey.rows, survey.row_count)->seats = seat;
        survey.rows[survey.row_count - 1].count++;
    }
    return survey;
}

/* A round in which no one meets takes no number. */
static void begin_round(struct survey *survey)
{
    survey->round = survey->schedule->rounds + 1;
}

static void meet(struct survey *survey, struct seat *a, struct seat *b)
{
    fbw_schedule_pair(survey->schedule, a->at, b->at, survey->round, FBW_ROUND_SURVEY);
    a->partners += a->partner != b;
    b->partners += b->partner != a;
    a->partner = b;
    b->partner = a;
    a->last_round = b->last_round = survey->round;
}

/* In three steps each member of a ring meets both its neighbours; only an odd ring needs the last.
 * Says whether the member at that place meets the next one in this step. */
static bool meets_next(size_t place, size_t count, size_t step)
{
    if (place + 1 < count)
        return place % 2 == step;
    return count > 2 && step == 1 + count % 2;
}

static void meet_near(struct survey *survey, size_t step)
{
    begin_round(survey);
    FBW_EACH (row, survey->rows, survey->row_count)
        for (size_t i = 0; i < row->count; i++)
            if (meets_next(i, row->count, step))
                meet(survey, &row->seats[i], &row->seats[(i + 1) % row->count]);
}

/* In a ring of four, two slow ports could slow every pair, and leave none to compare with. */
static void meet_opposite(struct survey *survey)
{
    begin_round(survey);
    for (size_t i = 0; survey->row_count == 1 && survey->all.count == 4 && i < 2; i++)
        meet(survey, &survey->all.seats[i], &survey->all.seats[i + 2]);
}

/* Each step starts elsewhere, which changes the partners and gives a larger leaf's rest a turn. */
static void meet_rows(struct survey *survey, const struct row *a, const struct row *b, size_t step)
{
    size_t pairs = a->count < b->count ? a->count : b->count;
    for (size_t i = step * pairs; i < (step + 1) * pairs; i++)
        meet(survey, &a->seats[i % a->count], &b->seats[(i + step) % b->count]);
}

static int compare_rows(const void *left, const void *right)
{
    const struct row *a = left, *b = right;
    return a->part != b->part ? (int)a->part - (int)b->part
                              : (a->seats > b->seats) - (a->seats < b->seats);
}

/* Only a large leaf can load another's uplinks, so the large ones become neighbours, after one
 * small one if there is any. Gives their number. */
static size_t put_large_leaves_together(struct row *leaves, size_t count)
{
    size_t largest = 0, second = 0, large_count = 0;
    FBW_EACH (leaf, leaves, count) {
        size_t lesser = leaf->count < largest ? leaf->count : largest;
        second = lesser > second ? lesser : second;
        largest = leaf->count > largest ? leaf->count : largest;
    }
    for (size_t i = 0; i < count; i++) {
        bool is_large = 2 * leaves[i].count > second;
        leaves[i].part = is_large ? LARGE : i == large_count ? FIRST_SMALL : OTHER_SMALL;
        large_count += is_large;
    }
    fbw_sort(leaves, count, sizeof *leaves, compare_rows);
    return large_count;
}

/* In a ring of four, two slow leaves could slow every meeting, and so could the middle one of three
 * large ones. Those meet across the ring too, in a step in which they are free. */
static void meet_far(struct survey *survey)
{
    size_t first = survey->row_count > 0 && !survey->rows[0].seats->leaf;
    size_t count = survey->row_count - first;
    struct row *leaves = survey->rows + first;
    size_t large_count = put_large_leaves_together(leaves, count);
    for (size_t step = 0; step < 3; step++) {
        begin_round(survey);
        for (size_t i = 0; i < count; i++)
            if (meets_next(i, count, step))
                meet_rows(survey, &leaves[i], &leaves[(i + 1) % count], step);
        if (step == 1 && count == 2 && leaves[0].count + leaves[1].count > 2)
            meet_rows(survey, &leaves[0], &leaves[1], step);
        if (step == 2 && count == 4)
            meet_rows(survey, &leaves[0], &leaves[2], step);
        if (step == 2 && (count == 4 || (count > 4 && large_count == 3)))
            meet_rows(survey, &leaves[1], &leaves[3], step);
    }
}

static struct seat *find_new_partner(const struct survey *survey, const struct seat *seat,
                                     int wanted)
{
    struct seat *best = NULL;
    int most = 0;
    FBW_EACH (other, survey->all.seats, survey->all.count) {
        if (other == seat || other == seat->partner || other->last_round == survey->round)
            continue;
        int merit = 1 + 2 * fbw_same_text(other->leaf, seat->leaf) + (other->partners < wanted);
        best = merit > most ? other : best;
        most = merit > most ? merit : most;
    }
    return best;
}

/* For the ports that an odd count, or a gap in the topology, has left with too few partners. */
static void meet_the_rest(struct survey *survey, int wanted)
{
    begin_round(survey);
    FBW_EACH (seat, survey->all.seats, survey->all.count) {
        bool is_wanting = seat->partners < wanted && seat->last_round != survey->round;
        struct seat *partner = is_wanting ? find_new_partner(survey, seat, wanted) : NULL;
        if (partner)
            meet(survey, seat, partner);
    }
}

static void end_survey(struct survey *survey, int wanted)
{
    do
        meet_the_rest(survey, wanted);
    while (survey->schedule->rounds == survey->round);
    free(survey->all.seats);
    free(survey->rows);
}

void fbw_schedule_survey(struct fbw_rail_schedule *schedule)
{
    struct survey survey = begin_survey(schedule);
    for (size_t step = 0; step < 2; step++)
        meet_near(&survey, step);
    meet_opposite(&survey);
    meet_far(&survey);
    end_survey(&survey, 2);
}

void fbw_schedule_short_survey(struct fbw_rail_schedule *schedule)
{
    struct survey survey = begin_survey(schedule);
    meet_near(&survey, 0);
    /* Of three, one would otherwise be in every pair, and could spoil them all. */
    end_survey(&survey, survey.all.count == 3 ? 2 : 1);
}

/* STORE/hosts.index, in lines:
 *
 *     fleetbw.index/1 CHECKSUM OPEN_RUN...     The checksum is of all further lines.
 *     {"figures": [TEST], "runs": {ID: MARK if settled, else {FILE: SIZE}}}
 *     [HOST, SIMULATED, KIND, EXPECTED_BY, [RECORD], [CARD]]     These two for each host.
 *     TRAIL
 *
 * It is a private cache. Raise the version with any change to it, or to how records merge. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "common/file.h"
#include "common/hostlist.h"
#include "common/memory.h"
#include "coordinator/history/index.h"
#include "coordinator/store/store.h"

#define SIGNATURE "fleetbw.index/1"
enum { INDEX_BYTES_MAX = 1 << 30, FIRST_LINE_MAX = 4096 };

static char *path_of(const char *store)
{
    return fbw_format("%s/hosts.index", store);
}

/* Trails keep the headline figures by position. */
static json_t *figures_to_json(void)
{
    json_t *names = json_array();
    for (enum fbw_test test = 0; test < FBW_TEST_COUNT; test++)
        if (fbw_tests[test].headline)
            json_array_append_new(names, json_string(fbw_tests[test].name));
    return names;
}

static json_t *runs_to_json(const struct fbw_index *index)
{
    json_t *runs = json_object();
    FBW_EACH (run, index->runs, index->run_count)
        fbw_json_put(runs, run->id,
                     run->coverage == FBW_SETTLED ? json_integer((json_int_t)run->mark)
                                                  : json_incref(run->sizes));
    return json_pack("{soso}", "figures", figures_to_json(), "runs", runs);
}

static json_t *entry_to_json(const struct fbw_entry *entry)
{
    json_t *records = json_array(), *cards = json_array();
    for (size_t i = 0; i < entry->record_count; i++) {
        const struct fbw_source_record *record = &entry->records[i];
        json_array_append_new(records, json_pack("[Is o b o i]", (json_int_t)record->when.at,
                                                 record->when.run, fbw_json_text(record->file),
                                                 record->usable, fbw_json_text(record->duplicate),
                                                 (int)record->use));
    }
    for (size_t i = 0; i < entry->card_count; i++) {
        const struct fbw_known_card *card = &entry->cards[i];
        json_array_append_new(cards, json_pack("[s s? Is]", card->uuid, card->serial,
                                               (json_int_t)card->last.at, card->last.run));
    }
    return json_pack("[o b s? s? o o]", fbw_json_text(entry->host), entry->simulated, entry->kind,
                     entry->expected_by, records, cards);
}

static void write_line(FILE *out, json_t *value)
{
    json_dumpf(value, out, FBW_JSON_FLAGS);
    fputc('\n', out);
    json_decref(value);
}

int fbw_index_save(const struct fbw_index *index, struct fbw_error *err)
{
    struct fbw_string_stream stream;
    FILE *out = fbw_string_begin(&stream);
    int checksum_at = fprintf(out, SIGNATURE " ");
    int body_at = checksum_at + fprintf(out, "%08x", 0);
    for (size_t i = index->run_count; i-- > 0;)
        if (index->runs[i].coverage == FBW_OPEN)
            body_at += fprintf(out, " %s", index->runs[i].id);
    body_at += fprintf(out, "\n");
    write_line(out, runs_to_json(index));
    FBW_EACH (entry, index->entries, index->entry_count) {
        if (entry->record_count == 0 && !entry->expected_by)
            continue;
        write_line(out, entry_to_json(entry));
        fprintf(out, "%s\n", entry->trail ? entry->trail : "");
    }
    char *text = fbw_string_end(&stream);

    char checksum[9];
    snprintf(checksum, sizeof checksum, "%08x",
             (unsigned)crc32_z(0, (unsigned char *)text + body_at, stream.size - body_at));
    memcpy(text + checksum_at, checksum, sizeof checksum - 1);
    char *path = path_of(index->store);
    int status = fbw_write_file(path, text, stream.size, 0666, err);
    free(path);
    free(text);
    return status;
}

static bool read_runs(struct fbw_index *index, const char *line)
{
    json_t *object = json_loads(line, 0, NULL), *figures = figures_to_json();
    bool valid = json_equal(figures, json_object_get(object, "figures"));
    FBW_EACH (run, index->runs, index->run_count) {
        json_t *stored = json_object_get(json_object_get(object, "runs"), run->id);
        run->coverage = !stored                  ? FBW_NOT_TAKEN_IN
                        : json_is_object(stored) ? FBW_OPEN
                                                 : FBW_SETTLED;
        run->mark = (unsigned long)json_integer_value(stored);
        run->sizes = json_is_object(stored) ? json_incref(stored) : NULL;
    }
    json_decref(figures);
    json_decref(object);
    return valid;
}

/* Older records were let go for this one, so the index cannot do without it. */
static bool read_record(struct fbw_index *index, json_t *item, struct fbw_entry *entry)
{
    json_int_t at;
    json_t *duplicate;
    const char *run, *file;
    int usable, use;
    if (json_unpack(item, "[Is s b o i]", &at, &run, &file, &usable, &duplicate, &use) < 0 ||
        strchr(file, '/'))
        return false;
    struct fbw_moment when = fbw_index_moment(index, at, run);
    if (!*when.run)
        return use != FBW_FOR_VIEW;
    *FBW_APPEND(entry->records, entry->record_count) = (struct fbw_source_record){
        when, fbw_strdup(file), usable, fbw_strdup(json_string_value(duplicate)), use};
    return true;
}

static bool read_card(struct fbw_index *index, json_t *item, struct fbw_entry *entry)
{
    json_int_t at;
    json_t *serial;
    const char *uuid, *run;
    if (json_unpack(item, "[s o Is]", &uuid, &serial, &at, &run) < 0)
        return false;
    struct fbw_moment last = fbw_index_moment(index, at, run);
    if (*last.run)
        fbw_index_note_card(index, entry, uuid, json_string_value(serial), last);
    return true;
}

static bool read_entry(struct fbw_index *index, json_t *array, const char *trail)
{
    const char *host;
    int simulated;
    json_t *kind, *expected_by, *records, *cards;
    if (json_unpack(array, "[s b o o o o]", &host, &simulated, &kind, &expected_by, &records,
                    &cards) < 0)
        return false;
    struct fbw_entry *entry = fbw_index_enter(index, host, simulated);
    fbw_set_text(&entry->kind, json_string_value(kind));
    fbw_set_text(&entry->trail, *trail ? trail : NULL);
    const struct fbw_indexed_run *run =
        json_is_string(expected_by) ? fbw_index_find_run(index, json_string_value(expected_by))
                                    : NULL;
    entry->expected_by = run ? run->id : NULL;
    bool valid = true;
    for (size_t i = 0; valid && i < json_array_size(records); i++)
        valid = read_record(index, json_array_get(records, i), entry);
    for (size_t i = 0; valid && i < json_array_size(cards); i++)
        valid = read_card(index, json_array_get(cards, i), entry);
    return valid && (entry->record_count > 0 || entry->expected_by);
}

static bool read_text(struct fbw_index *index, char *text, size_t size)
{
    char *rest = text;
    const char *first = strsep(&rest, "\n");
    if (!rest || !fbw_starts_with(first, SIGNATURE " ") ||
        strtoul(first + strlen(SIGNATURE), NULL, 16) !=
            crc32_z(0, (unsigned char *)rest, size - (size_t)(rest - text)))
        return false;
    bool valid = read_runs(index, strsep(&rest, "\n"));
    while (valid && rest && *rest) {
        json_t *array = json_loads(strsep(&rest, "\n"), 0, NULL);
        valid = rest && read_entry(index, array, strsep(&rest, "\n"));
        json_decref(array);
    }
    return valid;
}

static int list_runs(struct fbw_index *index, struct fbw_error *err)
{
    struct fbw_strings ids = {0};
    int status = fbw_store_list_runs(index->store, &ids, err);
    for (size_t i = 0; i < ids.count; i++)
        if (fbw_host_is_safe(ids.items[i]))
            FBW_APPEND(index->runs, index->run_count)->id = fbw_strdup(ids.items[i]);
    fbw_strings_clear(&ids);
    return status;
}

static bool holds(const char *store, const char *id, const char *name)
{
    char *path = fbw_store_run_path(store, id, name);
    bool found = access(path, F_OK) == 0;
    free(path);
    return found;
}

/* Whatever else someone has put among the runs is neither read nor pruned. */
static void leave_out_strays(struct fbw_index *index)
{
    size_t kept = 0;
    for (size_t i = 0; i < index->run_count; i++) {
        struct fbw_indexed_run run = index->runs[i];
        if (run.coverage != FBW_NOT_TAKEN_IN || holds(index->store, run.id, "nodes") ||
            holds(index->store, run.id, "run.json"))
            index->runs[kept++] = run;
        else
            free(run.id);
    }
    index->run_count = kept;
}

int fbw_index_open(const char *store, const struct fbw_policy *policy, struct fbw_index **index,
                   struct fbw_error *err)
{
    *index = fbw_alloc(1, sizeof **index);
    **index = (struct fbw_index){.store = fbw_strdup(store),
                                 .policy = policy,
                                 .places = {json_object(), json_object()},
                                 .holders = json_object()};
    /* The file first: the other way round, a run that it rests on could seem to be gone. */
    char *path = path_of(store), *text = NULL;
    size_t size = 0;
    struct fbw_error ignored;
    bool found = fbw_read_file(path, INDEX_BYTES_MAX, &text, &size, &ignored) == 0;
    int status = list_runs(*index, err);
    if (status == 0 && found && !read_text(*index, text, size))
        fbw_index_forget(*index);
    leave_out_strays(*index);
    free(text);
    free(path);
    if (status < 0) {
        fbw_index_destroy(*index);
        *index = NULL;
    }
    return status;
}

void fbw_index_open_runs(const char *store, struct fbw_strings *ids)
{
    char line[FIRST_LINE_MAX];
    char *path = path_of(store);
    FILE *in = fopen(path, "re");
    if (in && fgets(line, sizeof line, in) && fbw_starts_with(line, SIGNATURE " "))
        fbw_strings_split(ids, line + strnlen(line, strlen(SIGNATURE " 12345678")), " \n");
    if (in)
        fclose(in);
    free(path);
}

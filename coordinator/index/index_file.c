/* The file has these lines. A text is its length, a blank and its bytes; an unknown one is -1.
 *
 *     fleetbw.index/2 CHECKSUM OPEN_RUN...     The checksum is of all further lines.
 *     HOST_COUNT
 *     NAME SIMULATED LIST_COUNT (KIND UUIDS SERIALS)...                    For each host.
 *     ID OPEN SWEEP SIMULATED START END ABSENT RECORD_COUNT (RECORD)...    For each run.
 *
 * Every check reads it, and a store may hold a hundred thousand checks, so it is not JSON. */
#include "coordinator/index/index_file.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "common/file.h"
#include "common/memory.h"
#include "coordinator/index/tables.h"

#define SIGNATURE "fleetbw.index/2 "
enum { INDEX_BYTES_MAX = 1 << 30, FIRST_LINE_MAX = 4096, CHECKSUM_DIGITS = 8 };

static char *path_of(const char *store)
{
    return fbw_format("%s/hosts.index", store);
}

static void put_text(FILE *out, const char *text)
{
    if (text)
        fprintf(out, "%zu %s ", strlen(text), text);
    else
        fputs("-1 ", out);
}

static void put_strings(FILE *out, const struct fbw_strings *list)
{
    fprintf(out, "%zu ", list->count);
    for (size_t i = 0; i < list->count; i++)
        put_text(out, list->items[i]);
}

static void put_host(FILE *out, const struct fbw_indexed_host *host)
{
    put_text(out, host->name);
    fprintf(out, "%d %zu ", host->simulated, host->list_count);
    FBW_EACH (list, host->lists, host->list_count) {
        put_text(out, list->kind);
        put_strings(out, &list->uuids);
        put_strings(out, &list->serials);
    }
    fputc('\n', out);
}

static void put_run(FILE *out, const struct fbw_indexed_run *run)
{
    put_text(out, run->id);
    fprintf(out, "%d %d %d %lld %lld ", run->is_open, run->is_sweep, run->simulated,
            (long long)run->started_at, (long long)run->ends_at);
    put_strings(out, &run->absent);
    fprintf(out, "%zu ", run->record_count);
    FBW_EACH (record, run->records, run->record_count) {
        fprintf(out, "%zu %zu %lld %lld %u %lld ", record->host, record->cards, record->size,
                record->modified_ns, record->checksum, (long long)record->measured_at);
        put_text(out, record->file);
        put_text(out, record->duplicate);
    }
    fputc('\n', out);
}

static unsigned checksum_of(const char *text, const char *end)
{
    return (unsigned)crc32_z(0, (const unsigned char *)text, (size_t)(end - text));
}

void fbw_index_save(const struct fbw_index *index)
{
    struct fbw_string_stream stream;
    FILE *out = fbw_string_begin(&stream);
    fprintf(out, SIGNATURE "%0*x", CHECKSUM_DIGITS, 0);
    FBW_EACH (run, index->runs, index->run_count)
        if (run->is_open)
            fprintf(out, " %s", run->id);
    fprintf(out, "\n%zu\n", index->host_count);
    FBW_EACH (host, index->hosts, index->host_count)
        put_host(out, host);
    FBW_EACH (run, index->runs, index->run_count)
        put_run(out, run);
    char *text = fbw_string_end(&stream), checksum[CHECKSUM_DIGITS + 1];
    snprintf(checksum, sizeof checksum, "%0*x", CHECKSUM_DIGITS,
             checksum_of(strchr(text, '\n'), text + stream.size));
    memcpy(text + strlen(SIGNATURE), checksum, CHECKSUM_DIGITS);

    struct fbw_error ignored;
    char *path = path_of(index->store);
    fbw_write_cache_file(path, text, stream.size, &ignored);
    free(path);
    free(text);
}

void fbw_index_remove(const char *store)
{
    char *path = path_of(store);
    remove(path);
    free(path);
}

/* Once it has failed, it gives only zeros and unknown texts. */
struct reader {
    char *at;
    const char *end;
    bool has_failed;
};

static long long get_number(struct reader *in)
{
    const char *start = in->at;
    long long number = strtoll(start, &in->at, 10);
    in->has_failed |= in->at == start;
    return in->has_failed ? 0 : number;
}

static size_t get_below(struct reader *in, size_t limit)
{
    size_t number = (size_t)get_number(in);
    in->has_failed |= number >= limit;
    return in->has_failed ? 0 : number;
}

static char *get_text(struct reader *in)
{
    long long length = get_number(in);
    in->has_failed |= length >= in->end - in->at;
    if (length < 0 || in->has_failed)
        return NULL;
    in->at += length + 1;
    return fbw_allocated(strndup(in->at - length, (size_t)length));
}

static void get_strings(struct reader *in, struct fbw_strings *list)
{
    for (long long left = get_number(in); left > 0 && !in->has_failed; left--) {
        char *text = get_text(in);
        in->has_failed |= !text;
        if (text)
            fbw_strings_take(list, text);
    }
}

static void get_host(struct reader *in, struct fbw_index *index)
{
    char *name = get_text(in);
    size_t place = fbw_index_enter_host(index, name ? name : "", get_number(in));
    struct fbw_indexed_host *host = &index->hosts[place];
    for (long long left = get_number(in); left > 0 && !in->has_failed; left--) {
        struct fbw_card_list *list = FBW_APPEND(host->lists, host->list_count);
        list->kind = get_text(in);
        get_strings(in, &list->uuids);
        get_strings(in, &list->serials);
        in->has_failed |= list->uuids.count != list->serials.count;
    }
    free(name);
}

static void get_record(struct reader *in, const struct fbw_index *index,
                       struct fbw_indexed_record *record)
{
    record->host = get_below(in, index->host_count);
    record->cards = get_below(in, in->has_failed ? 0 : index->hosts[record->host].list_count);
    record->size = get_number(in);
    record->modified_ns = get_number(in);
    record->checksum = (unsigned)get_number(in);
    record->measured_at = (time_t)get_number(in);
    record->file = get_text(in);
    record->duplicate = get_text(in);
    in->has_failed |=
        strchr(record->file ? record->file : index->hosts[record->host].name, '/') != NULL;
}

static void get_run(struct reader *in, const struct fbw_index *index, struct fbw_indexed_run *run)
{
    run->is_read = true;
    run->is_open = get_number(in);
    run->is_sweep = get_number(in);
    run->simulated = get_number(in);
    run->started_at = (time_t)get_number(in);
    run->ends_at = (time_t)get_number(in);
    get_strings(in, &run->absent);
    long long left = get_number(in);
    in->has_failed |= left > 0 && index->host_count == 0;
    for (; left > 0 && !in->has_failed; left--)
        get_record(in, index, FBW_APPEND(run->records, run->record_count));
}

/* The file's runs and the store's are both in the order of their IDs. */
static void get_runs(struct reader *in, struct fbw_index *index, size_t *gone_count)
{
    for (size_t next = 0; !in->has_failed && in->at + strspn(in->at, " \n") < in->end;) {
        struct fbw_indexed_run gone = {.id = get_text(in)};
        while (next < index->run_count && fbw_compare_text(index->runs[next].id, gone.id) < 0)
            next++;
        bool is_there = next < index->run_count && fbw_same_text(index->runs[next].id, gone.id);
        get_run(in, index, is_there ? &index->runs[next++] : &gone);
        *gone_count += !is_there;
        fbw_indexed_run_forget(&gone);
        free(gone.id);
    }
}

size_t fbw_index_load(struct fbw_index *index, size_t *gone_count)
{
    struct fbw_error ignored;
    char *path = path_of(index->store), *text = NULL;
    size_t size = 0;
    struct reader in = {.has_failed = true};
    if (fbw_read_file(path, INDEX_BYTES_MAX, &text, &size, &ignored) == 0) {
        in = (struct reader){strchr(text, '\n'), text + size, false};
        in.has_failed = !in.at || !fbw_starts_with(text, SIGNATURE) ||
                        strtoul(text + strlen(SIGNATURE), NULL, 16) != checksum_of(in.at, in.end);
    }
    for (long long left = in.has_failed ? 0 : get_number(&in); left > 0 && !in.has_failed; left--)
        get_host(&in, index);
    get_runs(&in, index, gone_count);
    if (in.has_failed)
        fbw_index_forget(index);
    free(text);
    free(path);
    return in.has_failed ? 0 : size;
}

void fbw_index_open_runs(const char *store, struct fbw_strings *ids)
{
    char line[FIRST_LINE_MAX];
    char *path = path_of(store);
    FILE *in = fopen(path, "re");
    if (in && fgets(line, sizeof line, in) && fbw_starts_with(line, SIGNATURE))
        fbw_strings_split(ids, line + strnlen(line, strlen(SIGNATURE) + CHECKSUM_DIGITS), " \n");
    if (in)
        fclose(in);
    free(path);
}

#include "coordinator/history/assemble.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "common/hostlist.h"
#include "common/memory.h"
#include "coordinator/history/parallel.h"

static struct fbw_record_file load_source(const struct fbw_index *index,
                                          const struct fbw_source_record *source)
{
    struct fbw_record_file file = fbw_record_file_at(
        fbw_format("%s/runs/%s/nodes/%s", index->store, source->when.run, source->file));
    fbw_record_file_load(&file);
    return file;
}

/* Takes the file's node, and keeps the layers newest first. */
static void add_layer(struct fbw_stack *stack, const struct fbw_source_record *source,
                      struct fbw_record_file *file, bool foreign)
{
    size_t count = stack->layers.count++, at = count;
    stack->layers.items = fbw_grow(stack->layers.items, count, sizeof(struct fbw_layer));
    stack->sources = fbw_grow(stack->sources, count, sizeof(struct fbw_source_record *));
    for (; foreign && at > 1 && fbw_is_before(stack->sources[at - 1]->when, source->when); at--) {
        stack->layers.items[at] = stack->layers.items[at - 1];
        stack->sources[at] = stack->sources[at - 1];
    }
    stack->layers.items[at] = (struct fbw_layer){.node = file->node, .foreign = foreign};
    stack->sources[at] = source;
    file->node = NULL;
}

static void load_foreign(const struct fbw_index *index, const struct fbw_entry *entry,
                         struct fbw_stack *stack)
{
    struct fbw_other_hosts others = {0};
    for (size_t i = 0; i < stack->layers.count; i++) {
        const struct fbw_node *node = stack->layers.items[i].node;
        for (size_t g = 0; g < node->gpu_count; g++)
            fbw_index_add_holders(index, entry, node->gpus[g].uuid, &others);
    }
    for (size_t i = 0; i < others.count; i++) {
        for (size_t r = 0; r < others.items[i]->record_count; r++) {
            const struct fbw_source_record *source = &others.items[i]->records[r];
            if (!fbw_is_before(source->when, stack->sources[0]->when))
                continue;
            struct fbw_record_file file = load_source(index, source);
            if (file.usable)
                add_layer(stack, source, &file, true);
            fbw_record_file_clear(&file);
        }
    }
}

void fbw_stack_load(const struct fbw_index *index, const struct fbw_entry *entry,
                    enum fbw_use least, const char *fresh_run, struct fbw_record_file *fresh,
                    struct fbw_stack *stack)
{
    *stack = (struct fbw_stack){.layers.policy = index->policy};
    bool reached = false;
    for (size_t i = 0; i < entry->record_count; i++) {
        const struct fbw_source_record *source = &entry->records[i];
        if (source->use < least)
            continue;
        struct fbw_record_file loaded = {0}, *file = fresh;
        if (!fresh || source->when.run != fresh_run) {
            loaded = load_source(index, source);
            file = &loaded;
        }
        struct stat ignored;
        stack->stale |=
            file->usable != source->usable || (!file->usable && lstat(file->path, &ignored) < 0);
        if (!reached && !stack->unreadable)
            stack->unreadable = fbw_strdup(file->usable ? source->duplicate : file->problem);
        reached |= file->usable && file->node->status != FBW_NODE_UNREACHED;
        if (file->usable)
            add_layer(stack, source, file, false);
        fbw_record_file_clear(&loaded);
    }
    load_foreign(index, entry, stack);
}

void fbw_stack_merge(struct fbw_stack *stack, struct fbw_entry *entry)
{
    fbw_entry_drop_node(entry);
    entry->unreadable = fbw_strdup(stack->unreadable);
    if (stack->layers.count == 0) {
        entry->node = fbw_node_create(entry->host);
        entry->node->source = entry->simulated ? FBW_SIMULATED : FBW_MEASURED;
    } else if (stack->layers.count == 1) {
        entry->node = (struct fbw_node *)stack->layers.items->node;
        *stack->layers.items = (struct fbw_layer){.use = FBW_FOR_VIEW};
    } else {
        entry->node = fbw_merge(&stack->layers);
    }
}

void fbw_stack_clear(struct fbw_stack *stack)
{
    for (size_t i = 0; i < stack->layers.count; i++)
        fbw_node_destroy((struct fbw_node *)stack->layers.items[i].node);
    free(stack->layers.items);
    free(stack->sources);
    free(stack->unreadable);
    *stack = (struct fbw_stack){0};
}

struct assembly {
    const struct fbw_index *index;
    struct fbw_entry **entries;
    atomic_bool stale;
};

static void assemble_one(void *context, size_t at)
{
    struct assembly *assembly = context;
    struct fbw_entry *entry = assembly->entries[at];
    if (entry->node)
        return;
    struct fbw_stack stack;
    fbw_stack_load(assembly->index, entry, FBW_FOR_VIEW, NULL, NULL, &stack);
    fbw_stack_merge(&stack, entry);
    if (stack.stale)
        assembly->stale = true;
    fbw_stack_clear(&stack);
}

bool fbw_assemble(const struct fbw_index *index, struct fbw_entry **entries, size_t count)
{
    struct assembly assembly = {.index = index, .entries = entries};
    fbw_for_each(count, assemble_one, &assembly);
    return !assembly.stale;
}

struct fbw_member *fbw_entry_lend(struct fbw_entry *entry, struct fbw_fleet *fleet)
{
    struct fbw_member *member = fbw_fleet_add(fleet, entry->node);
    member->unreadable = entry->unreadable;
    entry->node = NULL;
    entry->unreadable = NULL;
    return member;
}

void fbw_entry_take_back(struct fbw_entry *entry, struct fbw_member *member)
{
    fbw_entry_drop_node(entry);
    entry->node = member->node;
    entry->unreadable = member->unreadable;
    member->node = NULL;
    member->unreadable = NULL;
}

char *fbw_kind_of(const struct fbw_node *node)
{
    if (node->gpu_count == 0)
        return NULL;
    const char *platform = fbw_fact_text(&node->facts, FBW_FACT_PLATFORM);
    const char *device = fbw_fact_text(&node->gpus->facts, FBW_FACT_PCI_DEVICE_ID);
    return fbw_format("%s/%s", device ? device : "", platform ? platform : "");
}

/* Counts one more host of the kind, and tells whether there was room for it. */
static bool count_kind(json_t *counts, const char *kind)
{
    json_int_t count = json_integer_value(json_object_get(counts, kind));
    json_object_set_new(counts, kind, json_integer(count + 1));
    return count < FBW_PEERS_MAX;
}

static int compare_by_age(const void *left, const void *right)
{
    const struct fbw_entry *a = *(struct fbw_entry *const *)left;
    const struct fbw_entry *b = *(struct fbw_entry *const *)right;
    if (a->records->when.at != b->records->when.at)
        return a->records->when.at > b->records->when.at ? -1 : 1;
    return fbw_compare_hosts(a->host, b->host);
}

/* The entries that could be peers, newest first. `counts` gets the kinds of the fleet's own. */
static size_t list_candidates(const struct fbw_index *index, const struct fbw_fleet *fleet,
                              json_t *counts, struct fbw_entry **candidates)
{
    bool wanted[2] = {false, false};
    json_t *hosts = json_object();
    for (size_t i = 0; i < fleet->member_count; i++) {
        const struct fbw_node *node = fleet->members[i].node;
        char *kind = fbw_kind_of(node);
        if (kind)
            count_kind(counts, kind);
        free(kind);
        wanted[node->source == FBW_SIMULATED] = true;
        json_object_set_new_nocheck(hosts, node->host, json_true());
    }
    size_t count = 0;
    FBW_EACH (entry, index->entries, index->entry_count)
        if (entry->kind && entry->record_count > 0 && wanted[entry->simulated] &&
            !json_object_get(hosts, entry->host))
            candidates[count++] = entry;
    fbw_sort(candidates, count, sizeof(struct fbw_entry *), compare_by_age);
    json_decref(hosts);
    return count;
}

void fbw_add_peers(const struct fbw_index *index, struct fbw_fleet *fleet)
{
    json_t *counts = json_object();
    struct fbw_entry **peers = fbw_alloc(index->entry_count, sizeof(struct fbw_entry *));
    size_t candidate_count = list_candidates(index, fleet, counts, peers), count = 0;
    for (size_t i = 0; i < candidate_count; i++)
        if (count_kind(counts, peers[i]->kind))
            peers[count++] = peers[i];
    fbw_assemble(index, peers, count);
    for (size_t i = 0; i < count; i++)
        fbw_entry_lend(peers[i], fleet)->peer_only = true;
    free(peers);
    json_decref(counts);
}

struct fbw_node *fbw_unreached_node(const char *host, bool simulated, const char *reason)
{
    struct fbw_node *node = fbw_node_create(host);
    node->source = simulated ? FBW_SIMULATED : FBW_MEASURED;
    node->status = FBW_NODE_UNREACHED;
    node->reason = fbw_strdup(reason);
    return node;
}

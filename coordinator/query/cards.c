#include "coordinator/query/cards.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/hostlist.h"
#include "common/memory.h"
#include "coordinator/index/index.h"

static void add_departed(const struct fbw_view *view, const json_t *present,
                         struct fbw_cards *cards)
{
    FBW_EACH (card, view->index->cards, view->index->card_count) {
        bool is_last_holder = card == view->index->cards || strcmp(card[-1].uuid, card->uuid) != 0;
        if (!is_last_holder || json_object_get(present, card->uuid))
            continue;
        const struct fbw_node_report *node = fbw_report_node(&view->report, card->host->name);
        if (node && (node->member->node->source == FBW_SIMULATED) == card->host->simulated)
            *FBW_APPEND(cards->items, cards->count) =
                (struct fbw_card_entry){card->uuid, card->serial, node, NULL, card->last->at};
    }
}

struct fbw_cards fbw_cards_of(const struct fbw_view *view)
{
    struct fbw_cards cards = {0};
    json_t *present = json_object();
    FBW_EACH (node, view->report.nodes, view->report.node_count) {
        FBW_EACH (judged, node->gpus, node->member->node->gpu_count) {
            const struct fbw_gpu *gpu = judged->gpu;
            *FBW_APPEND(cards.items, cards.count) =
                (struct fbw_card_entry){gpu->uuid, fbw_fact_text(&gpu->facts, FBW_FACT_SERIAL),
                                        node, judged, node->member->node->measured_at};
            if (gpu->uuid)
                json_object_set_new_nocheck(present, gpu->uuid, json_true());
        }
    }
    if (view->shows_fleet)
        add_departed(view, present, &cards);
    json_decref(present);
    return cards;
}

static const char separators[] = ", \t\r\n";

/* Commas within brackets do not end a name. Nor do those before a further index, which is shorter
 * than any serial. */
static size_t name_length(const char *text)
{
    size_t length = 0;
    for (bool in_brackets = false; text[length]; length++) {
        const char *at = text + length;
        in_brackets = *at == '[' || (in_brackets && *at != ']');
        if (in_brackets || !strchr(separators, *at))
            continue;
        size_t digits = strspn(at + 1, "0123456789"), range = strspn(at + 1, "0123456789-");
        if (*at != ',' || !memchr(text, ':', length) || digits < 1 || digits > 2 ||
            !strchr(separators, at[1 + range]))
            break;
    }
    return length;
}

/* Returns whether the name was HOSTS:INDICES. */
static bool add_range(const char *name, struct fbw_strings *names)
{
    const char *colon = strrchr(name, ':');
    if (!colon)
        return false;
    char *host_list = fbw_format("%.*s", (int)(colon - name), name);
    char *index_list = fbw_format(colon[1] == '[' ? "i%s" : "i[%s]", colon + 1);
    struct fbw_strings hosts = {0}, indices = {0}; /* The latter are written like hosts. */
    struct fbw_error ignored;
    bool is_range = fbw_hostlist_expand(host_list, &hosts, &ignored) == 0 && hosts.count > 0 &&
                    fbw_hostlist_expand(index_list, &indices, &ignored) == 0 &&
                    indices.count <= FBW_GPUS_MAX;
    FBW_EACH (host, hosts.items, is_range ? hosts.count : 0)
        FBW_EACH (index, indices.items, indices.count)
            fbw_strings_take(names, fbw_format("%s:%s", *host, *index + 1));
    fbw_strings_clear(&indices);
    fbw_strings_clear(&hosts);
    free(index_list);
    free(host_list);
    return is_range;
}

void fbw_cards_split_names(const char *list, struct fbw_strings *names)
{
    for (list += strspn(list, separators); *list; list += strspn(list, separators)) {
        char *name = fbw_allocated(strndup(list, name_length(list)));
        list += strlen(name);
        if (!add_range(name, names))
            fbw_strings_add(names, name);
        free(name);
    }
}

/* Labels and tickets give a UUID in either case, with or without its prefix. */
static const char *bare(const char *uuid)
{
    return strncasecmp(uuid, "GPU-", 4) == 0 ? uuid + 4 : uuid;
}

static bool is_at(const struct fbw_card_entry *card, const char *name)
{
    if (!card->gpu || !fbw_starts_with(name, card->node->member->node->host))
        return false;
    char *address = fbw_format("%s:%d", card->node->member->node->host, card->gpu->gpu->index);
    bool same = strcmp(name, address) == 0;
    free(address);
    return same;
}

static bool is_named(const struct fbw_card_entry *card, const char *name)
{
    return (card->uuid && strcasecmp(bare(name), bare(card->uuid)) == 0) ||
           (card->serial && strcasecmp(name, card->serial) == 0) || is_at(card, name);
}

int fbw_cards_choose(const struct fbw_cards *all, const char *name, struct fbw_cards *chosen,
                     struct fbw_error *err)
{
    const struct fbw_card_entry *found = NULL, *other = NULL;
    size_t count = 0;
    FBW_EACH (card, all->items, all->count) {
        if (!is_named(card, name))
            continue;
        bool same = found && fbw_same_text(found->uuid, card->uuid);
        count += !same;
        if (!found || (same && found->node->member->node->source == FBW_SIMULATED))
            found = card;
        else if (!same)
            other = card;
    }
    if (!found)
        return fbw_fail(err, "no card here has the UUID, serial or HOST:INDEX '%.60s'", name);
    if (other)
        return fbw_fail(err,
                        "%zu GPUs have the serial '%.60s'; give a UUID, such as %.60s, or "
                        "HOST:INDEX",
                        count, name, found->uuid ? found->uuid : other->uuid);
    FBW_EACH (card, chosen->items, chosen->count)
        if (card->gpu == found->gpu && card->uuid == found->uuid)
            return 0;
    *FBW_APPEND(chosen->items, chosen->count) = *found;
    return 0;
}

/* Its slot is empty, which it would not be after a swap. */
static bool has_vanished(const struct fbw_card_entry *card)
{
    const struct fbw_member *member = card->node->member;
    FBW_EACH (slot, member->past.slots, member->past.slot_count) {
        if (!fbw_same_text(slot->uuid, card->uuid))
            continue;
        FBW_EACH (gpu, member->node->gpus, member->node->gpu_count)
            if (fbw_same_text(gpu->pci_bus_id, slot->pci_bus_id))
                return false;
        return true;
    }
    return false;
}

bool fbw_card_is_flagged(const struct fbw_card_entry *card)
{
    if (card->gpu)
        return card->gpu->verdict >= FBW_WARNING;
    for (size_t i = 0; i < card->node->finding_count; i++)
        if (card->node->findings[i]->code == FBW_CODE_GPU_MISSING &&
            !card->node->findings[i]->waiver)
            return has_vanished(card);
    return false;
}

json_t *fbw_card_to_json(const struct fbw_card_entry *card)
{
    const struct fbw_node *node = card->node->member->node;
    json_t *row = json_object();
    fbw_json_put(row, "uuid", fbw_json_text(card->uuid));
    fbw_json_put(row, "serial", fbw_json_text(card->serial));
    fbw_json_put(row, "host", fbw_json_text(node->host));
    fbw_json_put(row, "source", json_string(fbw_source_names[node->source]));
    fbw_json_put(row, "present", json_boolean(card->gpu));
    if (card->gpu) {
        fbw_json_put(row, "index", json_integer(card->gpu->gpu->index));
        fbw_json_put(row, "verdict", json_string(fbw_verdict_names[card->gpu->verdict]));
    }
    fbw_json_put(row, "measured_at", fbw_json_time(card->seen_at));
    return row;
}

void fbw_cards_clear(struct fbw_cards *cards)
{
    free(cards->items);
    *cards = (struct fbw_cards){0};
}

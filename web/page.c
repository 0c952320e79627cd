/* Fills the slots of index.html or plain.html. A slot is {{NAME}}: a file's name, "text" or "data".
 */
#include "web/page.h"

#include <stdlib.h>
#include <string.h>

#include "common/asset.h"
#include "common/memory.h"
#include "coordinator/output/json.h"
#include "coordinator/output/network_json.h"
#include "coordinator/output/text.h"
#include "coordinator/output/ticket_text.h"

extern const struct fbw_asset fbw_page_assets[];

/* A GPU's detail takes about 15 kB, and the file must stay small enough to attach to a ticket. */
enum { SMALL_FLEET_GPUS = 128, DETAILED_GPUS_MAX = 512, TICKETS_MAX = 64 };

static const char *asset(const char *name)
{
    const struct fbw_asset *found = fbw_page_assets;
    while (strcmp(found->name, name) != 0)
        found++;
    return found->data;
}

const char *fbw_page_policy(void)
{
    return asset("policy.txt");
}

/* Frees the text. Of the two characters, "<" alone can end an element. */
static void write_escaped(FILE *out, char *text, const char *less_than, const char *ampersand)
{
    for (const char *rest = text; *rest;) {
        size_t plain = strcspn(rest, "<&");
        fwrite(rest, 1, plain, out);
        rest += plain;
        if (*rest)
            fputs(*rest++ == '<' ? less_than : ampersand, out);
    }
    free(text);
}

static char *report_as_text(const struct fbw_report *report)
{
    struct fbw_string_stream stream;
    FILE *out = fbw_string_begin(&stream);
    if (report)
        fbw_write_text(out, report);
    else
        fputs("This server needs its token: add ?token=TOKEN to the address.\n", out);
    return fbw_string_end(&stream);
}

/* Takes the data's reference. */
static void write_page(FILE *out, const char *template, const struct fbw_report *report,
                       json_t *data)
{
    const char *rest = asset(template);
    for (const char *slot; (slot = strstr(rest, "{{"));) {
        size_t length = strcspn(slot + 2, "}");
        char *name = fbw_allocated(strndup(slot + 2, length));
        fwrite(rest, 1, (size_t)(slot - rest), out);
        if (strcmp(name, "text") == 0)
            write_escaped(out, report_as_text(report), "&lt;", "&amp;");
        else if (strcmp(name, "data") == 0)
            write_escaped(out, fbw_json_dump(json_incref(data)), "\\u003c", "&");
        else
            fputs(asset(name), out);
        free(name);
        rest = slot + length + strlen("{{}}");
    }
    fputs(rest, out);
    json_decref(data);
}

/* What both forms carry: the description of each fact. */
static json_t *common_data(void)
{
    json_t *facts = json_object();
    for (enum fbw_fact fact = 0; fact < FBW_FACT_COUNT; fact++)
        fbw_json_put(facts, fbw_fact_table[fact].name,
                     json_string(fbw_fact_table[fact].description));
    return json_pack("{so}", "facts", facts);
}

void fbw_write_served_page(FILE *out, const struct fbw_report *report)
{
    write_page(out, "index.html", report, common_data());
}

/* Every node of a small fleet; of a large one the flagged nodes, worst first, while they fit. */
static json_t *node_details(const struct fbw_report *report)
{
    bool small = report->gpu_count <= SMALL_FLEET_GPUS;
    int mildest = small ? FBW_OK : FBW_UNKNOWN;
    size_t room = DETAILED_GPUS_MAX;
    json_t *details = json_array();
    for (int verdict = FBW_CRITICAL; verdict >= mildest; verdict--) {
        for (size_t i = 0; i < report->node_count; i++) {
            const struct fbw_node_report *node = &report->nodes[i];
            size_t gpus = node->member->node->gpu_count;
            size_t cost = gpus ? gpus : 1;
            if ((int)node->verdict != verdict || cost > room)
                continue;
            room -= cost;
            json_array_append_new(details, fbw_node_detail_to_json(report, node));
        }
    }
    return details;
}

static json_t *ticket_text(const struct fbw_view *view, const struct fbw_policy *policy,
                           const struct fbw_card_entry *card)
{
    struct fbw_string_stream stream;
    /* A card's history takes reading all of its host's records, which no run should wait for. */
    struct fbw_view without_store = {.fleet = view->fleet, .report = view->report};
    json_t *ticket = fbw_ticket(&without_store, policy, card);
    fbw_write_ticket(fbw_string_begin(&stream), ticket);
    char *text = fbw_string_end(&stream);
    json_t *made = fbw_json_text(text);
    free(text);
    json_decref(ticket);
    return made;
}

/* By UUID, for the flagged cards. */
static json_t *tickets(const struct fbw_view *view, const struct fbw_policy *policy)
{
    json_t *texts = json_object();
    struct fbw_cards cards = fbw_cards_of(view);
    FBW_EACH (card, cards.items, cards.count)
        if (card->gpu && card->uuid && fbw_card_is_flagged(card) &&
            json_object_size(texts) < TICKETS_MAX)
            fbw_json_put(texts, card->uuid, ticket_text(view, policy, card));
    fbw_cards_clear(&cards);
    return texts;
}

void fbw_write_html(FILE *out, const struct fbw_view *view, const struct fbw_policy *policy)
{
    const struct fbw_report *report = &view->report;
    json_t *data = common_data();
    fbw_json_put(data, "tests", fbw_tests_to_json());
    fbw_json_put(data, "report", fbw_report_to_json(report));
    fbw_json_put(data, "details", node_details(report));
    fbw_json_put(data, "ports", fbw_ports_to_json(report));
    fbw_json_put(data, "tickets", tickets(view, policy));
    write_page(out, "index.html", report, data);
}

void fbw_write_plain_html(FILE *out, const struct fbw_report *report)
{
    write_page(out, "plain.html", report, NULL);
}

#include "coordinator/query/resolve.h"

#include <stdlib.h>

#include "common/host_map.h"
#include "common/memory.h"
#include "coordinator/query/cards.h"

struct plan {
    const struct fbw_resolve_request *request;
    struct fbw_stored_resolutions *resolutions;
    struct fbw_strings *lines;
    struct fbw_strings other_codes; /* Of the findings that the named subjects do have. */
};

/* Takes the subject. */
static void add(struct plan *plan, const struct fbw_node *node, struct fbw_subject subject)
{
    const struct fbw_resolve_request *request = plan->request;
    FBW_EACH (stored, plan->resolutions->items, plan->resolutions->count) {
        if (fbw_subject_compare(&stored->resolution.subject, &subject) == 0) {
            fbw_subject_clear(&subject);
            return;
        }
    }
    const struct fbw_gpu *gpu = fbw_node_gpu_by_uuid(node, subject.id);
    char *name =
        gpu ? fbw_format("%s:%d (%s)", node->host, gpu->index, subject.id) : fbw_strdup(subject.id);
    bool simulated = node->source == FBW_SIMULATED;
    fbw_strings_take(plan->lines, fbw_format("resolved %s on %s%s", fbw_code_names[request->code],
                                             name, simulated ? " (simulated)" : ""));
    free(name);
    *FBW_APPEND(plan->resolutions->items, plan->resolutions->count) =
        (struct fbw_stored_resolution){.simulated = simulated,
                                       .resolution = {.subject = subject,
                                                      .code = request->code,
                                                      .by = fbw_strdup(request->by),
                                                      .reason = fbw_strdup(request->reason)}};
}

/* Only that GPU's part of the findings, if one is given. */
static void add_of_node(struct plan *plan, const struct fbw_node_report *judged,
                        const struct fbw_gpu *gpu)
{
    const struct fbw_node *node = judged->member->node;
    for (size_t i = 0; i < judged->finding_count; i++) {
        const struct fbw_finding *finding = judged->findings[i];
        const char *code = fbw_code_names[finding->code];
        if (gpu && !fbw_finding_names_gpu(finding, gpu->index))
            continue;
        if (finding->code != plan->request->code) {
            if (!fbw_strings_contain(&plan->other_codes, code))
                fbw_strings_add(&plan->other_codes, code);
        } else if (gpu) {
            add(plan, node, fbw_subject_of_gpu(node->host, gpu));
        } else {
            FBW_EACH (subject, finding->subjects, finding->subject_count)
                add(plan, node, fbw_subject_copy(subject));
        }
    }
}

/* A finding that blames no node rests on its hosts' transfers, so it is resolved on each of them.
 */
static void add_of_network(struct plan *plan, const struct fbw_report *report,
                           const struct fbw_node *node)
{
    FBW_EACH (finding, report->network.findings, report->network.finding_count)
        if (finding->code == plan->request->code &&
            fbw_strings_contain(&finding->hosts, node->host))
            add(plan, node, fbw_subject_of_node(node->host));
}

static int add_hosts(struct plan *plan, const struct fbw_report *report, struct fbw_error *err)
{
    const struct fbw_strings *hosts = &plan->request->hosts;
    struct fbw_host_map *map = fbw_host_map_create();
    for (size_t i = 0; i < report->node_count; i++)
        fbw_host_map_put(map, report->nodes[i].member->node->host, i);
    int status = 0;
    for (size_t i = 0; status == 0 && i < hosts->count; i++) {
        long place = fbw_host_map_find(map, hosts->items[i]);
        if (place < 0) {
            status =
                fbw_fail(err, "the store has %s '%.60s'",
                         place == FBW_NO_HOST ? "no host" : "several hosts like", hosts->items[i]);
        } else {
            add_of_node(plan, &report->nodes[place], NULL);
            add_of_network(plan, report, report->nodes[place].member->node);
        }
    }
    fbw_host_map_destroy(map);
    return status;
}

/* A card that is out of its host shows no finding, but would bring its wrong data back with it. */
static int add_cards(struct plan *plan, const struct fbw_view *view, struct fbw_error *err)
{
    struct fbw_cards all = fbw_cards_of(view), chosen = {0};
    int status = 0;
    for (size_t i = 0; status == 0 && i < plan->request->gpus.count; i++)
        status = fbw_cards_choose(&all, plan->request->gpus.items[i], &chosen, err);
    FBW_EACH (card, chosen.items, chosen.count) {
        const struct fbw_node *node = card->node->member->node;
        if (card->gpu)
            add_of_node(plan, card->node, card->gpu->gpu);
        else if (plan->request->code == FBW_CODE_DATA_CORRUPTION)
            add(plan, node,
                fbw_subject_of_gpu(node->host, &(struct fbw_gpu){.uuid = (char *)card->uuid}));
    }
    fbw_cards_clear(&chosen);
    fbw_cards_clear(&all);
    return status;
}

int fbw_plan_resolutions(const struct fbw_view *view, const struct fbw_resolve_request *request,
                         struct fbw_stored_resolutions *resolutions, struct fbw_strings *lines,
                         struct fbw_error *err)
{
    struct plan plan = {request, resolutions, .lines = lines};
    int status = request->hosts.count > 0 ? add_hosts(&plan, &view->report, err)
                                          : add_cards(&plan, view, err);
    char *others = fbw_strings_join(&plan.other_codes, ", ");
    if (status == 0 && resolutions->count == 0)
        status = fbw_fail(err, "no %s finding stands there%s%s", fbw_code_names[request->code],
                          plan.other_codes.count ? "; there is " : "",
                          plan.other_codes.count ? others : "");
    free(others);
    fbw_strings_clear(&plan.other_codes);
    return status;
}

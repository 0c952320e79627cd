/* Usage: measure-node PLAN_JSON HOST GPUS_EXPECTED [RESULTS_BEFORE_CANCELLING]
 * Prints this node's record, with what was seen of its progress, without MPI or a coordinator. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "agent/node.h"
#include "common/record_json.h"

struct watch {
    size_t cancel_at, done, total;
    int calls, phases;
};

static bool on_progress(const struct fbw_node_progress *progress, void *context)
{
    struct watch *watch = context;
    watch->calls++;
    watch->phases += progress->phase_ended;
    watch->done = progress->done;
    watch->total = progress->total;
    return progress->done < watch->cancel_at;
}

static void print_record(const struct fbw_node *node, const struct watch *watch)
{
    json_t *object = fbw_node_to_json(node);
    fbw_json_put(object, "progress",
                 json_pack("{si si si si}", "calls", watch->calls, "phases", watch->phases, "done",
                           (int)watch->done, "total", (int)watch->total));
    char *text = fbw_json_dump(object);
    puts(text);
    free(text);
}

int main(int argc, char **argv)
{
    if (argc < 4)
        return 2;
    struct fbw_plan plan = {0};
    struct watch watch = {.cancel_at = argc > 4 ? strtoul(argv[4], NULL, 10) : SIZE_MAX};
    struct fbw_node_task task = {.plan = &plan,
                                 .host = argv[2],
                                 .gpus_expected = (int)strtol(argv[3], NULL, 10),
                                 .on_progress = on_progress,
                                 .context = &watch};
    json_t *object = NULL;
    struct fbw_node *node = NULL;
    struct fbw_error err;
    bool failed = fbw_json_parse(argv[1], strlen(argv[1]), &object, &err) < 0 ||
                  fbw_plan_from_json(object, &plan, &err) < 0 ||
                  fbw_measure_node(&task, &node, &err) < 0;
    if (failed)
        fprintf(stderr, "%s\n", err.text);
    else
        print_record(node, &watch);
    fbw_node_destroy(node);
    fbw_plan_clear(&plan);
    json_decref(object);
    return failed;
}

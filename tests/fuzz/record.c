/* A record decodes or is refused; one that decodes encodes to one that decodes. */
#include "common/json_block.h"
#include "common/record_json.h"
#include "tests/fuzz/judged.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct fbw_node *node;
    struct fbw_error err;
    struct fbw_fleet fleet = {.now = 1800000000};
    fbw_json_block_install();
    if (fbw_node_parse((const char *)data, size, &node, &err) == 0) {
        fbw_fleet_add(&fleet, node);
        json_t *encoded = fbw_node_to_json(node);
        for (int peer = 0; peer < 2; peer++) {
            if (fbw_node_from_json(encoded, &node, &err) < 0)
                abort();
            fbw_set_text(&node->host, peer ? "peer1" : "peer2");
            fbw_fleet_add(&fleet, node)->peer_only = true;
        }
        json_decref(encoded);
        judge_and_print(&fleet, NULL);
    }
    fbw_fleet_clear(&fleet);
    return 0;
}

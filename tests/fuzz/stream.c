/* Any line between a worker, an agent and the coordinator decodes or is refused. */
#include "agent/protocol.h"
#include "common/message.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *bytes = (const char *)data;
    struct fbw_error err;

    struct fbw_reply reply = {0};
    if (fbw_reply_decode(bytes, size, &reply, &err) == 0)
        free(fbw_reply_encode(&reply));
    fbw_reply_clear(&reply);

    struct fbw_order order = {0};
    if (fbw_order_decode(bytes, size, &order, &err) == 0)
        free(fbw_order_encode(&order));

    struct fbw_assignment assignment = {0};
    if (fbw_assignment_decode(bytes, size, &assignment, &err) == 0)
        free(fbw_assignment_encode(&assignment));
    fbw_assignment_clear(&assignment);

    struct fbw_message message = {0};
    char *line = fuzz_text(data, size);
    fbw_message_parse(line, &message, &err);
    fbw_message_clear(&message);
    free(line);
    return 0;
}

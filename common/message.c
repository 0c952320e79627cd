#include "common/message.h"

#include <stdlib.h>
#include <string.h>

#include "common/json_block.h"
#include "common/record_json.h"

static const char *const event_names[FBW_EVENT_COUNT] = {
    "started", "joined", "singleton", "progress", "partial", "record", "error"};

char *fbw_message_format(const struct fbw_message *message)
{
    json_t *object = json_pack("{ss si si}", "event", event_names[message->event], "done",
                               message->done, "total", message->total);
    fbw_json_put(object, "host", fbw_json_text(message->host));
    fbw_json_put(object, "text", fbw_json_text(message->text));
    if (message->record)
        fbw_json_put(object, "record", fbw_node_to_json(message->record));
    return fbw_json_dump(object);
}

static int read_message(const json_t *object, void *context, struct fbw_error *err)
{
    struct fbw_message *message = context;
    int event = -1;
    if (fbw_json_get_choice(object, "event", event_names, FBW_EVENT_COUNT, &event, err) < 0 ||
        fbw_json_get_text(object, "host", &message->host, err) < 0 ||
        fbw_json_get_int(object, "done", &message->done, err) < 0 ||
        fbw_json_get_int(object, "total", &message->total, err) < 0 ||
        fbw_json_get_text(object, "text", &message->text, err) < 0)
        return -1;
    if (event < 0 || !message->host)
        return fbw_fail(err, "a message needs an \"event\" and a \"host\"");
    message->event = event;
    if (event != FBW_EVENT_PARTIAL && event != FBW_EVENT_RECORD)
        return 0;
    if (fbw_node_from_json(json_object_get(object, "record"), &message->record, err) < 0)
        return -1;
    if (strcmp(message->record->host, message->host) != 0)
        return fbw_fail(err, "%.60s sent another host's record", message->host);
    return 0;
}

int fbw_message_parse(const char *line, struct fbw_message *message, struct fbw_error *err)
{
    *message = (struct fbw_message){0};
    int status = fbw_json_lend(line, strlen(line), read_message, message, err);
    if (status < 0)
        fbw_message_clear(message);
    return status;
}

void fbw_message_clear(struct fbw_message *message)
{
    free(message->host);
    free(message->text);
    fbw_node_destroy(message->record);
    *message = (struct fbw_message){0};
}

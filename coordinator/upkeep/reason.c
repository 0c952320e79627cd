#include "coordinator/upkeep/reason.h"

#include <string.h>

static const char our_mark[] = "fleetbw:";

char *fbw_reason_for(const struct fbw_finding *finding)
{
    struct fbw_string_stream stream;
    FILE *out = fbw_string_begin(&stream);
    fprintf(out, "%s %s", our_mark, fbw_code_names[finding->code]);
    for (size_t i = 0; i < finding->gpu_count; i++)
        fprintf(out, "%s%d", i ? "," : " on GPU ", finding->gpus[i]);
    for (size_t i = 0; i < finding->ports.count; i++)
        fprintf(out, "%s%s", i ? "," : " on port ", finding->ports.items[i]);
    fprintf(out, ": %s", finding->summary);
    char *reason = fbw_string_end(&stream);
    fbw_blank_controls(reason);
    return reason;
}

bool fbw_reason_is_ours(const char *reason)
{
    return reason && fbw_starts_with(reason, our_mark);
}

/* A hook puts the verdict before the code. */
enum fbw_code fbw_reason_code(const char *reason)
{
    struct fbw_strings words = {0};
    fbw_strings_split(&words, reason, ": ");
    int code = FBW_CODE_COUNT;
    struct fbw_error ignored;
    for (size_t i = 0; i < words.count; i++)
        if (fbw_choose("", words.items[i], fbw_code_names, FBW_CODE_COUNT, &code, &ignored) == 0)
            break;
    fbw_strings_clear(&words);
    return code;
}

bool fbw_reason_is_about_port(const char *reason)
{
    enum fbw_code code = fbw_reason_code(reason);
    if (code == FBW_CODE_COUNT)
        return false;
    const char *place = strstr(reason, fbw_code_names[code]);
    const char *port = place ? strstr(place, " port") : NULL;
    return fbw_code_is_about_network(code) || (port && port < place + strcspn(place, ":"));
}

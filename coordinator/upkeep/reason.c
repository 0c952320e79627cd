#include "coordinator/upkeep/reason.h"

#include <stdlib.h>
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

/* Where the word stands between the code and the summary, or NULL. */
static const char *find_in_place(const char *reason, const char *word)
{
    enum fbw_code code = fbw_reason_code(reason);
    const char *place = code == FBW_CODE_COUNT ? NULL : strstr(reason, fbw_code_names[code]);
    const char *found = place ? strstr(place, word) : NULL;
    return found && found < place + strcspn(place, ":") ? found : NULL;
}

bool fbw_reason_is_about_port(const char *reason)
{
    enum fbw_code code = fbw_reason_code(reason);
    return code != FBW_CODE_COUNT &&
           (fbw_code_is_about_network(code) || find_in_place(reason, " port"));
}

/* As in "GPU 0,1" and "GPUs 0-2,5". */
bool fbw_reason_concerns_gpu(const char *reason, int index)
{
    const char *word = find_in_place(reason, " GPU");
    if (!word)
        return true;
    char *end = strchrnul(word + 1, ' ');
    while (*end == ' ' || *end == ',') {
        long first = strtol(end + 1, &end, 10);
        long last = *end == '-' ? strtol(end + 1, &end, 10) : first;
        if (first <= index && index <= last)
            return true;
    }
    return false;
}

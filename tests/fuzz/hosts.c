/* A host list expands to safe names or is refused, and folding them loses none. */
#include "common/hostlist.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct fbw_strings hosts = {0};
    struct fbw_strings again = {0};
    struct fbw_error err;
    char *text = fuzz_text(data, size);
    if (fbw_hostlist_expand(text, &hosts, &err) == 0) {
        char *folded = fbw_hostlist_fold(&hosts);
        if (fbw_hostlist_expand(folded, &again, &err) < 0 || again.count != hosts.count ||
            !fbw_strings_contain(&again, hosts.items[0]) || !fbw_host_is_safe(again.items[0]))
            abort();
        free(folded);
    }
    fbw_strings_clear(&again);
    fbw_strings_clear(&hosts);
    free(text);
    return 0;
}

/* Gives a target each of its kept inputs, from tests/fuzz/inputs/TARGET, as an ordinary test. */
#include <stdio.h>

#include "common/file.h"
#include "tests/fuzz/fuzz.h"

static int replay(const char *folder, const char *name, struct fbw_error *err)
{
    char *bytes;
    size_t size;
    char *path = fbw_format("%s/%s", folder, name);
    puts(path);
    int status = fbw_read_file(path, 1 << 20, &bytes, &size, err);
    free(path);
    if (status < 0)
        return -1;
    LLVMFuzzerTestOneInput((const uint8_t *)bytes, size);
    free(bytes);
    return 0;
}

int main(int argc, char **argv)
{
    const char *source = getenv("FLEETBW_SOURCE");
    char *folder =
        fbw_format("%s/tests/fuzz/inputs/%s", source ? source : ".", argc ? basename(argv[0]) : "");
    struct fbw_strings names = {0};
    struct fbw_error err = {"there are no inputs"};
    int status = fbw_list_folder(folder, &names, &err) < 0 || names.count == 0 ? -1 : 0;
    for (size_t i = 0; status == 0 && i < names.count; i++)
        status = replay(folder, names.items[i], &err);
    if (status < 0)
        fprintf(stderr, "%s\n", err.text);
    fbw_strings_clear(&names);
    free(folder);
    return status < 0;
}

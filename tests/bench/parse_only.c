/* The yardstick for reading a fleet: parses each file that standard input names, and keeps nothing.
 */
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "common/file.h"
#include "common/record_json.h"

int main(void)
{
    char path[4096];
    while (fgets(path, sizeof path, stdin)) {
        path[strcspn(path, "\n")] = '\0';
        char *text;
        size_t size;
        struct fbw_error err;
        if (fbw_read_file(path, FBW_RECORD_BYTES_MAX, &text, &size, &err) < 0) {
            fprintf(stderr, "%s\n", err.text);
            return 1;
        }
        json_t *record = json_loadb(text, size, 0, NULL);
        free(text);
        if (!record)
            return 1;
        json_decref(record);
    }
    return 0;
}

#include "common/lines.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "common/file.h"

static char *without_comment(char *line)
{
    char *mark = strchr(line, '#');
    while (mark && mark > line && !isspace((unsigned char)mark[-1]))
        mark = strchr(mark + 1, '#');
    if (mark)
        *mark = '\0';
    return fbw_trim(line);
}

/* A line ends with LF, CR LF or CR. */
static char *next_line(char **rest)
{
    bool ends_with_both = fbw_starts_with(*rest + strcspn(*rest, "\r\n"), "\r\n");
    char *line = strsep(rest, "\r\n");
    if (*rest && ends_with_both)
        ++*rest;
    return line;
}

int fbw_read_lines(const char *path, size_t limit, fbw_line_reader *read, void *context,
                   struct fbw_error *err)
{
    char *text;
    size_t size;
    if (fbw_read_file(path, limit, &text, &size, err) < 0)
        return -1;
    int status = strlen(text) == size ? 0 : fbw_fail(err, "%s is not UTF-8 text", path);
    char *rest = text + fbw_byte_order_mark_length(text);
    for (size_t number = 1; rest && status == 0; number++) {
        char *line = without_comment(next_line(&rest));
        if (*line && read(line, context, err) < 0)
            status = fbw_fail_in(err, "%s, line %zu", path, number);
    }
    free(text);
    return status;
}

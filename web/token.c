#include "web/token.h"

#include <ctype.h>
#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/file.h"

enum { TOKEN_DIGITS = 32, DRAFT_DIGITS = 8, FILE_BYTES_MAX = 1024 };

int fbw_token_create(const char *path, struct fbw_error *err)
{
    if (access(path, F_OK) == 0)
        return 0;
    char line[TOKEN_DIGITS + 1], unique[DRAFT_DIGITS + 1];
    fbw_random_hex(line, TOKEN_DIGITS);
    line[TOKEN_DIGITS] = '\n';
    fbw_random_hex(unique, DRAFT_DIGITS);
    char *folder = fbw_strdup(path);
    char *draft = fbw_format("%s.%s", path, unique);

    /* Unlike a rename, a link never replaces a token that another server already uses. */
    int status = 0;
    if (fbw_make_folders(dirname(folder), err) < 0 ||
        fbw_write_file(draft, line, sizeof line, 0600, err) < 0 ||
        (link(draft, path) < 0 && errno != EEXIST))
        status = fbw_fail(err, "cannot create %s: %s; name another file with --token-file", path,
                          strerror(errno));
    unlink(draft);
    free(draft);
    free(folder);
    return status;
}

int fbw_token_read(const char *path, char **token, struct fbw_error *err)
{
    static const char blanks[] = " \t\r\n";
    char *text;
    size_t size;
    if (fbw_read_file(path, FILE_BYTES_MAX, &text, &size, err) < 0)
        return -1;
    const char *start = text + (fbw_starts_with(text, "\xef\xbb\xbf") ? 3 : 0);
    start += strspn(start, blanks);
    const char *end = start;
    while (isgraph((unsigned char)*end))
        end++;

    bool one_word = end > start && end + strspn(end, blanks) == text + size;
    *token = one_word ? fbw_format("%.*s", (int)(end - start), start) : NULL;
    free(text);
    if (!one_word)
        return fbw_fail(err,
                        "%s must hold one word of ASCII, saved as UTF-8; delete it to get a random "
                        "token",
                        path);
    return 0;
}

bool fbw_token_matches(const char *token, const char *given)
{
    if (!given)
        return false;
    size_t length = strlen(token), given_length = strlen(given);
    volatile size_t difference = length ^ given_length;
    for (size_t i = 0; i < given_length; i++) {
        /* A token has no spaces, but a URL turns the plus signs of Base64 into them. */
        unsigned char byte = given[i] == ' ' ? '+' : given[i];
        difference |= byte ^ (unsigned char)token[i % (length + 1)];
    }
    return difference == 0;
}

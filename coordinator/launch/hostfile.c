#include "coordinator/launch/hostfile.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "common/hostlist.h"
#include "common/lines.h"
#include "common/memory.h"

enum { BYTES_MAX = 64 << 20 }; /* PBS writes a line for each core. */
static const char separators[] = " \t,;\"'";

struct reader {
    struct fbw_strings *hosts;
    json_t *seen;
    bool is_table;    /* A heading has shown that the other columns hold no hosts. */
    bool is_of_hosts; /* A scheduler wrote it, so every name in it is a host's. */
};

static bool is_count(const char *word)
{
    return *word && !word[strspn(word, "0123456789")];
}

/* Cuts the next word out of the line; NULL at its end. Commas inside n[1,3] separate nothing. */
static char *next_word(char **rest)
{
    char *word = *rest + strspn(*rest, separators), *end = word;
    for (bool in_range = false; *end && (in_range || !strchr(separators, *end)); end++)
        in_range = *end == '[' || (in_range && *end != ']');
    *rest = *end ? end + 1 : end;
    *end = '\0';
    return *word ? word : NULL;
}

/* What sinfo, kubectl and spreadsheets write above a column of hosts. */
static bool is_heading(const char *word)
{
    static const char *const headings[] = {"host", "hosts", "hostname", "hostnames", "host_name",
                                           "name", "node",  "nodes",    "nodelist",  "nodename"};
    int which;
    struct fbw_error ignored;
    return fbw_choose("", word, headings, FBW_COUNT(headings), &which, &ignored) == 0;
}

/* 1 if the line is a heading, and 0 if it is not. */
static int read_heading(const char *line, struct reader *reader, struct fbw_error *err)
{
    struct fbw_strings words = {0};
    if (!strpbrk(line, "0123456789"))
        fbw_strings_split(&words, line, separators);
    size_t column = 0;
    while (column < words.count && !is_heading(words.items[column]))
        column++;
    int status = column < words.count;
    reader->is_table |= status && words.count > 1;
    if (status && reader->hosts->count > 0)
        status = fbw_fail(err, "'%.60s' is a heading; start the lines above it with #", line);
    else if (status && column > 0)
        status = fbw_fail(err,
                          "'%.60s' is a title, or the hosts are not in the first column; "
                          "start a title with #",
                          line);
    fbw_strings_clear(&words);
    return status;
}

static int add_hosts(struct reader *reader, const char *list, struct fbw_error *err)
{
    struct fbw_strings names = {0};
    int status = fbw_hostlist_expand(list, &names, err);
    for (size_t i = 0; i < names.count; i++) {
        if (!json_object_get(reader->seen, names.items[i]))
            fbw_strings_add(reader->hosts, names.items[i]);
        json_object_set_new(reader->seen, names.items[i], json_true());
    }
    fbw_strings_clear(&names);
    if (status == 0 && reader->hosts->count > FBW_HOSTS_MAX)
        return fbw_fail(err, "it names more than %d hosts", FBW_HOSTS_MAX);
    return status;
}

/* Takes the count off MPICH's n1:8, MVAPICH's n1:8:mlx5_0 and LSF's 8*n1. */
static char *without_count(char *word)
{
    size_t digits = strspn(word, "0123456789");
    char *colon = strchr(word, ':');
    size_t count = colon ? strspn(colon + 1, "0123456789") : 0;
    /* A third colon would make it an IPv6 address. */
    if (count && (is_count(colon + 1) || strrchr(word, ':') == colon + 1 + count))
        *colon = '\0';
    return digits && word[digits] == '*' ? word + digits + 1 : word;
}

/* Open MPI allows "slots = 8". */
static void close_up_settings(char *line)
{
    char *kept = line;
    for (const char *at = line; *at; at++) {
        bool follows = kept > line && kept[-1] == '=';
        if (!strchr(" \t", *at) || (!follows && at[strspn(at, " \t")] != '='))
            *kept++ = *at;
    }
    *kept = '\0';
}

/* Tells the list "n1 n2" from a host and its state, rack or model, as in "n1 down" or "n1 r4". */
static bool is_like(const char *first, const char *name)
{
    static const char numbering[] = "0123456789[";
    size_t stem = strcspn(first, numbering);
    const char *domain = strchr(first, '.');
    return strchr(name, '[') || (domain && fbw_same_text(domain, strchr(name, '.'))) ||
           (first[stem] && stem == strcspn(name, numbering) && strncmp(first, name, stem) == 0);
}

/* A line has hosts, each perhaps followed by a count or by settings such as slots=8. */
static int read_line(char *line, void *context, struct fbw_error *err)
{
    struct reader *reader = context;
    int heading = read_heading(line, reader, err);
    if (heading != 0)
        return heading < 0 ? -1 : 0;
    close_up_settings(line);
    /* Slurm folds any hosts into one list, such as a[1-4],login1. */
    bool is_of_hosts = reader->is_of_hosts || (strchr(line, '[') && !strpbrk(line, " \t"));
    const char *first = NULL;
    bool is_after_count = false;
    for (char *word; (word = next_word(&line)); is_after_count = is_count(word)) {
        bool is_host = !is_count(word) && !strchr(word, '=');
        /* Grid Engine follows the count with QUEUE@HOST and the cores. */
        if ((first && reader->is_table) || (is_after_count && strchr(word, '@')))
            return 0;
        if (reader->is_table && strcasecmp(word, "total") == 0)
            return 0;
        if (first && !is_host)
            continue;
        if (!is_host || *word == '[' || (!first && strcmp(word, "rank") == 0))
            return fbw_fail(err, "it starts with '%.60s'; start each line with a host", word);
        if (strchr(word, '@'))
            return fbw_fail(err, "'%.60s' names a user; set User in ~/.ssh/config instead", word);
        word = without_count(word);
        if (first && fbw_host_is_address(first) != fbw_host_is_address(word))
            return fbw_fail(err, "%.60s and %.60s may be one host; keep one of them", first, word);
        if (first && !is_of_hosts && !is_like(first, word))
            return fbw_fail(err,
                            "'%.60s' could be a host, or a remark on %.60s; give a host a line of "
                            "its own, and start a remark with #",
                            word, first);
        if (add_hosts(reader, word, err) < 0)
            return -1;
        first = first ? first : word;
    }
    return 0;
}

int fbw_hostfile_read(const char *path, struct fbw_strings *hosts, struct fbw_error *err)
{
    struct reader reader = {.hosts = hosts, .seen = json_object()};
    int status = fbw_read_lines(path, BYTES_MAX, read_line, &reader, err);
    json_decref(reader.seen);
    return status == 0 && hosts->count == 0 ? fbw_fail(err, "%s names no host", path) : status;
}

static int read_list(const char *text, struct fbw_strings *hosts, struct fbw_error *err)
{
    struct reader reader = {.hosts = hosts, .seen = json_object(), .is_of_hosts = true};
    char *line = fbw_strdup(text);
    int status = read_line(line, &reader, err);
    free(line);
    json_decref(reader.seen);
    return status;
}

int fbw_hostfile_of_job(struct fbw_strings *hosts, struct fbw_error *err)
{
    /* LSF leaves LSB_HOSTS unset when it would be long. */
    static const struct {
        const char *variable;
        int (*read)(const char *value, struct fbw_strings *hosts, struct fbw_error *err);
    } sources[] = {{"PBS_NODEFILE", fbw_hostfile_read},
                   {"LSB_HOSTS", read_list},
                   {"LSB_MCPU_HOSTS", read_list}};
    for (size_t i = 0; i < FBW_COUNT(sources) && hosts->count == 0; i++) {
        const char *value = getenv(sources[i].variable);
        if (value && *value && sources[i].read(value, hosts, err) < 0)
            return fbw_fail_in(err, "%s", sources[i].variable);
    }
    return 0;
}

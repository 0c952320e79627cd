#include "coordinator/store/files.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <zlib.h>

#include "common/file.h"
#include "common/hostlist.h"
#include "common/memory.h"
#include "common/parallel.h"
#include "common/record_json.h"
#include "coordinator/store/store.h"

/* The length of a name less ".json". */
static size_t stem_length(const char *name)
{
    const char *dot = strrchr(name, '.');
    return dot && dot != name && strcasecmp(dot, ".json") == 0 ? (size_t)(dot - name)
                                                               : strlen(name);
}

static bool is_json(const char *name)
{
    return name[stem_length(name)] != '\0';
}

struct fbw_record_file fbw_record_file_at(char *path)
{
    struct stat status;
    struct fbw_record_file file = {.size = -1};
    file.path = path;
    if (stat(path, &status) == 0) {
        file.size = status.st_size;
        file.modified_ns = status.st_mtim.tv_sec * 1000000000LL + status.st_mtim.tv_nsec;
        file.special = !S_ISREG(status.st_mode);
    }
    return file;
}

const char *fbw_record_file_name(const struct fbw_record_file *file)
{
    const char *slash = strrchr(file->path, '/');
    return slash ? slash + 1 : file->path;
}

static char *stem_of(const struct fbw_record_file *file)
{
    const char *name = fbw_record_file_name(file);
    return fbw_allocated(strndup(name, stem_length(name)));
}

/* Takes `problem`. The file's name then stands for its host. */
static void reject(struct fbw_record_file *file, char *problem)
{
    fbw_node_destroy(file->node);
    file->node = fbw_node_create(NULL);
    file->node->host = stem_of(file);
    file->usable = false;
    file->problem = problem;
}

unsigned fbw_record_checksum(const char *text, size_t size)
{
    return (unsigned)crc32_z(0, (const unsigned char *)text, size);
}

static int read_record(struct fbw_record_file *file, struct fbw_error *err)
{
    char *text;
    size_t size;
    if (fbw_read_file(file->path, FBW_RECORD_BYTES_MAX, &text, &size, err) < 0)
        return -1;
    file->checksum = fbw_record_checksum(text, size);
    int status = fbw_node_parse(text, size, &file->node, err);
    free(text);
    return status < 0 ? fbw_fail_in(err, "%s", file->path) : 0;
}

void fbw_record_file_load(struct fbw_record_file *file)
{
    struct fbw_error err;
    if (file->special)
        fbw_error_set(&err, "%s is not a regular file", file->path);
    else
        file->usable = read_record(file, &err) == 0;
    if (!file->usable)
        reject(file, fbw_strdup(err.text));
}

void fbw_record_file_clear(struct fbw_record_file *file)
{
    free(file->path);
    free(file->problem);
    fbw_node_destroy(file->node);
    *file = (struct fbw_record_file){0};
}

int fbw_record_files_list(const char *folder, struct fbw_record_files *files, struct fbw_error *err)
{
    struct fbw_strings names = {0};
    int status = fbw_list_folder(folder, &names, err);
    const char *slash = *folder && folder[strlen(folder) - 1] == '/' ? "" : "/";
    for (size_t i = 0; i < names.count; i++)
        if (is_json(names.items[i]))
            *FBW_APPEND(files->items, files->count) =
                fbw_record_file_at(fbw_format("%s%s%s", folder, slash, names.items[i]));
    fbw_strings_clear(&names);
    return status;
}

bool fbw_record_files_of_run(const char *store, const char *id, struct fbw_record_files *files)
{
    struct fbw_error ignored; /* The run's hosts then show as unreached. */
    char *folder = fbw_store_run_path(store, id, "nodes");
    bool listed = fbw_record_files_list(folder, files, &ignored) == 0 || errno == ENOENT;
    free(folder);
    return listed;
}

static void load_one(void *files, size_t at)
{
    struct fbw_record_file *file = &((struct fbw_record_files *)files)->items[at];
    if (!file->node)
        fbw_record_file_load(file);
}

static bool is_simulated(const struct fbw_record_file *file)
{
    return file->node->source == FBW_SIMULATED;
}

/* By host, and of one host's files the one to judge first. A copy's name is the longer. */
static int compare_files(const void *left, const void *right)
{
    const struct fbw_record_file *a = left, *b = right;
    int order = fbw_compare_hosts(a->node->host, b->node->host);
    if (order != 0)
        return order;
    if (a->usable != b->usable)
        return b->usable - a->usable;
    if (is_simulated(a) != is_simulated(b))
        return is_simulated(a) - is_simulated(b);
    if (a->node->measured_at != b->node->measured_at)
        return a->node->measured_at > b->node->measured_at ? -1 : 1;
    order = (int)strlen(a->path) - (int)strlen(b->path);
    return order != 0 ? order : strcmp(a->path, b->path);
}

static bool is_same_file(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

static char *call_duplicate(const struct fbw_record_file *kept,
                            const struct fbw_record_file *duplicate)
{
    return fbw_format("%s is a duplicate record of %s; %s was judged", duplicate->path,
                      kept->node->host, kept->path);
}

static void set_aside(struct fbw_record_file *kept, struct fbw_record_file *duplicate)
{
    if (!kept->problem && !is_same_file(kept->path, duplicate->path))
        kept->problem =
            duplicate->problem ? fbw_strdup(duplicate->problem) : call_duplicate(kept, duplicate);
    fbw_record_file_clear(duplicate);
}

static void load_in_order(struct fbw_record_files *files)
{
    fbw_for_each(files->count, load_one, files);
    fbw_sort(files->items, files->count, sizeof *files->items, compare_files);
}

void fbw_record_files_load(struct fbw_record_files *files)
{
    load_in_order(files);
    size_t kept = files->count > 0;
    for (size_t i = 1; i < files->count; i++) {
        if (fbw_same_text(files->items[kept - 1].node->host, files->items[i].node->host))
            set_aside(&files->items[kept - 1], &files->items[i]);
        else
            files->items[kept++] = files->items[i];
    }
    files->count = kept;
}

void fbw_record_files_load_loose(struct fbw_record_files *files)
{
    load_in_order(files);
    const struct fbw_record_file *kept = files->items;
    FBW_EACH (file, files->items, files->count) {
        if (!fbw_same_text(kept->node->host, file->node->host))
            kept = file;
        else if (file != kept && !file->problem && is_json(fbw_record_file_name(file)) &&
                 !is_same_file(kept->path, file->path))
            reject(file, call_duplicate(kept, file));
    }
    fbw_record_files_load(files);
}

bool fbw_record_files_simulated(const struct fbw_record_files *files, const struct fbw_run *run)
{
    for (size_t i = 0; i < files->count; i++)
        if (files->items[i].usable)
            return is_simulated(&files->items[i]);
    return run->simulated;
}

void fbw_record_files_clear(struct fbw_record_files *files)
{
    for (size_t i = 0; i < files->count; i++)
        fbw_record_file_clear(&files->items[i]);
    free(files->items);
    *files = (struct fbw_record_files){0};
}

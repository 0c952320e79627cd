#include "coordinator/store/writer.h"

#include <stdlib.h>
#include <string.h>

#include "common/file.h"
#include "common/memory.h"
#include "common/parallel.h"
#include "common/record_json.h"

static struct fbw_record_file *find(const struct fbw_record_writer *writer, const char *path)
{
    const json_t *place = json_object_get(writer->places, path);
    return place ? &writer->files.items[json_integer_value(place)] : NULL;
}

void fbw_record_writer_put(struct fbw_record_writer *writer, char *path, struct fbw_node *record)
{
    struct fbw_record_file *file = find(writer, path);
    if (!file) {
        writer->places = writer->places ? writer->places : json_object();
        json_object_set_new_nocheck(writer->places, path,
                                    json_integer((json_int_t)writer->files.count));
        file = FBW_APPEND(writer->files.items, writer->files.count);
    }
    if (file->size >= 0)
        *FBW_APPEND(writer->pending, writer->pending_count) = (size_t)(file - writer->files.items);
    fbw_record_file_clear(file);
    *file = (struct fbw_record_file){.size = -1, .node = record, .usable = true};
    file->path = path;
}

static void write_one(void *context, size_t at)
{
    struct fbw_record_writer *writer = context;
    struct fbw_record_file *file = &writer->files.items[writer->pending[at]];
    struct fbw_error err;
    char *text = fbw_node_format(file->node);
    size_t size = strlen(text);
    text[size++] = '\n';
    if (fbw_write_file(file->path, text, size, 0666, &err) < 0)
        file->problem = fbw_strdup(err.text);
    file->size = (long long)size;
    file->modified_ns = fbw_record_file_at(file->path).modified_ns;
    file->checksum = fbw_record_checksum(text, size);
    free(text);
    /* A folded record knows more than its text does, and readers must all see the same. */
    if (fbw_fact(&file->node->facts, FBW_FACT_ATTEMPTS) != 1) {
        fbw_node_destroy(file->node);
        file->node = NULL;
    }
}

int fbw_record_writer_flush(struct fbw_record_writer *writer, struct fbw_error *err)
{
    int status = 0;
    fbw_for_each(writer->pending_count, write_one, writer);
    FBW_EACH (place, writer->pending, writer->pending_count)
        if (status == 0 && writer->files.items[*place].problem)
            status = fbw_fail(err, "%s", writer->files.items[*place].problem);
    free(writer->pending);
    writer->pending = NULL;
    writer->pending_count = 0;
    return status;
}

const struct fbw_node *fbw_record_writer_find(const struct fbw_record_writer *writer,
                                              const char *path)
{
    const struct fbw_record_file *file = find(writer, path);
    return file ? file->node : NULL;
}

void fbw_record_writer_give(struct fbw_record_writer *writer, struct fbw_record_files *files)
{
    FBW_EACH (file, files->items, files->count) {
        struct fbw_record_file *written = find(writer, file->path);
        if (!written || !written->node || written->problem || written->size != file->size ||
            written->modified_ns != file->modified_ns)
            continue;
        file->node = written->node;
        file->usable = true;
        file->checksum = written->checksum;
        written->node = NULL;
    }
}

void fbw_record_writer_clear(struct fbw_record_writer *writer)
{
    fbw_record_files_clear(&writer->files);
    json_decref(writer->places);
    free(writer->pending);
    *writer = (struct fbw_record_writer){0};
}

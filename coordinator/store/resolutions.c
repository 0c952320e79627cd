#include "coordinator/store/resolutions.h"

#include <stdlib.h>
#include <string.h>

#include "common/file.h"
#include "common/memory.h"
#include "common/record_json.h"
#include "coordinator/store/store.h"

static json_t *finding_to_json(const struct fbw_stored_resolution *stored)
{
    return json_pack("{ss so sb}", "code", fbw_code_names[stored->resolution.code], "subject",
                     fbw_subject_to_json(&stored->resolution.subject), "simulated",
                     stored->simulated);
}

int fbw_store_write_resolutions(const char *store, struct fbw_stored_resolutions *resolutions,
                                struct fbw_error *err)
{
    char *folder = fbw_format("%s/resolutions", store);
    int status = fbw_store_make_folder(store, folder, err);
    time_t offset_s = fbw_store_clock_offset_s(folder), at = time(NULL) + offset_s;
    char *id = fbw_store_new_id(offset_s), *path = fbw_format("%s/%s.json", folder, id);
    json_t *object = json_pack("{ss so}", "schema", FBW_RESOLUTION_SCHEMA, "at", fbw_json_time(at));
    json_t *findings = json_array();
    FBW_EACH (stored, resolutions->items, resolutions->count) {
        fbw_set_text(&stored->id, id);
        stored->resolution.at = at;
        fbw_json_put(object, "by", fbw_json_text(stored->resolution.by));
        fbw_json_put(object, "reason", fbw_json_text(stored->resolution.reason));
        json_array_append_new(findings, finding_to_json(stored));
    }
    fbw_json_put(object, "findings", findings);
    if (status == 0)
        status = fbw_json_save(path, json_incref(object), err);
    json_decref(object);
    free(path);
    free(id);
    free(folder);
    return status;
}

static int read_finding(const json_t *file, const json_t *finding,
                        struct fbw_stored_resolution *stored, struct fbw_error *err)
{
    struct fbw_resolution *resolution = &stored->resolution;
    const json_t *subject = json_object_get(finding, "subject");
    int code = -1, kind = -1;
    if (fbw_json_get_time(file, "at", &resolution->at, err) < 0 ||
        fbw_json_get_text(file, "by", &resolution->by, err) < 0 ||
        fbw_json_get_text(file, "reason", &resolution->reason, err) < 0 ||
        fbw_json_get_bool(finding, "simulated", &stored->simulated, err) < 0 ||
        fbw_json_get_choice(finding, "code", fbw_code_names, FBW_CODE_COUNT, &code, err) < 0 ||
        fbw_json_get_choice(subject, "kind", fbw_subject_kind_names, FBW_SUBJECT_KIND_COUNT, &kind,
                            err) < 0 ||
        fbw_json_get_text(subject, "id", &resolution->subject.id, err) < 0 ||
        fbw_json_get_text(subject, "parent", &resolution->subject.parent, err) < 0)
        return -1;
    if (code < 0 || kind < 0 || !resolution->subject.id || !resolution->at)
        return fbw_fail(err, "it needs a time, and for each finding a code and a subject");
    resolution->code = code;
    resolution->subject.kind = kind;
    return 0;
}

static void truncate_list(struct fbw_stored_resolutions *resolutions, size_t count)
{
    while (resolutions->count > count) {
        struct fbw_stored_resolution *last = &resolutions->items[--resolutions->count];
        free(last->id);
        fbw_resolution_clear(&last->resolution);
        *last = (struct fbw_stored_resolution){0};
    }
}

static int read_file(const char *path, const char *name, struct fbw_stored_resolutions *resolutions,
                     struct fbw_error *err)
{
    json_t *file, *findings = NULL;
    if (fbw_json_load(path, FBW_RECORD_BYTES_MAX, &file, err) < 0)
        return -1;
    int status = fbw_json_check_schema(file, FBW_RESOLUTION_SCHEMA, err) < 0
                     ? -1
                     : fbw_json_get(file, "findings", JSON_ARRAY, &findings, err);
    for (size_t i = 0; status == 0 && i < json_array_size(findings); i++) {
        struct fbw_stored_resolution *stored = FBW_APPEND(resolutions->items, resolutions->count);
        stored->id = fbw_format("%s/%06zu", name, i);
        status = read_finding(file, json_array_get(findings, i), stored, err);
    }
    json_decref(file);
    return status < 0 ? fbw_fail_in(err, "%s", path) : 0;
}

void fbw_store_read_resolutions(const char *store, struct fbw_stored_resolutions *resolutions)
{
    struct fbw_error err;
    struct fbw_strings names = {0};
    char *folder = fbw_format("%s/resolutions", store);
    fbw_list_folder(folder, &names, &err);
    for (size_t i = 0; i < names.count; i++) {
        char *path = fbw_format("%s/%s", folder, names.items[i]);
        size_t before = resolutions->count;
        if (read_file(path, names.items[i], resolutions, &err) < 0) {
            truncate_list(resolutions, before);
            fbw_strings_take(&resolutions->problems,
                             fbw_format("A resolution cannot be used: %s.", err.text));
        }
        free(path);
    }
    fbw_strings_clear(&names);
    free(folder);
}

void fbw_stored_resolutions_clear(struct fbw_stored_resolutions *resolutions)
{
    truncate_list(resolutions, 0);
    free(resolutions->items);
    fbw_strings_clear(&resolutions->problems);
    *resolutions = (struct fbw_stored_resolutions){0};
}

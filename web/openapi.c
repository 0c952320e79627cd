#include "web/openapi.h"

#include <stdlib.h>
#include <string.h>

#include "common/asset.h"
#include "common/memory.h"
#include "config.h"

extern const struct fbw_asset fbw_schema_assets[];

/* Both NAME.schema.json and any file's $defs/NAME become the component NAME. */
static json_t *component_path(const char *reference)
{
    const char *slash = strrchr(reference, '/');
    const char *name = slash ? slash + 1 : reference;
    return json_sprintf("#/components/schemas/%.*s", (int)strcspn(name, "."), name);
}

static void redirect_references(json_t *schema)
{
    json_t *pending = json_pack("[O]", schema);
    for (size_t i = 0; i < json_array_size(pending); i++) {
        json_t *value = json_array_get(pending, i), *member;
        const char *key, *reference = json_string_value(json_object_get(value, "$ref"));
        if (reference)
            json_object_set_new(value, "$ref", component_path(reference));
        if (json_is_array(value))
            json_array_extend(pending, value);
        json_object_foreach (value, key, member)
            json_array_append(pending, member);
    }
    json_decref(pending);
}

static json_t *components(void)
{
    json_t *all = json_object();
    for (const struct fbw_asset *file = fbw_schema_assets; file->name; file++) {
        json_t *schema = json_loadb(file->data, file->size, 0, NULL);
        redirect_references(schema);
        json_object_update(all, json_object_get(schema, "$defs"));
        json_object_del(schema, "$defs");
        json_object_del(schema, "$schema");
        char *name = fbw_format("%.*s", (int)strcspn(file->name, "."), file->name);
        if (json_object_get(schema, "type")) /* Else the file only holds definitions. */
            json_object_set(all, name, schema);
        free(name);
        json_decref(schema);
    }
    return all;
}

static json_t *parameter_schema(const struct fbw_parameter_info *info)
{
    if (info->type == FBW_ONE_NUMBER)
        return json_pack("{ss si}", "type", "integer", "minimum", 0);
    json_t *text = json_pack("{ss}", "type", "string");
    json_t *choices = info->choices ? json_array() : NULL;
    for (size_t i = 0; info->choices && i < info->choice_count; i++)
        json_array_append_new(choices, json_string(info->choices[i]));
    fbw_json_put(text, "enum", choices);
    return info->type == FBW_ONE_TEXT ? text : json_pack("{ss so}", "type", "array", "items", text);
}

static json_t *parameters(const struct fbw_route *route)
{
    json_t *list = json_array();
    const char *operand = strchr(route->path, '{');
    if (operand)
        json_array_append_new(list, json_pack("{ss% ss sb s{ss}}", "name", operand + 1,
                                              strcspn(operand + 1, "}"), "in", "path", "required",
                                              true, "schema", "type", "string"));
    for (enum fbw_parameter parameter = 0; parameter < FBW_PARAMETER_COUNT; parameter++) {
        const struct fbw_parameter_info *info = &fbw_parameters[parameter];
        if (route->parameters & 1u << parameter)
            json_array_append_new(list, json_pack("{ss ss ss so}", "name", info->name, "in",
                                                  "query", "description", info->description,
                                                  "schema", parameter_schema(info)));
    }
    return list;
}

static json_t *response(const char *description, const char *media_type, const char *name)
{
    json_t *schema = fbw_same_text(media_type, FBW_MEDIA_JSON)
                         ? json_pack("{so}", "$ref", component_path(name))
                         : json_pack("{ss}", "type", "string");
    return json_pack("{ss s{s{so}}}", "description", description, "content", media_type, "schema",
                     schema);
}

static json_t *operation(const struct fbw_route *route)
{
    json_t *success = response(route->summary, route->media_type, route->name);
    if (route->parameters & FBW_TAKES(LIMIT))
        fbw_json_put(success, "headers",
                     json_pack("{s{ss s{ss}}}", FBW_TOTAL_HEADER, "description",
                               "The length of the list before limit and offset.", "schema", "type",
                               "integer"));
    json_t *responses = json_pack("{so s{ss} so}", "200", success, "304", "description",
                                  "It still has the ETag given in If-None-Match.", "default",
                                  response("An error.", FBW_MEDIA_JSON, "error"));
    json_t *get = json_pack("{ss ss so so}", "operationId", route->name, "summary", route->summary,
                            "parameters", parameters(route), "responses", responses);
    if (route->source == FBW_FROM_SERVER)
        fbw_json_put(get, "security", json_array());
    return json_pack("{so}", "get", get);
}

json_t *fbw_openapi(const struct fbw_route *routes)
{
    json_t *paths = json_object();
    for (const struct fbw_route *route = routes; route->path; route++)
        fbw_json_put(paths, route->path, operation(route));
    json_t *schemes =
        json_pack("{s{ss ss} s{ss ss ss}}", "bearer", "type", "http", "scheme", "bearer", "query",
                  "type", "apiKey", "in", "query", "name", "token");

    json_t *document = json_pack("{ss}", "openapi", "3.1.0");
    fbw_json_put(document, "info",
                 json_pack("{ss ss}", "title", PACKAGE_NAME, "version", PACKAGE_VERSION));
    fbw_json_put(document, "security", json_pack("[{s[]} {s[]} {}]", "bearer", "query"));
    fbw_json_put(document, "paths", paths);
    fbw_json_put(document, "components",
                 json_pack("{so so}", "securitySchemes", schemes, "schemas", components()));
    return document;
}

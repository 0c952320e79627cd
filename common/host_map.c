#include "common/host_map.h"

#include <ctype.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "common/hostlist.h"
#include "common/memory.h"

/* Keys are in lower case. */
struct fbw_host_map {
    json_t *by_name;
    json_t *by_short_name; /* Of the names that have a domain. */
};

struct key {
    char text[FBW_HOST_NAME_MAX + 1];
};

static struct key key_of(const char *host)
{
    struct key key = {""};
    for (size_t i = 0; i < FBW_HOST_NAME_MAX && host[i]; i++)
        key.text[i] = (char)tolower((unsigned char)host[i]);
    return key;
}

/* False if there is none, as in an IP address. */
static bool drop_domain(struct key *key)
{
    char *dot = strchr(key->text, '.');
    if (!dot || !key->text[strspn(key->text, "0123456789.")])
        return false;
    *dot = '\0';
    return true;
}

static long find(const json_t *places, const struct key *key)
{
    const json_t *place = json_object_get(places, key->text);
    return place ? (long)json_integer_value(place) : FBW_NO_HOST;
}

static void put(json_t *places, const struct key *key, long place)
{
    long known = find(places, key);
    bool is_alone = known == FBW_NO_HOST || known == place;
    json_object_set_new_nocheck(places, key->text,
                                json_integer(is_alone ? place : FBW_SEVERAL_HOSTS));
}

struct fbw_host_map *fbw_host_map_create(void)
{
    struct fbw_host_map *map = fbw_alloc(1, sizeof *map);
    *map = (struct fbw_host_map){json_object(), json_object()};
    return map;
}

void fbw_host_map_destroy(struct fbw_host_map *map)
{
    if (!map)
        return;
    json_decref(map->by_name);
    json_decref(map->by_short_name);
    free(map);
}

void fbw_host_map_put(struct fbw_host_map *map, const char *host, size_t place)
{
    struct key key = key_of(host);
    put(map->by_name, &key, (long)place);
    if (drop_domain(&key))
        put(map->by_short_name, &key, (long)place);
}

long fbw_host_map_find(const struct fbw_host_map *map, const char *host)
{
    struct key key = key_of(host);
    long place = find(map->by_name, &key);
    if (place != FBW_NO_HOST)
        return place;
    return find(drop_domain(&key) ? map->by_name : map->by_short_name, &key);
}

#include "web/policy_watch.h"

#include <stdlib.h>

#include "common/memory.h"

static struct fbw_policy_version *create_version(const struct fbw_policy *policy,
                                                 struct fbw_policy *loaded)
{
    struct fbw_policy_version *version = fbw_alloc(1, sizeof *version);
    atomic_init(&version->holders, 1);
    version->policy = policy;
    version->loaded = loaded;
    return version;
}

/* All zero if there is no such file. */
static struct stat look_at(const char *path)
{
    struct stat status;
    return path && stat(path, &status) == 0 ? status : (struct stat){0};
}

void fbw_policy_watch_init(struct fbw_policy_watch *watch, const struct fbw_policy *first,
                           const char *path)
{
    struct stat status = look_at(path);
    /* A pipe can be read only once. */
    *watch = (struct fbw_policy_watch){.path = S_ISREG(status.st_mode) ? path : NULL,
                                       .seen = status,
                                       .good = create_version(first, NULL)};
}

void fbw_policy_watch_clear(struct fbw_policy_watch *watch)
{
    fbw_policy_version_release(watch->good);
    *watch = (struct fbw_policy_watch){0};
}

/* The time of the inode's change also shows a new mode, and a copy that kept its date. */
static bool is_same_file(const struct stat *one, const struct stat *other)
{
    return one->st_ino == other->st_ino && one->st_size == other->st_size &&
           one->st_ctim.tv_sec == other->st_ctim.tv_sec &&
           one->st_ctim.tv_nsec == other->st_ctim.tv_nsec;
}

enum fbw_policy_change fbw_policy_watch_check(struct fbw_policy_watch *watch, struct fbw_error *err)
{
    struct stat status = look_at(watch->path);
    if (!watch->path || is_same_file(&status, &watch->seen))
        return FBW_POLICY_SAME;
    watch->seen = status;
    struct fbw_policy *policy;
    if (fbw_policy_load(watch->path, &policy, err) < 0)
        return FBW_POLICY_REFUSED;
    fbw_policy_version_release(watch->good);
    watch->good = create_version(policy, policy);
    watch->replacements++;
    return FBW_POLICY_REPLACED;
}

struct fbw_policy_version *fbw_policy_version_hold(struct fbw_policy_version *version)
{
    atomic_fetch_add(&version->holders, 1);
    return version;
}

void fbw_policy_version_release(struct fbw_policy_version *version)
{
    if (!version || atomic_fetch_sub(&version->holders, 1) > 1)
        return;
    fbw_policy_destroy(version->loaded);
    free(version);
}

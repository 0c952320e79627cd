/* The policy that a server judges by. It follows its file, and while the file is bad the last good
 * one stays. One thread checks the file; any thread may hold and release a version. */
#ifndef FBW_POLICY_WATCH_H
#define FBW_POLICY_WATCH_H

#include <stdatomic.h>
#include <sys/stat.h>

#include "coordinator/judge/policy.h"

struct fbw_policy_version {
    atomic_uint holders;
    const struct fbw_policy *policy;
    struct fbw_policy *loaded; /* NULL in the first version, whose policy is borrowed. */
};

struct fbw_policy_watch {
    const char *path; /* NULL if the policy never changes. */
    struct stat seen;
    struct fbw_policy_version *good;
    unsigned replacements;
};

enum fbw_policy_change { FBW_POLICY_SAME, FBW_POLICY_REPLACED, FBW_POLICY_REFUSED };

/* `first` is what the path held at the start. Both must outlive the watch and its versions. */
void fbw_policy_watch_init(struct fbw_policy_watch *watch, const struct fbw_policy *first,
                           const char *path);
void fbw_policy_watch_clear(struct fbw_policy_watch *watch);

/* Reads the file if it has changed. A refusal is reported once, with its cause in `err`. */
enum fbw_policy_change fbw_policy_watch_check(struct fbw_policy_watch *watch,
                                              struct fbw_error *err);

struct fbw_policy_version *fbw_policy_version_hold(struct fbw_policy_version *version);
void fbw_policy_version_release(struct fbw_policy_version *version);

#endif

/* Host names, and lists of them in Slurm's notation: n[01-16,20],login1. */
#ifndef FBW_HOSTLIST_H
#define FBW_HOSTLIST_H

#include "common/text.h"

enum { FBW_HOST_NAME_MAX = 200, FBW_HOSTS_MAX = 100000 };

/* Whether a name is safe as a file name, an argument and a list entry: letters, digits and "._-",
 * not starting with a dot or a dash. A record from elsewhere may carry any text as its host, so
 * check this before a name reaches a path or a command. */
bool fbw_host_is_safe(const char *host);

bool fbw_host_is_address(const char *host); /* IPv4, such as 10.0.0.1. */

/* The name up to its first dot, or a whole address. For the caller. */
char *fbw_host_short_name(const char *host);

/* Appends the hosts of a list, in order and each once. Commas or white space separate entries. */
int fbw_hostlist_expand(const char *text, struct fbw_strings *hosts, struct fbw_error *err);

/* The hosts sorted and folded, each once. */
char *fbw_hostlist_fold(const struct fbw_strings *hosts);

/* The order of hosts everywhere: n2 before n10. */
int fbw_compare_hosts(const char *a, const char *b);

#endif

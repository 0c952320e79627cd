#include "coordinator/launch/ssh.h"

#include <string.h>

#include "common/memory.h"
#include "common/text.h"

enum { QUOTE_BYTES = 200 };

static const char needs_login[] = "it must log in without asking for anything";

static const struct sign {
    const char *words;
    bool is_ours;
    const char *remedy; /* Or NULL. */
} signs[] = {
    {"Permission denied (", true, needs_login},
    {"Too many authentication failures", true, needs_login},
    {"Host key verification failed", true, "add the host's key to known_hosts"},
    {"Access denied by pam_", true, "run inside a job on that host"},
    {"ssh: Could not resolve hostname", true, "check the host's name"},
    {"Bad owner or permissions on", true, NULL},
    {"Bad configuration option", true, NULL},
    {"ssh: connect to host", false, NULL},
    {"_exchange_identification", false, NULL},
    {"during banner exchange", false, NULL},
    {"Connection closed by", false, NULL},
};

/* Open MPI names its parameter, plm_rsh_agent or plm_ssh_agent, in a paragraph on a missing ssh. */
static bool is_absent(const char *errors)
{
    return strstr(errors, "sh_agent\" was set to a path") != NULL;
}

static const struct sign *find_sign(const char *errors)
{
    FBW_EACH (sign, signs, FBW_COUNT(signs))
        if (strstr(errors, sign->words))
            return sign;
    return NULL;
}

char *fbw_ssh_failure(const char *errors)
{
    const struct sign *sign = find_sign(errors);
    if (!sign)
        return is_absent(errors) ? fbw_strdup("ssh is not installed, or not on PATH") : NULL;
    const char *line = strstr(errors, sign->words);
    while (line > errors && line[-1] != '\n')
        line--;
    line += fbw_starts_with(line, "ssh: ") ? strlen("ssh: ") : 0;
    size_t length = strcspn(line, "\r\n");
    length -= length && line[length - 1] == '.';
    char *failure =
        fbw_format("ssh failed: %.*s%s%s", length < QUOTE_BYTES ? (int)length : QUOTE_BYTES, line,
                   sign->remedy ? "; " : "", sign->remedy ? sign->remedy : "");
    fbw_blank_controls(failure);
    return failure;
}

bool fbw_ssh_failure_is_ours(const char *errors)
{
    const struct sign *sign = find_sign(errors);
    return sign ? sign->is_ours : is_absent(errors);
}

#include "coordinator/launch/strays.h"

#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/file.h"

enum { LIST_BYTES_MAX = 1 << 20 };
static const double abandon_after_s = 0.2; /* One that is stuck in a driver cannot die. */

static void list_children(struct fbw_strings *children)
{
    char *path = fbw_format("/proc/self/task/%d/children", getpid());
    char *text;
    struct fbw_error ignored;
    if (fbw_read_file(path, LIST_BYTES_MAX, &text, NULL, &ignored) == 0) {
        fbw_strings_split(children, text, " \n");
        free(text);
    }
    free(path);
}

void fbw_strays_adopt(struct fbw_strings *own_children)
{
    list_children(own_children);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
}

/* Whether there was any. Each that dies hands its own children on to us. */
static bool kill_strays(const struct fbw_strings *own_children, pid_t spared)
{
    struct fbw_strings children = {0};
    list_children(&children);
    bool found = false;
    for (size_t i = 0; i < children.count; i++) {
        long pid;
        struct fbw_error ignored;
        if (fbw_strings_contain(own_children, children.items[i]) ||
            fbw_parse_integer(children.items[i], 1, INT_MAX, &pid, &ignored) < 0 || pid == spared)
            continue;
        kill((pid_t)pid, SIGKILL);
        waitpid((pid_t)pid, NULL, WNOHANG);
        found = true;
    }
    fbw_strings_clear(&children);
    return found;
}

void fbw_strays_kill(const struct fbw_strings *own_children, pid_t spared)
{
    double deadline_s = fbw_now_s() + abandon_after_s;
    while (kill_strays(own_children, spared) && fbw_now_s() < deadline_s)
        fbw_sleep_s(0.002);
}

void fbw_strays_end(struct fbw_strings *own_children)
{
    fbw_strays_kill(own_children, 0);
    prctl(PR_SET_CHILD_SUBREAPER, 0);
    fbw_strings_clear(own_children);
}

/* Looks at the list of runs and at the few that can change, and opens no record. */
#include "coordinator/index/stamp.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <zlib.h>

#include "common/hostlist.h"
#include "coordinator/index/index_file.h"
#include "coordinator/store/store.h"

static void mix(unsigned long *stamp, long long number)
{
    *stamp = crc32_z(*stamp, (const unsigned char *)&number, sizeof number);
}

static void mix_text(unsigned long *stamp, const char *text)
{
    *stamp = crc32_z(*stamp, (const unsigned char *)text, strlen(text) + 1);
}

/* Some file systems keep times to the second, but a file renamed into place has another inode. */
static void mix_folder(unsigned long *stamp, char *path)
{
    struct stat status;
    DIR *folder = opendir(path);
    free(path);
    if (!folder)
        return;
    if (fstat(dirfd(folder), &status) == 0) {
        mix(stamp, status.st_mtim.tv_sec);
        mix(stamp, status.st_mtim.tv_nsec);
    }
    for (const struct dirent *item; (item = readdir(folder));) {
        if (item->d_name[0] != '.') {
            mix_text(stamp, item->d_name);
            mix(stamp, (long long)item->d_ino);
        }
    }
    closedir(folder);
}

static void mix_run(unsigned long *stamp, const char *store, const char *id, time_t now)
{
    struct fbw_run run;
    mix(stamp, fbw_store_describe_run(store, id, now, &run));
    mix(stamp, run.state);
    mix(stamp, run.hosts_done);
    mix(stamp, run.phase);
    mix(stamp, run.percent_done);
    mix(stamp, (long long)run.hosts.count);
    mix(stamp, (long long)run.partition_hosts.count);
    fbw_run_clear(&run);
    mix_folder(stamp, fbw_store_run_path(store, id, "nodes"));
}

unsigned long long fbw_store_stamp(const char *store, time_t now)
{
    struct fbw_strings ids = {0}, open = {0};
    struct fbw_error ignored;
    unsigned long stamp = 0;
    mix_folder(&stamp, fbw_format("%s/runs", store));
    mix_folder(&stamp, fbw_format("%s/resolutions", store));
    fbw_store_list_runs(store, &ids, &ignored);
    fbw_index_open_runs(store, &open);
    for (size_t i = 0; i < ids.count; i++)
        if ((i + FBW_WATCHED_RUNS >= ids.count || fbw_strings_contain(&open, ids.items[i])) &&
            fbw_host_is_safe(ids.items[i]))
            mix_run(&stamp, store, ids.items[i], now);
    unsigned long long count = ids.count;
    fbw_strings_clear(&open);
    fbw_strings_clear(&ids);
    return count << 32 | stamp;
}

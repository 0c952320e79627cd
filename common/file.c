#include "common/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/memory.h"

static int fail_on(const char *action, const char *path, struct fbw_error *err)
{
    int cause = errno;
    fbw_error_set(err, "cannot %s %s: %s", action, path, strerror(cause));
    errno = cause;
    return -1;
}

/* Reads to the end, or fails with EFBIG. Sizes in /proc, /sys and pipes say nothing, so it grows.
 */
static char *read_all(int fd, size_t limit, size_t *size)
{
    struct stat status;
    if (fstat(fd, &status) < 0 || fcntl(fd, F_SETFL, 0) < 0)
        return NULL;
    size_t known = S_ISREG(status.st_mode) ? (size_t)status.st_size : 0;
    size_t room = known + 4096;
    char *text = NULL;
    ssize_t got = 1;
    for (*size = 0; got > 0 && known <= limit && *size <= limit; *size += (size_t)got) {
        if (!text || *size == room) {
            room *= text ? 2 : 1;
            text = fbw_allocated(realloc(text, room + 1));
        }
        got = TEMP_FAILURE_RETRY(read(fd, text + *size, room - *size));
    }
    if (got == 0) {
        text[*size] = '\0';
        return text;
    }
    free(text);
    errno = got < 0 ? errno : EFBIG;
    return NULL;
}

int fbw_read_file(const char *path, size_t limit, char **text, size_t *size, struct fbw_error *err)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return fail_on("read", path, err);
    size_t length;
    *text = read_all(fd, limit, size ? size : &length);
    int cause = errno;
    close(fd);
    if (*text)
        return 0;
    errno = cause;
    if (cause != EFBIG)
        return fail_on("read", path, err);
    return fbw_fail(err, "%s is larger than the limit of %zu KiB", path, limit >> 10);
}

static int write_and_close(int fd, const char *data, size_t size, bool syncs)
{
    ssize_t put = 0;
    for (size_t done = 0; put >= 0 && done < size; done += (size_t)put)
        put = TEMP_FAILURE_RETRY(write(fd, data + done, size - done));
    int cause = put < 0 || (syncs && fsync(fd) < 0) ? errno : 0;
    if (close(fd) < 0 && !cause) /* NFS can report a full disk as late as this. */
        cause = errno;
    errno = cause;
    return cause ? -1 : 0;
}

/* One user's strict umask must not hide a record from the others who share its folder. */
static void let_folders_readers_in(int fd, const char *folder, unsigned mode)
{
    struct stat file, around;
    mode_t readers = mode & (S_IRGRP | S_IROTH);
    if (fstat(fd, &file) == 0 && readers & ~file.st_mode && stat(folder, &around) == 0)
        fchmod(fd, (file.st_mode & ACCESSPERMS) | (readers & around.st_mode));
}

static int replace_file(const char *path, const void *data, size_t size, unsigned mode, bool syncs,
                        struct fbw_error *err)
{
    const char *slash = strrchr(path, '/');
    char unique[17];
    fbw_random_hex(unique, sizeof unique - 1);
    char *folder = fbw_format("%.*s.", slash ? (int)(slash - path + 1) : 0, path);
    char *draft = fbw_format("%s/.%s.tmp", folder, unique);

    int status = 0;
    int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (fd >= 0)
        let_folders_readers_in(fd, folder, mode);
    if (fd < 0 || write_and_close(fd, data, size, syncs) < 0 || rename(draft, path) < 0) {
        int cause = errno;
        unlink(draft);
        errno = cause;
        status = fail_on("write", path, err);
    }
    free(draft);
    free(folder);
    return status;
}

int fbw_write_file(const char *path, const void *data, size_t size, unsigned mode,
                   struct fbw_error *err)
{
    return replace_file(path, data, size, mode, true, err);
}

int fbw_write_cache_file(const char *path, const void *data, size_t size, struct fbw_error *err)
{
    return replace_file(path, data, size, 0666, false, err);
}

int fbw_make_folders(const char *path, struct fbw_error *err)
{
    char *parent = fbw_format("%s/", path);
    int status = 0;
    for (char *end = strchr(parent + 1, '/'); end && status == 0; end = strchr(end + 1, '/')) {
        *end = '\0';
        if (mkdir(parent, 0777) < 0) {
            int cause = errno;
            if (!fbw_is_folder(parent)) {
                errno = cause == EEXIST ? ENOTDIR : cause;
                status = fail_on("create", parent, err);
            }
        }
        *end = '/';
    }
    free(parent);
    return status;
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

int fbw_list_folder(const char *path, struct fbw_strings *names, struct fbw_error *err)
{
    struct dirent **entries;
    int count = scandir(path, &entries, is_visible, versionsort);
    if (count < 0)
        return fail_on("list", path, err);
    for (int i = 0; i < count; i++) {
        fbw_strings_add(names, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    return 0;
}

bool fbw_is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

int fbw_find_program(const char *name, char **path, struct fbw_error *err)
{
    char *own_folder = realpath("/proc/self/exe", NULL);
    if (!own_folder)
        return fail_on("resolve", "/proc/self/exe", err);
    *strrchr(own_folder, '/') = '\0';

    const char *folders[] = {own_folder, FBW_LIBEXECDIR, FBW_BINDIR};
    *path = NULL;
    for (size_t i = 0; i < FBW_COUNT(folders) && !*path; i++) {
        *path = fbw_format("%s/%s", folders[i], name);
        if (access(*path, X_OK) < 0)
            fbw_set_text(path, NULL);
    }
    if (!*path)
        fbw_error_set(err, "%s is in neither %s nor %s; build and install it", name, own_folder,
                      FBW_LIBEXECDIR);
    free(own_folder);
    return *path ? 0 : -1;
}

void fbw_random_hex(char *text, size_t digits)
{
    if (getentropy(text, digits) < 0)
        abort();
    for (size_t i = 0; i < digits; i++)
        text[i] = "0123456789abcdef"[text[i] & 15];
    text[digits] = '\0';
}

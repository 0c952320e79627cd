#include "common/edit.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/file.h"

static const double lock_limit_s = 30;

/* The editor before us has renamed a new file into place, and our lock may be on the old one. */
static bool is_still_at(int fd, const char *path)
{
    struct stat held, named;
    return fstat(fd, &held) == 0 && stat(path, &named) == 0 && held.st_dev == named.st_dev &&
           held.st_ino == named.st_ino;
}

/* 1 with the lock, 0 if it is worth another try, or -1. NFS locks only what is open for writing. */
static int try_to_lock(const char *path, struct fbw_edit *edit)
{
    int fd = open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK);
    bool is_new = fd < 0 && errno == ENOENT;
    if (is_new)
        fd = open(path, O_RDWR | O_CLOEXEC | O_CREAT, 0666);
    if (fd < 0)
        return -1;
    int cause = flock(fd, LOCK_EX | LOCK_NB) < 0 ? errno : 0;
    if (cause == 0 && is_still_at(fd, path)) {
        *edit = (struct fbw_edit){.path = realpath(path, NULL), .fd = fd, .is_new = is_new};
        return edit->path ? 1 : -1;
    }
    close(fd);
    errno = cause;
    return cause == 0 || cause == EWOULDBLOCK ? 0 : -1;
}

int fbw_edit_begin(const char *path, struct fbw_edit *edit, struct fbw_error *err)
{
    *edit = (struct fbw_edit){.fd = -1};
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return fbw_fail(err, "cannot change %s: it is not a plain file", path);
    double deadline_s = fbw_now_s() + lock_limit_s;
    int locked;
    while ((locked = try_to_lock(path, edit)) == 0 && fbw_now_s() < deadline_s)
        fbw_sleep_s(0.02);
    if (locked == 0)
        return fbw_fail(err, "another program has kept %s locked for %.0f s", path, lock_limit_s);
    return locked < 0 ? fbw_fail(err, "cannot change %s: %s", path, strerror(errno)) : 0;
}

static int copy_rights(const struct fbw_edit *edit, const char *draft, struct fbw_error *err)
{
    static const char access_list[] = "system.posix_acl_access";
    char entries[4096];
    ssize_t size = fgetxattr(edit->fd, access_list, entries, sizeof entries);
    struct stat old;
    if (fstat(edit->fd, &old) == 0 && chown(draft, old.st_uid, old.st_gid) == 0 &&
        chmod(draft, old.st_mode & 07777) == 0 &&
        (size <= 0 || setxattr(draft, access_list, entries, (size_t)size, 0) == 0))
        return 0;
    return fbw_fail(err, "%s would lose its owner or mode (%s); run this as its owner or as root",
                    edit->path, strerror(errno));
}

int fbw_edit_save(struct fbw_edit *edit, const char *text, struct fbw_error *err)
{
    char *draft = fbw_format("%s.fleetbw-draft", edit->path);
    int status = fbw_write_file(draft, text, strlen(text), 0600, err);
    if (status == 0)
        status = copy_rights(edit, draft, err);
    if (status == 0 && rename(draft, edit->path) < 0)
        status = fbw_fail(err, "cannot replace %s: %s", edit->path, strerror(errno));
    if (status < 0)
        unlink(draft);
    free(draft);
    return status;
}

void fbw_edit_end(struct fbw_edit *edit)
{
    if (edit->is_new && edit->path && is_still_at(edit->fd, edit->path))
        unlink(edit->path);
    if (edit->fd >= 0)
        close(edit->fd);
    free(edit->path);
}

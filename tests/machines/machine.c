#include "tests/machines/machine.h"

#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "agent/sysfs.h"

enum { COUNTS = 4096, XIDS_MAX = 64 };

/* described.py reads these too. */
struct step_count {
    _Atomic uint32_t hash, count;
    char name[56];
};

struct shared_gpu {
    struct {
        _Atomic int pid;
        _Atomic size_t bytes;
    } workers[STANDIN_PROCESSES_MAX];
    _Atomic unsigned xids[XIDS_MAX], xid_count;
    _Atomic unsigned polls;
    _Atomic double copying_until_s[STANDIN_DIRECTIONS];
    _Atomic bool is_multiplying;
};

static struct shared_state {
    struct step_count counts[COUNTS];
    struct shared_gpu gpus[STANDIN_GPUS_MAX];
} * shared;

static json_t *description;

/* A worker holds its place in a GPU's list by a lock on one byte of the state's file, which the
 * kernel drops when the worker dies. A descriptor cannot see its own locks, so there are two. */
static int holding_fd, asking_fd;
static int own_places[STANDIN_GPUS_MAX];

static int open_state(void)
{
    return open(fbw_system_path("/state").text, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
}

__attribute__((constructor)) static void load_machine(void)
{
    description = json_load_file(fbw_system_path("/machine.json").text, 0, NULL);
    holding_fd = description ? open_state() : -1;
    if (holding_fd < 0 || ftruncate(holding_fd, sizeof *shared) < 0) {
        fputs("this worker is for tests: FLEETBW_SYSROOT must hold a described machine\n", stderr);
        exit(EXIT_FAILURE);
    }
    asking_fd = open_state();
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED, holding_fd, 0);
}

int standin_gpu_count(void)
{
    return (int)json_array_size(json_object_get(description, "gpus"));
}

static _Atomic uint32_t *count_of(int gpu, const char *step)
{
    char name[sizeof shared->counts->name];
    snprintf(name, sizeof name, "%d %s", gpu, step);
    uint32_t hash = 2166136261U; /* FNV-1a */
    for (const char *letter = name; *letter; letter++)
        hash = (hash ^ (uint8_t)*letter) * 16777619U;
    for (uint32_t at = hash;; at++) {
        struct step_count *entry = &shared->counts[at % COUNTS];
        uint32_t found = 0;
        if (atomic_compare_exchange_strong(&entry->hash, &found, hash))
            memcpy(entry->name, name, strlen(name) + 1);
        if (found == 0 || found == hash)
            return &entry->count;
    }
}

/* The part of a varying answer that holds now; any other answer itself. */
static const json_t *choose(int gpu, const char *key, const json_t *answer)
{
    const json_t *series = json_object_get(answer, "series");
    const char *step = json_string_value(json_object_get(answer, "step"));
    struct standin_process workers[STANDIN_PROCESSES_MAX];
    if (series) {
        char asked[64];
        snprintf(asked, sizeof asked, "asked %s", key);
        size_t at = (*count_of(gpu, asked))++, last = json_array_size(series) - 1;
        return json_array_get(series, at < last ? at : last);
    }
    if (step) {
        bool has_come =
            *count_of(gpu, step) >= json_integer_value(json_object_get(answer, "count"));
        return json_object_get(answer, has_come ? "after" : "before");
    }
    if (json_object_get(answer, "multiplying"))
        return json_object_get(answer, shared->gpus[gpu].is_multiplying ? "multiplying" : "else");
    if (json_object_get(answer, "loaded"))
        return json_object_get(answer, standin_workers(gpu, workers) ? "loaded" : "idle");
    return answer;
}

const json_t *standin_answer(int gpu, const char *section, const char *key)
{
    const json_t *owner = gpu == STANDIN_NODE
                              ? description
                              : json_array_get(json_object_get(description, "gpus"), gpu);
    const json_t *answer = json_object_get(section ? json_object_get(owner, section) : owner, key);
    for (const json_t *chosen; (chosen = choose(gpu, key, answer)) != answer;)
        answer = chosen;
    return json_is_null(answer) ? NULL : answer;
}

double standin_number(int gpu, const char *section, const char *key)
{
    const json_t *answer = standin_answer(gpu, section, key);
    return json_is_true(answer) ? 1 : json_number_value(answer);
}

/* The driver tells NVML's listeners, and the kernel's log if this user may see one. */
static void raise_xid(int gpu, unsigned code)
{
    unsigned at = shared->gpus[gpu].xid_count++;
    if (at >= XIDS_MAX)
        return;
    shared->gpus[gpu].xids[at] = code;
    int log = open(fbw_system_path("/dev/kmsg").text, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (log < 0)
        return;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    dprintf(log, "4,0,%ld%06ld,-;NVRM: Xid (PCI:%.10s): %u, pid=%d, name=fleetbw-worker\n",
            now.tv_sec, now.tv_nsec / 1000, json_string_value(standin_answer(gpu, NULL, "address")),
            code, getpid());
    close(log);
}

unsigned standin_xid(int gpu, size_t index)
{
    return index < XIDS_MAX ? shared->gpus[gpu].xids[index] : 0;
}

struct standin_effect standin_apply(int gpu, const json_t *answer)
{
    const json_t *speed = json_object_get(answer, "speed"), *xid = json_object_get(answer, "xid");
    if (xid)
        raise_xid(gpu, (unsigned)json_integer_value(xid));
    if (json_object_get(answer, "signal"))
        raise((int)json_integer_value(json_object_get(answer, "signal")));
    while (json_object_get(answer, "hang"))
        pause();
    return (struct standin_effect){.error =
                                       (int)json_integer_value(json_object_get(answer, "error")),
                                   .speed = speed ? json_number_value(speed) : 1,
                                   .flips = json_object_get(answer, "flip")};
}

void standin_count_poll(int gpu)
{
    shared->gpus[gpu].polls++;
}

void standin_await_poll(int gpu)
{
    enum { TRIES_MAX = 3000 };
    unsigned seen = shared->gpus[gpu].polls;
    if (seen == 0 || standin_number(STANDIN_NODE, NULL, "paced") > 0)
        return;
    for (int tries = 0; shared->gpus[gpu].polls < seen + 2 && tries < TRIES_MAX; tries++)
        usleep(1000);
}

struct standin_effect standin_step(int gpu, const char *step)
{
    const json_t *others = standin_answer(gpu, NULL, "others");
    ++*count_of(gpu, step);
    if (standin_answer(gpu, NULL, "others") != others)
        standin_await_poll(gpu);
    return standin_apply(gpu, standin_answer(gpu, "cuda", step));
}

void standin_set_multiplying(int gpu, bool is_multiplying)
{
    shared->gpus[gpu].is_multiplying = is_multiplying;
}

static struct flock place_lock(int gpu, int place, short type)
{
    return (struct flock){
        .l_type = type, .l_start = gpu * STANDIN_PROCESSES_MAX + place, .l_len = 1};
}

void standin_join(int gpu)
{
    for (int place = 0; place < STANDIN_PROCESSES_MAX; place++) {
        struct flock lock = place_lock(gpu, place, F_WRLCK);
        if (fcntl(holding_fd, F_OFD_SETLK, &lock) == 0) {
            own_places[gpu] = place;
            shared->gpus[gpu].workers[place].pid = getpid();
            return;
        }
    }
    abort();
}

void standin_leave(int gpu)
{
    struct flock lock = place_lock(gpu, own_places[gpu], F_UNLCK);
    shared->gpus[gpu].workers[own_places[gpu]].pid = 0;
    fcntl(holding_fd, F_OFD_SETLK, &lock);
}

void standin_hold_bytes(int gpu, size_t bytes)
{
    shared->gpus[gpu].workers[own_places[gpu]].bytes = bytes;
}

size_t standin_workers(int gpu, struct standin_process workers[STANDIN_PROCESSES_MAX])
{
    size_t count = 0;
    for (int place = 0; place < STANDIN_PROCESSES_MAX; place++) {
        struct flock lock = place_lock(gpu, place, F_WRLCK);
        int pid = shared->gpus[gpu].workers[place].pid;
        if (pid && fcntl(asking_fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK)
            workers[count++] =
                (struct standin_process){pid, shared->gpus[gpu].workers[place].bytes};
    }
    return count;
}

double standin_others_total(int gpu, const char *key)
{
    const json_t *others = standin_answer(gpu, NULL, "others");
    double total = 0;
    for (size_t i = 0; i < json_array_size(others); i++)
        total += json_number_value(json_object_get(json_array_get(others, i), key));
    return total;
}

size_t standin_used_bytes(int gpu)
{
    struct standin_process workers[STANDIN_PROCESSES_MAX];
    double mib =
        standin_number(gpu, "memory", "used_mib") + standin_others_total(gpu, "memory_mib");
    size_t bytes = (size_t)mib << 20;
    for (size_t left = standin_workers(gpu, workers); left > 0; left--)
        bytes += workers[left - 1].bytes;
    return bytes;
}

int standin_lock_driver(void)
{
    int fd = open_state();
    flock(fd, LOCK_EX);
    return fd;
}

_Atomic double *standin_copying_until_s(int gpu, enum standin_direction direction)
{
    return &shared->gpus[gpu].copying_until_s[direction];
}

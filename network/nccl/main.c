/* fleetbw-nccl: one GPU's rank in an NCCL communicator. Its calls block, and may do so for good;
 * its parent kills it then. network/nccl/protocol.h has its arguments. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sysexits.h>

#include "common/orders.h"
#include "network/nccl/measure.h"
#include "network/nccl/protocol.h"

static void say(json_t *word)
{
    char *line = fbw_json_dump(word);
    printf("\n%s\n", line); /* NCCL's log may have left a line open. */
    fflush(stdout);
    free(line);
}

static int open_gpu(struct fbw_nccl *nccl, const char *gpu, json_t *answer)
{
    CUdevice device;
    CUcontext context;
    int has_dma_buf;
    CUresult result = nccl->cuInit(0);
    if (result == CUDA_SUCCESS)
        result = strchr(gpu, ':') ? nccl->cuDeviceGetByPCIBusId(&device, gpu)
                                  : nccl->cuDeviceGet(&device, (int)strtol(gpu, NULL, 10));
    if (result == CUDA_SUCCESS &&
        nccl->cuDeviceGetAttribute(&has_dma_buf, CU_DEVICE_ATTRIBUTE_DMA_BUF_SUPPORTED, device) ==
            0)
        fbw_json_put(answer, "dma_buf", json_integer(has_dma_buf));
    if (result == CUDA_SUCCESS)
        result = nccl->cuDevicePrimaryCtxRetain(&context, device);
    return fbw_nccl_check_cuda(nccl, "open its GPU",
                               result ? result : nccl->cuCtxSetCurrent(context));
}

static int make_id(struct fbw_nccl *nccl, ncclUniqueId *id)
{
    char digits[2 * sizeof id->internal + 1];
    if (fbw_nccl_check(nccl, "make its ID", nccl->ncclGetUniqueId(id)) < 0)
        return -1;
    for (size_t i = 0; i < sizeof id->internal; i++)
        snprintf(digits + 2 * i, 3, "%02x", (unsigned char)id->internal[i]);
    say(json_pack("{ss}", "id", digits));
    return 0;
}

static int read_id(struct fbw_nccl *nccl, ncclUniqueId *id)
{
    char line[FBW_NCCL_ID_LINE_BYTES] = "";
    json_t *word = fgets(line, sizeof line, stdin) ? json_loads(line, 0, NULL) : NULL;
    const char *digits = json_string_value(json_object_get(word, "id"));
    bool is_whole = digits && strlen(digits) == 2 * sizeof id->internal;
    for (size_t i = 0; is_whole && i < sizeof id->internal; i++)
        id->internal[i] = (char)strtol((char[]){digits[2 * i], digits[2 * i + 1], '\0'}, NULL, 16);
    json_decref(word);
    if (is_whole)
        return 0;
    nccl->status = FBW_STATUS_SKIPPED;
    return fbw_fail(&nccl->reason, "NCCL's ID did not come");
}

static int take_part(struct fbw_nccl_rank *rank, const char *command, const char *gpu,
                     json_t *answer)
{
    struct fbw_nccl *nccl = &rank->nccl;
    int version = 0;
    ncclUniqueId id;
    if (fbw_nccl_load(nccl) < 0)
        return -1;
    nccl->ncclGetVersion(&version);
    fbw_json_put(answer, "version",
                 json_sprintf("%d.%d.%d", version / 10000, version / 100 % 100, version % 100));
    if (open_gpu(nccl, gpu, answer) < 0)
        return -1;
    if (strcmp(command, "load") == 0)
        return 0;
    if ((rank->rank == 0 && make_id(nccl, &id) < 0) || fbw_nccl_prepare(rank) < 0 ||
        (rank->rank > 0 && read_id(nccl, &id) < 0) ||
        fbw_nccl_check(nccl, "connect its ranks",
                       nccl->ncclCommInitRank(&rank->communicator, rank->ranks, id, rank->rank)) <
            0)
        return -1;
    say(json_pack("{sb}", "connected", true));
    return strcmp(command, "transfer") == 0 ? fbw_nccl_transfer(rank, answer)
                                            : fbw_nccl_all_reduce(rank, answer);
}

int main(int argc, char **argv)
{
    long own, ranks, size_mib;
    struct fbw_error err = {"`fleetbw run` starts this program"};
    if (argc != 6 || fbw_parse_integer(argv[3], 0, INT_MAX, &own, &err) < 0 ||
        fbw_parse_integer(argv[4], 0, INT_MAX, &ranks, &err) < 0 ||
        fbw_parse_integer(argv[5], 0, INT_MAX, &size_mib, &err) < 0) {
        fprintf(stderr, FBW_NCCL_PROGRAM ": %s\n", err.text);
        return EX_USAGE;
    }
    struct fbw_nccl_rank rank = {
        .rank = (int)own, .ranks = (int)ranks, .count = ((size_t)size_mib << 20) / sizeof(float)};
    json_t *answer = json_object();
    int status = take_part(&rank, argv[1], argv[2], answer);
    fbw_json_put(answer, "status", json_string(fbw_status_names[rank.nccl.status]));
    if (status < 0)
        fbw_json_put(answer, "reason", fbw_json_text(rank.nccl.reason.text));
    say(answer);
    if (status == 0 && rank.communicator)
        rank.nccl.ncclCommDestroy(rank.communicator);
    return EXIT_SUCCESS;
}

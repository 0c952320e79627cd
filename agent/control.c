#include "agent/control.h"

#include <stdlib.h>
#include <sys/resource.h>

#include "common/memory.h"

/* Records are small, so plain TCP and shared memory carry them. That keeps the run independent of
 * the fabric, and keeps MPI out of the GPU driver: CUDA-aware transports and hwloc's plugins open
 * every GPU, which would count as another user of it and hangs on a broken one. */
static const char *const settings[][2] = {
    {"OMPI_MCA_pml", "ob1"},
    {"OMPI_MCA_btl", "self,vader,tcp"},
    {"OMPI_MCA_coll", "basic,libnbc,self"},
    {"OMPI_MCA_osc", "^ucx"},
    {"OMPI_MCA_opal_cuda_support", "0"},
    {"OMPI_MCA_accelerator", "null"},
    {"HWLOC_COMPONENTS", "-opencl,-gl,-cuda,-nvml"},
    {"OMPI_MCA_mpi_warn_on_fork", "0"},
    /* Containers often forbid reading another process's memory. */
    {"OMPI_MCA_btl_vader_single_copy_mechanism", "none"},
    /* What rank 0 holds of each line that waits its turn. */
    {"OMPI_MCA_btl_tcp_eager_limit", "4096"},
    {"OMPI_MCA_btl_tcp_rndv_eager_limit", "4096"},
};

/* Rank 0 has a socket to every node. */
static void allow_many_sockets(void)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
}

void fbw_use_mpi_for_control(void)
{
    for (size_t i = 0; i < FBW_COUNT(settings); i++)
        setenv(settings[i][0], settings[i][1], 1);
    allow_many_sockets();
}

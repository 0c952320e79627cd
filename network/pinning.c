#include "network/pinning.h"

#include <ifaddrs.h>
#include <stdlib.h>
#include <string.h>

#include "agent/control.h"
#include "agent/facts/interface.h"
#include "common/memory.h"
#include "kernels/numa.h"

/* The site chooses the transport. We tell each of them which port to use. */
static void pin_rdma(const char *port)
{
    char *device = fbw_format("%.*s", (int)strcspn(port, ":"), port);
    setenv("OMPI_MCA_btl_openib_if_include", port, 1);
    setenv("FI_EFA_IFACE", device, 1);
    setenv("FI_VERBS_DEVICE_NAME", device, 1);
    if (fbw_starts_with(device, "hfi1_"))
        setenv("HFI_UNIT", device + strlen("hfi1_"), 1);
    free(device);
}

/* Open MPI drops TCP if it is given interfaces both to include and to exclude, and sites often
 * exclude some in its files. Without those, nothing keeps its other parts off the fabric but us. */
static void pin_tcp(const char *interface)
{
    setenv("OMPI_MCA_mca_base_param_files", "/dev/null", 1);
    setenv("OMPI_MCA_coll", "basic,libnbc,self", 0);
    setenv("OMPI_MCA_osc", "^ucx", 0);
    setenv("OMPI_MCA_btl_tcp_if_include", interface, 1);
    unsetenv("OMPI_MCA_btl_tcp_if_exclude");
}

/* Only TCP can use a plain interface. A user's own choice in the environment stands. */
static void pin_interface(const char *interface)
{
    setenv("OMPI_MCA_pml", "ob1", 0);
    setenv("OMPI_MCA_btl", "self,tcp", 0);
    setenv("FI_TCP_IFACE", interface, 1);
    pin_tcp(interface);
}

void fbw_pin_mpi_for_control(void)
{
    fbw_use_mpi_for_control();
    char *interface = getenv("OMPI_MCA_btl_tcp_if_include") ? NULL : fbw_interface_find_default();
    if (interface)
        pin_tcp(interface);
    free(interface);
}

bool fbw_port_lacks_address(const struct fbw_host_order *order)
{
    struct ifaddrs *all;
    if (order->rdma || getifaddrs(&all) < 0)
        return false;
    bool has_one = false;
    for (const struct ifaddrs *entry = all; entry; entry = entry->ifa_next)
        has_one |= entry->ifa_addr && entry->ifa_addr->sa_family == AF_INET &&
                   strcmp(entry->ifa_name, order->port) == 0;
    freeifaddrs(all);
    return !has_one;
}

void fbw_pin_mpi(const struct fbw_host_order *order)
{
    /* A transport that knows CUDA would open every GPU, and hang on a broken one. */
    setenv("CUDA_VISIBLE_DEVICES", "", 1);
    setenv("HWLOC_COMPONENTS", "-opencl,-gl,-cuda,-nvml", 1);
    setenv("UCX_NET_DEVICES", order->port, 1);
    if (order->rdma)
        pin_rdma(order->port);
    else /* Open MPI blocks the partners of a rank that has published no address at all. */
        pin_interface(fbw_port_lacks_address(order) ? "lo" : order->port);
}

void fbw_pin_nccl(const struct fbw_host_order *order, struct fbw_strings *variables)
{
    /* NCCL must take no shorter way than the network, and no other port's help. */
    static const char *const settings[] = {"NCCL_P2P_DISABLE=1",  "NCCL_SHM_DISABLE=1",
                                           "NCCL_MNNVL_ENABLE=0", "NCCL_NVLS_ENABLE=0",
                                           "NCCL_PXN_DISABLE=1",  "NCCL_IB_MERGE_NICS=0"};
    FBW_EACH (setting, settings, FBW_COUNT(settings))
        fbw_strings_add(variables, *setting);
    /* The default is meant for many peers at once. */
    if (!getenv("NCCL_NCHANNELS_PER_NET_PEER"))
        fbw_strings_add(variables, "NCCL_NCHANNELS_PER_NET_PEER=8");
    /* Without the second "=", mlx5_1 would match mlx5_10 too. */
    fbw_strings_take(
        variables,
        fbw_format("%s==%s", order->rdma ? "NCCL_IB_HCA" : "NCCL_SOCKET_IFNAME", order->port));
    if (order->rdma)
        fbw_strings_take(variables, fbw_format("FI_EFA_IFACE=%.*s", (int)strcspn(order->port, ":"),
                                               order->port));
    else
        fbw_strings_add(variables, "NCCL_NET=Socket");
}

void fbw_pin_to_numa_node(const struct fbw_host_order *order)
{
    hwloc_topology_t topology;
    struct fbw_error ignored; /* A rank that is not bound still measures. */
    if (order->numa_node < 0 || fbw_numa_load(&topology, &ignored) < 0)
        return;
    fbw_numa_bind(topology, order->numa_node);
    hwloc_topology_destroy(topology);
}

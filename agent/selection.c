#include "agent/selection.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/memory.h"

bool fbw_mask_needs_cuda(const char *mask, const char *device_order, const struct fbw_node *node)
{
    if (!mask || !isdigit((unsigned char)mask[strspn(mask, " ")]) ||
        fbw_same_text(device_order, "PCI_BUS_ID"))
        return false;
    for (size_t i = 1; i < node->gpu_count; i++) {
        const char *a = node->gpus[i - 1].model;
        const char *b = node->gpus[i].model;
        if (a && b && !fbw_same_text(a, b))
            return true;
    }
    return false;
}

static bool is_mig(const struct fbw_gpu *gpu)
{
    return fbw_fact(&gpu->facts, FBW_FACT_MIG_ENABLED) > 0;
}

/* An entry is a position, the start of a UUID, or a MIG instance, which we do not trace to its
 * card since no card in MIG mode is measured. */
static bool entry_names(const char *entry, size_t position, const struct fbw_gpu *gpu)
{
    if (isdigit((unsigned char)*entry))
        return strtoul(entry, NULL, 10) == position;
    if (fbw_starts_with(entry, "GPU-"))
        return gpu->uuid && strncasecmp(gpu->uuid, entry, strlen(entry)) == 0;
    return fbw_starts_with(entry, "MIG-") && is_mig(gpu);
}

/* Marks the GPUs that the mask shows, and returns how many it asks for. As in CUDA, an entry that
 * names no GPU, or several, ends the list. */
static int apply_mask(const char *mask, const struct fbw_node *node, bool *shown)
{
    struct fbw_strings entries = {0};
    fbw_strings_split(&entries, mask, ", ");
    int asked = 0;
    bool ended = false;
    for (size_t e = 0; e < entries.count; e++) {
        const char *entry = entries.items[e];
        size_t matches = 0;
        for (size_t i = 0; i < node->gpu_count; i++)
            matches += entry_names(entry, i, &node->gpus[i]);
        ended |= matches == 0 || (matches > 1 && !fbw_starts_with(entry, "MIG-"));
        for (size_t i = 0; !ended && i < node->gpu_count; i++)
            shown[i] |= entry_names(entry, i, &node->gpus[i]);
        asked += isdigit((unsigned char)*entry) || fbw_starts_with(entry, "GPU-");
    }
    fbw_strings_clear(&entries);
    return asked;
}

static const char device_file_prefix[] = "/dev/nvidia";

static bool is_device_file_of(const char *entry, const struct fbw_gpu *gpu)
{
    return fbw_starts_with(entry, device_file_prefix) &&
           strtod(entry + strlen(device_file_prefix), NULL) ==
               fbw_fact(&gpu->facts, FBW_FACT_DEVICE_MINOR);
}

static int count_device_files(const struct fbw_strings *wanted)
{
    int count = 0;
    for (size_t i = 0; i < wanted->count; i++)
        count += fbw_starts_with(wanted->items[i], device_file_prefix);
    return count;
}

static bool is_wanted(const struct fbw_gpu *gpu, const struct fbw_selection *selection)
{
    const struct fbw_strings *wanted = selection->wanted;
    for (size_t i = 0; i < wanted->count; i++)
        if (fbw_same_text(wanted->items[i], gpu->uuid) || is_device_file_of(wanted->items[i], gpu))
            return true;
    return wanted->count == 0;
}

/* If a device file belongs to no GPU that answered, it may belong to any that did not. */
static bool may_be_wanted(const struct fbw_gpu *gpu, const struct fbw_node *node,
                          const struct fbw_selection *selection)
{
    int found = 0;
    FBW_EACH (other, node->gpus, node->gpu_count)
        found += other->facts.known[FBW_FACT_DEVICE_MINOR] && is_wanted(other, selection);
    return is_wanted(gpu, selection) ||
           (gpu->status != FBW_STATUS_OK && !gpu->facts.known[FBW_FACT_DEVICE_MINOR] &&
            found < count_device_files(selection->wanted));
}

/* Marks the GPUs to measure, and returns how many the run was meant to have by its mask. */
static int choose(const struct fbw_node *node, const struct fbw_selection *selection, bool *chosen)
{
    int asked = selection->mask ? apply_mask(selection->mask, node, chosen) : 0;
    int count = 0;
    for (size_t i = 0; i < node->gpu_count; i++) {
        const struct fbw_gpu *gpu = &node->gpus[i];
        bool shown = selection->cuda_sees ? fbw_strings_contain(selection->cuda_sees, gpu->uuid)
                                          : chosen[i] || !selection->mask;
        chosen[i] = shown && may_be_wanted(gpu, node, selection);
        count += chosen[i];
    }
    return count == 0 || count > asked ? count : asked;
}

static void skip(struct fbw_gpu *gpu, const struct fbw_selection *selection)
{
    if (gpu->status != FBW_STATUS_OK)
        return;
    gpu->status = FBW_STATUS_SKIPPED;
    gpu->reason = selection->mask && is_wanted(gpu, selection)
                      ? fbw_format("masked by CUDA_VISIBLE_DEVICES='%.200s'; unset it, or give the "
                                   "job step all of the node's GPUs",
                                   selection->mask)
                      : fbw_strdup("none of the GPUs that were asked for is in this node");
}

static void keep_only(struct fbw_node *node, const bool *chosen)
{
    size_t kept = 0;
    for (size_t i = 0; i < node->gpu_count; i++) {
        if (chosen[i])
            node->gpus[kept++] = node->gpus[i];
        else
            fbw_gpu_clear(&node->gpus[i]);
    }
    node->gpu_count = kept;
}

static void add_hidden(struct fbw_node *node, int count)
{
    for (int index = 0; count > 0 && index < FBW_GPUS_MAX; index++) {
        if (fbw_node_gpu(node, index))
            continue;
        struct fbw_gpu *gpu = fbw_node_add_gpu(node, index);
        gpu->status = FBW_STATUS_SKIPPED;
        gpu->reason = fbw_strdup("hidden by a cgroup or container; give the job step all of the "
                                 "node's GPUs");
        count--;
    }
}

static double count_expected(const struct fbw_node *node, int job_holds, int on_node, int reachable)
{
    double listed = (double)node->gpu_count;
    for (size_t i = 0; job_holds > 0 && i < node->gpu_count; i++)
        if (is_mig(&node->gpus[i])) /* Slurm counts instances. */
            return fmin(job_holds, listed);
    if (job_holds > 0)
        return job_holds;
    /* With the whole node in view, only the fleet or its own past knows what it should have. */
    return listed < on_node || listed < reachable ? fmax(listed, reachable) : NAN;
}

/* Without a bus ID for each listed GPU, or with some hidden from us, we cannot tell the slots. */
static json_t *unlisted_slots(const struct fbw_node *node, const struct fbw_strings *slots)
{
    struct fbw_strings listed = {0};
    FBW_EACH (gpu, node->gpus, node->gpu_count)
        if (gpu->pci_bus_id)
            fbw_strings_add(&listed, gpu->pci_bus_id);
    struct fbw_strings unlisted = {0};
    for (size_t i = 0; listed.count == node->gpu_count && i < slots->count; i++)
        if (!fbw_strings_contain(&listed, slots->items[i]))
            fbw_strings_add(&unlisted, slots->items[i]);
    json_t *json = unlisted.count > 0 ? fbw_json_strings(&unlisted) : NULL;
    fbw_strings_clear(&listed);
    fbw_strings_clear(&unlisted);
    return json;
}

void fbw_select_gpus(struct fbw_node *node, const struct fbw_selection *selection)
{
    int listed = (int)node->gpu_count;
    int granted = (int)fmax(selection->counts.granted, listed);
    int hidden = (int)fmax(selection->counts.bound - granted, 0);
    int job_holds = selection->wanted->count ? 0 : selection->job_holds;
    if (hidden == 0)
        fbw_set_fact_json(&node->facts, FBW_FACT_UNLISTED_SLOTS,
                          unlisted_slots(node, &selection->slots));

    bool chosen[FBW_GPUS_MAX] = {0};
    int given = choose(node, selection, chosen);
    if (given == 0 || given < job_holds) {
        for (size_t i = 0; i < node->gpu_count; i++)
            if (!chosen[i])
                skip(&node->gpus[i], selection);
    } else {
        keep_only(node, chosen);
    }
    bool is_narrowed = (int)node->gpu_count < listed;
    add_hidden(node, granted == 0 ? hidden : (int)fmin(hidden, job_holds - granted));

    /* A card with the driver and a device file has failed to start if NVML does not list it. */
    int reachable = is_narrowed ? 0 : (int)fmin(granted, selection->counts.bound);
    double expected = count_expected(node, job_holds, listed + hidden, reachable);
    int device_files = count_device_files(selection->wanted);
    fbw_set_fact(&node->facts, FBW_FACT_GPUS_EXPECTED,
                 device_files > (int)node->gpu_count ? device_files : expected);

    int foreign = selection->counts.foreign;
    int left_out = listed + hidden + foreign - (int)node->gpu_count;
    fbw_set_fact(&node->facts, FBW_FACT_GPUS_FOREIGN, foreign > 0 ? (double)foreign : NAN);
    fbw_set_fact(&node->facts, FBW_FACT_GPUS_LEFT_OUT, left_out > 0 ? (double)left_out : NAN);
}

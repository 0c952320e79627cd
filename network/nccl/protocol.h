/* What fleetbw-network and its NCCL ranks say to each other.
 *
 *     fleetbw-nccl load       GPU 0    0     0          only shows that NCCL can run
 *     fleetbw-nccl all-reduce GPU RANK RANKS MIB
 *     fleetbw-nccl transfer   GPU RANK 2     MIB        rank 0 sends first
 *
 * GPU is CUDA's ordinal or a PCI bus ID. Rank 0 writes {"id": HEX}, and every other rank reads that
 * line. Each says {"connected": true} once it is. A rank's last line is JSON with its "status", a
 * "reason" unless that is ok, and what it knows of "version", "dma_buf", "bus_rate", "send",
 * "receive", "bytes" and "mismatches". */
#ifndef FBW_NCCL_PROTOCOL_H
#define FBW_NCCL_PROTOCOL_H

enum { FBW_NCCL_ID_LINE_BYTES = 512 };

#endif

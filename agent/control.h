/* MPI as a control channel, which has to work whatever state the GPUs and the fabric are in. */
#ifndef FBW_AGENT_CONTROL_H
#define FBW_AGENT_CONTROL_H

/* Call it before MPI_Init. */
void fbw_use_mpi_for_control(void);

#endif

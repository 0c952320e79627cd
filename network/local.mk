if HAVE_MPI
pkglibexec_PROGRAMS += fleetbw-network
fleetbw_network_SOURCES = \
	network/counters.c network/counters.h \
	network/main.c \
	network/nccl/protocol.h \
	network/nccl_round.c network/nccl_round.h \
	network/pinning.c network/pinning.h \
	network/rank.c network/rank.h \
	network/rounds.c network/rounds.h \
	network/stream.c network/stream.h
fleetbw_network_LDADD = libworker.a libkernels.a $(AGENT_LIBS) $(HWLOC_LIBS) $(MPI_LIBS)
endif

if HAVE_NCCL
pkglibexec_PROGRAMS += fleetbw-nccl
fleetbw_nccl_SOURCES = \
	network/nccl/library.c network/nccl/library.h \
	network/nccl/main.c \
	network/nccl/measure.c network/nccl/measure.h
fleetbw_nccl_LDADD = $(COMMON_LIBS) $(NCCL_LIBS)
endif

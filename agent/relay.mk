if HAVE_MPI
bin_PROGRAMS += fleetbw-agent
fleetbw_agent_SOURCES = \
	agent/main.c \
	agent/relay.c \
	agent/relay.h \
	agent/watchdog.c \
	agent/watchdog.h
fleetbw_agent_LDADD = $(AGENT_LIBS) $(MPI_LIBS)
endif

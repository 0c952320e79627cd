libcli_a_SOURCES += \
	cli/command.c \
	cli/command.h \
	cli/commands.h \
	cli/help.c \
	cli/help.h \
	cli/options.c \
	cli/options.h \
	cli/print.c \
	cli/print.h \
	cli/tests.c

bin_PROGRAMS += fleetbw
fleetbw_SOURCES = cli/main.c
fleetbw_LDFLAGS = -Wl,--whole-archive,libcli.a,--no-whole-archive
fleetbw_LDADD = libcli.a $(WEB_LIBS)

libcli_a_SOURCES += \
	cli/command.c \
	cli/command.h \
	cli/commands.c \
	cli/commands.h \
	cli/config.c \
	cli/help.c \
	cli/help.h \
	cli/options.c \
	cli/options.h \
	cli/print.c \
	cli/print.h \
	cli/site_file.c \
	cli/site_file.h \
	cli/tests.c

bin_PROGRAMS += fleetbw
fleetbw_SOURCES = cli/main.c
fleetbw_LDADD = libcli.a $(WEB_LIBS)

completiondir = $(datadir)/bash-completion/completions
nodist_completion_DATA = cli/fleetbw
EXTRA_DIST += cli/fleetbw.bash
CLEANFILES += cli/fleetbw
cli/fleetbw: cli/fleetbw.bash
	$(AM_V_GEN)$(MKDIR_P) $(@D) && cat $(top_srcdir)/cli/fleetbw.bash >$@

E2E_TESTS += tests/e2e/test_cli.py tests/e2e/test_promises.py
EXTRA_DIST += tests/fixtures/interface-0.1.json tests/fixtures/store-0.1 \
	tests/fixtures/interface-0.2.json tests/fixtures/store-0.2

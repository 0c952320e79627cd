# One non-recursive build. Each folder lists its own files in a local.mk.

AM_CPPFLAGS = -D_GNU_SOURCE -I$(top_srcdir) $(JANSSON_CFLAGS) $(MICROHTTPD_CFLAGS) $(ZLIB_CFLAGS) \
	$(HWLOC_CFLAGS) $(MPI_CFLAGS) $(CUDA_CFLAGS) $(NCCL_CFLAGS) $(CUNIT_CFLAGS) \
	-DFBW_BINDIR='"$(bindir)"' -DFBW_LIBEXECDIR='"$(pkglibexecdir)"'
AM_CFLAGS = -std=c11 -pthread -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes \
	-Wvla $(SANITIZE)
AM_NVCCFLAGS = -std=c++17 -I$(top_srcdir) -I$(top_builddir) $(CUDA_GENCODE) -Xcompiler -Wall,-Wextra
if WERROR
AM_CFLAGS += -Werror
AM_NVCCFLAGS += -Werror all-warnings -Xcompiler -Werror
endif

.cu.o:
	$(AM_V_at)$(MKDIR_P) $(@D)
	$(AM_V_GEN)$(NVCC) $(AM_NVCCFLAGS) $(NVCCFLAGS) -c -o $@ $<

# $(EMBED) SYMBOL FILE... prints C source that holds the files.
EMBED = $(AM_V_GEN)$(MKDIR_P) $(@D) && $(SHELL) $(top_srcdir)/build-aux/embed.sh
.DELETE_ON_ERROR:

# What a program links to use a folder and all beneath it.
COMMON_LIBS = libcommon.a $(JANSSON_LIBS) -lm
COORDINATOR_LIBS = libcoordinator.a $(COMMON_LIBS) $(ZLIB_LIBS)
WEB_LIBS = libweb.a $(COORDINATOR_LIBS) $(MICROHTTPD_LIBS)

noinst_LIBRARIES = libcommon.a libcoordinator.a libweb.a libcli.a
libcommon_a_SOURCES =
libcoordinator_a_SOURCES =
libweb_a_SOURCES =
nodist_libweb_a_SOURCES =
libcli_a_SOURCES =
bin_PROGRAMS =
pkglibexec_PROGRAMS =
noinst_PROGRAMS =
EXTRA_PROGRAMS =
check_PROGRAMS =
check_LIBRARIES =
check_DATA =
dist_doc_DATA =
CLEANFILES =
EXTRA_DIST = autogen.sh quickstart.sh build-aux/embed.sh build-aux/modulefile.in \
	build-aux/packages.sh build-aux/toolkit.sh
UNIT_TESTS =
E2E_TESTS =
LONG_E2E_TESTS =
SHAPED_E2E_TESTS =
BENCHMARKS =

include common/local.mk
include kernels/local.mk
include agent/local.mk
include agent/relay.mk
include network/local.mk
include coordinator/model/local.mk
include coordinator/store/local.mk
include coordinator/judge/local.mk
include coordinator/fold/local.mk
include coordinator/index/local.mk
include coordinator/view/local.mk
include coordinator/query/local.mk
include coordinator/output/local.mk
include coordinator/network/local.mk
include coordinator/launch/local.mk
include coordinator/upkeep/local.mk
include web/local.mk
include web/page/local.mk
include cli/local.mk
include slurm/local.mk
include docs/local.mk
include tests/fuzz/local.mk
include tests/machines/local.mk
include tests/local.mk

moduledir = $(datadir)/modulefiles/fleetbw
nodist_module_DATA = build-aux/$(VERSION)
CLEANFILES += build-aux/$(VERSION)
build-aux/$(VERSION): build-aux/modulefile.in Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && sed -e 's|%VERSION%|$(VERSION)|' -e 's|%bindir%|$(bindir)|' \
	    -e 's|%datadir%|$(datadir)|' -e 's|%mandir%|$(mandir)|' -e 's|%slurmdir%|$(slurmdir)|' \
	    $(top_srcdir)/build-aux/modulefile.in >$@

# For .ci/lint.
.PHONY: print-c-flags
print-c-flags:
	@echo -std=c11 -I$(abs_top_srcdir) -I$(abs_top_builddir) $(AM_CPPFLAGS)

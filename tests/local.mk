# A unit test is tests/unit/NAME.c, added to UNIT_TESTS as tests/unit/NAME. An end-to-end test is a
# pytest file, added to E2E_TESTS, or to LONG_E2E_TESTS if it takes a minute: those start first, so
# that none is left running alone at the end. A benchmark is a Python script, added to BENCHMARKS.

LDADD = libunit.a libcli.a $(WEB_LIBS) $(CUNIT_LIBS)
libunit_a_SOURCES = tests/unit/unit.c tests/unit/unit.h

TESTS = $(LONG_E2E_TESTS) $(E2E_TESTS) $(FUZZ_TARGETS)
if HAVE_CUNIT
check_LIBRARIES += libunit.a
check_PROGRAMS += $(UNIT_TESTS)
TESTS += $(UNIT_TESTS)
endif

# These measure links that the kernel shapes, so they wait until the processors are free.
TESTS += $(SHAPED_E2E_TESTS)
SHAPED_LOGS = $(SHAPED_E2E_TESTS:.py=.log)
$(SHAPED_LOGS): | $(filter-out $(SHAPED_LOGS),$(TEST_LOGS))

AM_TESTS_ENVIRONMENT = export FLEETBW_BUILD='$(abs_top_builddir)' \
	FLEETBW_SOURCE='$(abs_top_srcdir)' PYTHONDONTWRITEBYTECODE=1;
TEST_EXTENSIONS = .py
PY_LOG_COMPILER = $(SHELL) $(top_srcdir)/tests/run-pytest.sh $(PYTHON)
EXTRA_DIST += $(LONG_E2E_TESTS) $(E2E_TESTS) $(SHAPED_E2E_TESTS) $(BENCHMARKS) \
	tests/run-pytest.sh tests/e2e/conftest.py tests/e2e/programs.py tests/e2e/cluster.py \
	tests/install/test_install.py tests/install/fresh-debian.sh

.PHONY: bench
bench: all $(EXTRA_PROGRAMS)
	@$(AM_TESTS_ENVIRONMENT) export PYTHONPATH='$(abs_top_srcdir)/tests/e2e'; status=0; \
	for script in $(BENCHMARKS); do \
	    echo "== $$script"; $(PYTHON) $(top_srcdir)/$$script || status=1; \
	done; exit $$status
CLEANFILES += $(EXTRA_PROGRAMS)

# The tests of the one part that has long-lived threads, for a build with ThreadSanitizer.
.PHONY: check-server
check-server:
	$(MAKE) $(AM_MAKEFLAGS) check \
	    TESTS='tests/e2e/test_api.py tests/e2e/test_serve.py tests/e2e/test_serve_changes.py'

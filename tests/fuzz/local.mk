# `make check` replays each target's kept inputs. `make fuzz` looks for new ones, in a build made
# with CC=clang --enable-sanitizers=fuzzer-no-link,address,undefined. Keep a crash's input here.
FUZZ_TARGETS = tests/fuzz/hosts tests/fuzz/policy tests/fuzz/query tests/fuzz/record
FUZZ_LIBS = libcli.a $(WEB_LIBS)
if HAVE_MPI
FUZZ_TARGETS += tests/fuzz/stream
FUZZ_LIBS += $(AGENT_LIBS)
endif

check_PROGRAMS += $(FUZZ_TARGETS)
check_LIBRARIES += libreplay.a
libreplay_a_SOURCES = tests/fuzz/fuzz.h tests/fuzz/judged.h tests/fuzz/replay.c
tests_fuzz_hosts_LDADD = libreplay.a $(COMMON_LIBS)
tests_fuzz_policy_LDADD = libreplay.a libcli.a $(WEB_LIBS)
tests_fuzz_query_LDADD = libreplay.a $(WEB_LIBS)
tests_fuzz_record_LDADD = libreplay.a libcli.a $(WEB_LIBS)
if HAVE_MPI
tests_fuzz_stream_LDADD = libreplay.a $(AGENT_LIBS)
endif
EXTRA_DIST += tests/fuzz/inputs tests/fuzz/words.dict

FUZZ_SECONDS = 180
.PHONY: fuzz
fuzz: $(FUZZ_TARGETS:=.fuzzed)
%.fuzzed: %.$(OBJEXT) all
	$(AM_V_at)$(CC) $(AM_CFLAGS) -fsanitize=fuzzer -o $*.fuzzer $< $(FUZZ_LIBS)
	$(AM_V_at)$(MKDIR_P) $*.corpus
	$(AM_V_at)$*.fuzzer -max_total_time=$(FUZZ_SECONDS) -seed=1 -timeout=60 -artifact_prefix=$*- \
	    -dict=$(top_srcdir)/tests/fuzz/words.dict $*.corpus \
	    $(top_srcdir)/tests/fuzz/inputs/$(*F) 2>$*.fuzzlog || { tail -n 60 $*.fuzzlog; exit 1; }
	@echo "$*: $$(tail -n 1 $*.fuzzlog)"

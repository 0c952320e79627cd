libcoordinator_a_SOURCES += \
	coordinator/judge/baseline.c \
	coordinator/judge/baseline.h \
	coordinator/judge/blame.c \
	coordinator/judge/blame.h \
	coordinator/judge/capacity.c \
	coordinator/judge/capacity.h \
	coordinator/judge/causes.c \
	coordinator/judge/causes.h \
	coordinator/judge/cohort_report.c \
	coordinator/judge/cohort_report.h \
	coordinator/judge/cohorts.c \
	coordinator/judge/cohorts.h \
	coordinator/judge/context.c \
	coordinator/judge/context.h \
	coordinator/judge/datasheets.c \
	coordinator/judge/datasheets.h \
	coordinator/judge/explain.c \
	coordinator/judge/explain.h \
	coordinator/judge/findings.c \
	coordinator/judge/findings.h \
	coordinator/judge/form.c \
	coordinator/judge/form.h \
	coordinator/judge/form_syntax.c \
	coordinator/judge/groups.c \
	coordinator/judge/groups.h \
	coordinator/judge/judge.c \
	coordinator/judge/judge.h \
	coordinator/judge/limits.c \
	coordinator/judge/limits.h \
	coordinator/judge/margin.h \
	coordinator/judge/network/collectives.c \
	coordinator/judge/network/fabric.c \
	coordinator/judge/network/fabric.h \
	coordinator/judge/network/fabric_collectives.c \
	coordinator/judge/network/fabric_paths.c \
	coordinator/judge/network/fabric_rails.c \
	coordinator/judge/network/fabric_rules.h \
	coordinator/judge/network/fabric_switches.c \
	coordinator/judge/network/gpudirect.c \
	coordinator/judge/network/gpudirect.h \
	coordinator/judge/network/leaf_blame.c \
	coordinator/judge/network/leaf_blame.h \
	coordinator/judge/network/network_findings.c \
	coordinator/judge/network/network_findings.h \
	coordinator/judge/network/network_limits.c \
	coordinator/judge/network/network_limits.h \
	coordinator/judge/network/network_report.c \
	coordinator/judge/network/network_report.h \
	coordinator/judge/network/port_evidence.c \
	coordinator/judge/network/port_evidence.h \
	coordinator/judge/network/port_links.c \
	coordinator/judge/network/port_presence.c \
	coordinator/judge/network/port_transfers.c \
	coordinator/judge/network/rail_blame.c \
	coordinator/judge/network/rail_blame.h \
	coordinator/judge/network/rail_cohorts.c \
	coordinator/judge/network/rail_cohorts.h \
	coordinator/judge/network/rail_rules.c \
	coordinator/judge/network/rail_rules.h \
	coordinator/judge/network/retest_offers.c \
	coordinator/judge/network/retest_offers.h \
	coordinator/judge/node/clocks.c \
	coordinator/judge/node/device.c \
	coordinator/judge/node/drift.c \
	coordinator/judge/node/driver.c \
	coordinator/judge/node/floors.c \
	coordinator/judge/node/guests.c \
	coordinator/judge/node/guests.h \
	coordinator/judge/node/host_copies.c \
	coordinator/judge/node/memory_errors.c \
	coordinator/judge/node/nvlink.c \
	coordinator/judge/node/pairs.c \
	coordinator/judge/node/past.c \
	coordinator/judge/node/pcie.c \
	coordinator/judge/node/presence.c \
	coordinator/judge/node/slow_pairs.c \
	coordinator/judge/node/slow_pairs.h \
	coordinator/judge/node/unmeasured.c \
	coordinator/judge/node/wrong_results.c \
	coordinator/judge/node/xids.c \
	coordinator/judge/node_report.c \
	coordinator/judge/node_report.h \
	coordinator/judge/outliers.c \
	coordinator/judge/outliers.h \
	coordinator/judge/pair_cohorts.c \
	coordinator/judge/pair_cohorts.h \
	coordinator/judge/past_passes.c \
	coordinator/judge/past_passes.h \
	coordinator/judge/policy.c \
	coordinator/judge/policy.h \
	coordinator/judge/policy_edit.c \
	coordinator/judge/policy_edit.h \
	coordinator/judge/policy_json.c \
	coordinator/judge/policy_review.c \
	coordinator/judge/policy_review.h \
	coordinator/judge/rates.c \
	coordinator/judge/rates.h \
	coordinator/judge/recovered.c \
	coordinator/judge/recovered.h \
	coordinator/judge/rules.c \
	coordinator/judge/rules.h \
	coordinator/judge/settings.h \
	coordinator/judge/states.c \
	coordinator/judge/target.h \
	coordinator/judge/thresholds.def

libcli_a_SOURCES += cli/baseline.c cli/policy.c cli/waive.c

FLEETS = tests/unit/fleets.c tests/unit/fleets.h
UNIT_TESTS += tests/unit/policy
tests_unit_policy_SOURCES = tests/unit/policy.c $(FLEETS)
UNIT_TESTS += tests/unit/rules_device
tests_unit_rules_device_SOURCES = tests/unit/rules_device.c $(FLEETS)
UNIT_TESTS += tests/unit/rules_groups
tests_unit_rules_groups_SOURCES = tests/unit/rules_groups.c $(FLEETS)
UNIT_TESTS += tests/unit/rules_health
tests_unit_rules_health_SOURCES = tests/unit/rules_health.c $(FLEETS)
UNIT_TESTS += tests/unit/rules_links
tests_unit_rules_links_SOURCES = tests/unit/rules_links.c $(FLEETS)
NETWORKS = tests/unit/networks.c tests/unit/networks.h
UNIT_TESTS += tests/unit/rules_ports
tests_unit_rules_ports_SOURCES = tests/unit/rules_ports.c $(FLEETS) $(NETWORKS)
UNIT_TESTS += tests/unit/rules_fabric
tests_unit_rules_fabric_SOURCES = tests/unit/rules_fabric.c $(FLEETS) $(NETWORKS)
UNIT_TESTS += tests/unit/rules_past
tests_unit_rules_past_SOURCES = tests/unit/rules_past.c $(FLEETS)
UNIT_TESTS += tests/unit/rules_presence
tests_unit_rules_presence_SOURCES = tests/unit/rules_presence.c $(FLEETS)
UNIT_TESTS += tests/unit/rules_properties
tests_unit_rules_properties_SOURCES = tests/unit/rules_properties.c $(FLEETS)

BENCHMARKS += tests/bench/judge.py
EXTRA_PROGRAMS += tests/bench/judge_only
tests_bench_judge_only_LDADD = $(COORDINATOR_LIBS)
BENCHMARKS += tests/bench/blame.py
EXTRA_PROGRAMS += tests/bench/blame_only
tests_bench_blame_only_SOURCES = tests/bench/blame_only.c $(NETWORKS)
tests_bench_blame_only_LDADD = $(COORDINATOR_LIBS)

E2E_TESTS += tests/e2e/test_findings.py tests/e2e/test_policy.py
EXTRA_DIST += tests/fixtures/policy-0.1.json
dist_doc_DATA += docs/findings.md docs/policy.md

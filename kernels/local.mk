# Only the kernels are CUDA C++. What launches and times them is C, and what needs no GPU at all
# (patterns, prediction, sizes, figures, NUMA) does not include a CUDA header.

EXTRA_DIST += tests/fixtures/h100.json tests/fixtures/h100-calls.json tests/fixtures/h200.json
dist_doc_DATA += docs/tests.md docs/performance.md
E2E_TESTS += tests/e2e/test_machines_burn_in.py
E2E_TESTS += tests/e2e/test_tests_doc.py
BENCHMARKS += tests/bench/gpu.py tests/bench/gpu_shared.py tests/bench/gpu_burn_in.py
BENCHMARKS += tests/bench/hgx.py
EXTRA_DIST += tests/bench/card.py

if HAVE_CUDA
noinst_LIBRARIES += libkernels.a
KERNELS_LIBS = libkernels.a $(CUDA_LIBS) $(HWLOC_LIBS)

libkernels_a_SOURCES = \
	kernels/tester.c kernels/tester.h \
	kernels/bindings.c \
	kernels/cublas.c kernels/cublas.h \
	kernels/device.c kernels/device.h \
	kernels/figures.c kernels/figures.h \
	kernels/harness.c kernels/harness.h \
	kernels/hostmem.c kernels/hostmem.h \
	kernels/load.c \
	kernels/measure.h \
	kernels/measure_inside.c \
	kernels/measure_link.c \
	kernels/measure_map.c \
	kernels/measure_memory.c \
	kernels/measure_memtest.c \
	kernels/measure_overlap.c \
	kernels/numa.c kernels/numa.h kernels/numa_read.c \
	kernels/pattern.c \
	kernels/peers.c \
	kernels/predict.c kernels/predict.h \
	kernels/products.c kernels/products.h \
	kernels/regions.c kernels/regions.h \
	kernels/sizing.c kernels/sizing.h \
	kernels/threads.c kernels/threads.h \
	kernels/inside.cu kernels/memtest.cu kernels/patterns.cu kernels/stream.cu \
	kernels/tensor.cu kernels/verify.cu \
	$(device_headers)

# Automake tracks no dependencies for nvcc.
device_headers = kernels/data.h kernels/kernel.cuh kernels/launch.h kernels/pattern.h \
	kernels/patterns.def kernels/product.h kernels/walk.h
kernels/inside.o kernels/memtest.o kernels/patterns.o kernels/stream.o kernels/tensor.o \
	kernels/verify.o: $(device_headers)
kernels/patterns.o: common/tests.def common/tests.h

UNIT_TESTS += tests/unit/bindings tests/unit/figures tests/unit/numa tests/unit/patterns \
	tests/gpu/verify
tests_unit_bindings_LDADD = $(kernel_test_libs)
tests_unit_figures_LDADD = $(kernel_test_libs)
tests_unit_numa_LDADD = $(kernel_test_libs)
tests_unit_patterns_LDADD = $(kernel_test_libs)
kernel_test_libs = libunit.a $(KERNELS_LIBS) $(COMMON_LIBS) $(CUNIT_LIBS)
tests_gpu_verify_LDADD = $(KERNELS_LIBS) $(COMMON_LIBS)

EXTRA_PROGRAMS += tests/bench/gpu_calls tests/bench/gpu_job tests/bench/gpu_steps
tests_bench_gpu_calls_LDADD = $(fleetbw_worker_LDADD)
tests_bench_gpu_job_LDADD = $(KERNELS_LIBS) $(COMMON_LIBS)
tests_bench_gpu_steps_LDADD = $(KERNELS_LIBS) $(COMMON_LIBS)
endif

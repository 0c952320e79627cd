# FBW_CUDA
# Finds nvcc, the static runtime and nvml.h. It never looks at the build host's GPU.
AC_DEFUN([FBW_CUDA], [
AC_ARG_WITH([cuda],
    [AS_HELP_STRING([--with-cuda=PREFIX], [where the CUDA Toolkit is (default: by nvcc on PATH)])
AS_HELP_STRING([--without-cuda], [build a worker that can only simulate])])
AC_ARG_WITH([cuda-archs],
    [AS_HELP_STRING([--with-cuda-archs=LIST], [architectures such as 80,90 (default: all from 7.0)])])
AC_ARG_WITH([nvml], [AS_HELP_STRING([--with-nvml=DIR], [the folder of nvml.h, if the toolkit lacks it])])
AC_ARG_VAR([NVCC], [The CUDA compiler])
AC_ARG_VAR([NVCCFLAGS], [Flags for the CUDA compiler])
: "${NVCCFLAGS=-O3}"

AS_IF([test "$with_mpi" = no], [
    AS_CASE([$with_cuda], [no|""], [with_cuda=no],
        [AC_MSG_ERROR([--with-cuda needs the agent, which --without-mpi leaves out])])])
cuda_summary="no (only simulated GPUs can be measured)"
AS_IF([test "$with_cuda" != no], [
    FBW_CUDA_TOOLKIT
    FBW_CUDA_ARCHS
    AC_DEFINE([HAVE_CUDA], [1], [The worker can measure real GPUs.])
    cuda_summary="CUDA $cuda_version for$cuda_archs, and PTX"
])
AC_SUBST([CUDA_CFLAGS])
AC_SUBST([CUDA_LIBS])
AC_SUBST([CUDA_GENCODE])
AM_CONDITIONAL([HAVE_CUDA], [test "$with_cuda" != no])
])

AC_DEFUN([FBW_CUDA_TOOLKIT], [
AS_CASE([$with_cuda], [yes|""], [cuda_path=${CUDA_HOME:+$CUDA_HOME/bin:}$PATH:/usr/local/cuda/bin],
        [cuda_path=$with_cuda/bin])
AC_PATH_PROG([NVCC], [nvcc], [], [$cuda_path])
AS_IF([test -z "$NVCC"],
    [AC_MSG_ERROR([nvcc was not found: install CUDA Toolkit 12 or 13 (cuda-toolkit), name it with --with-cuda=PREFIX, or use --without-cuda])])
cuda_version=`"$NVCC" --version | sed -n 's/.*release \(@<:@0-9.@:>@*\).*/\1/p'`
AS_VERSION_COMPARE([$cuda_version], [12.0],
    [AC_MSG_ERROR([$NVCC is CUDA $cuda_version: install CUDA Toolkit 12 or 13, or use --without-cuda])])

dnl NVIDIA's, conda-forge's and Debian's layouts.
cuda_home=`readlink -f "$NVCC"`
cuda_home=${cuda_home%/bin/*}
cuda_lib= cuda_include= nvml_include=
for folder in "$cuda_home"/lib64 "$cuda_home"/targets/*/lib "$cuda_home"/lib "$cuda_home"/lib/*-gnu; do
    test -z "$cuda_lib" && test -f "$folder/libcudart_static.a" && cuda_lib=$folder
done
for folder in "$cuda_home"/include "$cuda_home"/targets/*/include; do
    test -z "$cuda_include" && test -f "$folder/cuda_runtime_api.h" && cuda_include=$folder
done
AS_IF([test -z "$cuda_lib" || test -z "$cuda_include"],
    [AC_MSG_ERROR([the static CUDA runtime is not under $cuda_home: install cuda-cudart-dev (apt), cuda-cudart-devel (dnf) or cuda-cudart-static (conda-forge)])])
for folder in "$with_nvml" "$cuda_home"/include "$cuda_home"/targets/*/include /usr/include; do
    test -z "$nvml_include" && test -f "$folder/nvml.h" && nvml_include=`cd "$folder" && pwd`
done
AS_IF([test -z "$nvml_include"],
    [AC_MSG_ERROR([nvml.h is not under $cuda_home: install cuda-nvml-dev (apt, conda-forge) or cuda-nvml-devel (dnf), and name its folder with --with-nvml=DIR if need be])])
CUDA_CFLAGS="-idirafter $cuda_include -idirafter $nvml_include"
dnl The path lets the worker find cuBLAS where no module is loaded, as in a health check.
CUDA_LIBS="$cuda_lib/libcudart_static.a -lstdc++ -ldl -lrt -Wl,--enable-new-dtags,-rpath,$cuda_lib"
])

dnl PTX of the newest architecture lets a driver compile the kernels for later cards.
AC_DEFUN([FBW_CUDA_ARCHS], [
supported=`"$NVCC" --list-gpu-code | sed -n 's/^sm_\(@<:@0-9@:>@*\)$/\1/p' | sort -n | awk '$[]1 >= 70' | xargs`
wanted=`echo "${with_cuda_archs:-$supported}" | sed 's/sm_//g; s/\.//g' | tr -s ',; ' '\n' | sort -nu`
for arch in $wanted; do
    AS_CASE([" $supported "], [*" $arch "*], [],
        [AC_MSG_ERROR([CUDA $cuda_version cannot build for architecture $arch; choose among $supported])])
    cuda_archs="$cuda_archs $arch"
    CUDA_GENCODE="$CUDA_GENCODE -gencode=arch=compute_$arch,code=sm_$arch"
done
CUDA_GENCODE="$CUDA_GENCODE -gencode=arch=compute_$arch,code=compute_$arch"
])

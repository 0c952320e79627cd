# FBW_NCCL
# Finds nccl.h. The library is loaded when a test runs, so the build does not need it.
AC_DEFUN([FBW_NCCL], [
AC_ARG_WITH([nccl],
    [AS_HELP_STRING([--with-nccl=PREFIX], [where NCCL is (default: in the CUDA Toolkit or /usr, if at all)])
AS_HELP_STRING([--without-nccl], [leave out the tests that use NCCL])])
AS_CASE([$with_nccl], [no], [nccl_homes=], [yes|check|""], [nccl_homes="$NCCL_HOME $cuda_home /usr"],
        [nccl_homes=$with_nccl])
test "$with_cuda" = no && nccl_homes=
nccl_include=
for home in $nccl_homes; do
    for folder in "$home"/include "$home"/targets/*/include; do
        test -z "$nccl_include" && test -f "$folder/nccl.h" && nccl_include=`cd "$folder" && pwd`
    done
done
nccl_summary="no (nccl.* and net.gpu_* are left out)"
AS_IF([test -n "$nccl_include"], [
    nccl_summary="with $nccl_include/nccl.h"
    NCCL_CFLAGS="-idirafter $nccl_include"
    dnl The path lets it be found where no module is loaded, and yields to LD_LIBRARY_PATH.
    NCCL_LIBS="-ldl -Wl,--enable-new-dtags,-rpath,${nccl_include%/*}/lib,-rpath,${nccl_include%/*}/lib64"
], [AS_CASE([$with_nccl], [no|check|""], [],
    [AC_MSG_ERROR([NCCL's tests need CUDA and nccl.h: install libnccl-dev (apt), libnccl-devel (dnf) or nccl (conda-forge), and name its prefix with --with-nccl=PREFIX])])])
AC_SUBST([NCCL_CFLAGS])
AC_SUBST([NCCL_LIBS])
AM_CONDITIONAL([HAVE_NCCL], [test -n "$nccl_include"])
])

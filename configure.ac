AC_INIT([fleetbw], [0.2.0])
AC_CONFIG_SRCDIR([cli/main.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.13 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AM_PROG_AR
AC_PROG_RANLIB
AC_SUBST([ARFLAGS], [cr])
m4_ifndef([PKG_PROG_PKG_CONFIG], [m4_fatal([install pkg-config, then run autogen.sh again])])
PKG_PROG_PKG_CONFIG

dnl json_object_update_new came with Jansson 2.13, and enum MHD_Result with libmicrohttpd 0.9.71.
FBW_REQUIRE([JANSSON], [jansson >= 2.13], [libjansson-dev], [jansson-devel])
FBW_REQUIRE([MICROHTTPD], [libmicrohttpd >= 0.9.71], [libmicrohttpd-dev], [libmicrohttpd-devel])
FBW_REQUIRE([ZLIB], [zlib], [zlib1g-dev], [zlib-devel])

FBW_MPI
AS_IF([test "$with_mpi" != no],
      [FBW_REQUIRE([HWLOC], [hwloc >= 2.0], [libhwloc-dev], [hwloc-devel])])
FBW_CUDA
FBW_NCCL

dnl Only the tests need these.
PKG_CHECK_MODULES([CUNIT], [cunit], [have_cunit=yes], [have_cunit="no (unit tests are left out)"])
AM_CONDITIONAL([HAVE_CUNIT], [test "$have_cunit" = yes])
AC_ARG_VAR([PYTHON], [Python with pytest, for the end-to-end tests and benchmarks])
AS_IF([test -z "$PYTHON"], [
    PYTHON=python3
    AS_IF([/usr/bin/python3 -c 'import pytest' 2>/dev/null], [PYTHON=/usr/bin/python3])])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AM_CONDITIONAL([WERROR], [test "$enable_werror" = yes])
AC_ARG_ENABLE([sanitizers],
    [AS_HELP_STRING([--enable-sanitizers=LIST], [build with -fsanitize=LIST, e.g. address,undefined])])
AS_CASE([$enable_sanitizers], [no|""], [], [
    AS_IF([test "$enable_sanitizers" = yes], [enable_sanitizers=address,undefined])
    SANITIZE="-fsanitize=$enable_sanitizers -fno-sanitize-recover=all -fno-omit-frame-pointer"])
AC_SUBST([SANITIZE])

dnl `make distcheck` builds the same parts from the same places.
AC_SUBST([AM_DISTCHECK_CONFIGURE_FLAGS], ["--with-mpi=${with_mpi:-yes} --with-cuda=${with_cuda:-yes} \
--with-nvml=$nvml_include --with-nccl=${with_nccl:-check} --with-cuda-archs=$with_cuda_archs"])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT

AS_ECHO(["
$PACKAGE_STRING

  Prefix       $prefix
  Compiler     $CC $CFLAGS $SANITIZE
  MPI agent    $mpi_summary
  CUDA worker  $cuda_summary
  NCCL tests   $nccl_summary
  CUnit        $have_cunit
"])

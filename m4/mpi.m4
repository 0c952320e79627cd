# FBW_MPI
# Asks Open MPI's compiler wrapper for its flags, so that only the agent links MPI.
AC_DEFUN([FBW_MPI], [
AC_ARG_WITH([mpi],
    [AS_HELP_STRING([--with-mpi=PREFIX], [where Open MPI is (default: by mpicc on PATH)])
AS_HELP_STRING([--without-mpi], [build only the coordinator, for a monitoring host])])
AC_ARG_VAR([MPICC], [Open MPI's C compiler wrapper])
mpi_summary="no (this build only judges and serves)"
AS_IF([test "$with_mpi" != no], [
    AS_CASE([$with_mpi], [yes|""], [mpi_path=$PATH:/usr/lib64/openmpi/bin], [mpi_path=$with_mpi/bin])
    AC_PATH_PROGS([MPICC], [mpicc.openmpi mpicc], [], [$mpi_path])
    AS_IF([test -z "$MPICC" || ! mpi_summary=`"$MPICC" --showme:version 2>&1`],
        [AC_MSG_ERROR([Open MPI was not found: install libopenmpi-dev and openmpi-bin (apt) or openmpi-devel (dnf), load its module, or use --without-mpi])])
    for folder in `"$MPICC" --showme:incdirs`; do
        MPI_CFLAGS="$MPI_CFLAGS -isystem $folder"
    done
    MPI_LIBS=`"$MPICC" --showme:link`
    FBW_ADD_RPATH([MPI_LIBS])
    mpi_bindir=`AS_DIRNAME(["$MPICC"])`
    AC_PATH_PROGS([MPIRUN], [mpirun.openmpi mpirun], [mpirun], [$mpi_bindir])
])
AC_DEFINE_UNQUOTED([FBW_MPIRUN], ["${MPIRUN:-mpirun}"], [The mpirun that belongs to the agent's MPI.])
AC_SUBST([MPI_CFLAGS])
AC_SUBST([MPI_LIBS])
AM_CONDITIONAL([HAVE_MPI], [test "$with_mpi" != no])
])

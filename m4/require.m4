# FBW_REQUIRE(VARIABLE, MODULE, DEB, RPM)
# A library that must be found by pkg-config, or an error that names its packages.
AC_DEFUN([FBW_REQUIRE], [
PKG_CHECK_MODULES([$1], [$2], [],
    [AC_MSG_ERROR([$2 was not found: install $3 (apt) or $4 (dnf), or set PKG_CONFIG_PATH])])
FBW_ADD_RPATH([$1][_LIBS])
])

# FBW_ADD_RPATH(VARIABLE)
# Records a private prefix in the programs: epilogs and job steps run with a bare environment.
AC_DEFUN([FBW_ADD_RPATH], [
for flag in $[$1]; do
    AS_CASE([$flag], [-L/*], [[$1="$$1 -Wl,-rpath,${flag@%:@-L}"]])
done
])

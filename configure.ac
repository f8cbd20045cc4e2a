AC_INIT([landstrip], [1.0.0])
AC_CONFIG_AUX_DIR([.aux])
AC_CONFIG_SRCDIR([policy/ir.h])
AC_CANONICAL_HOST
AM_INIT_AUTOMAKE([foreign subdir-objects no-define tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
: "${ARFLAGS:=cr}"
AC_SUBST([ARFLAGS])
AM_PROG_AR
AC_PROG_RANLIB
PKG_PROG_PKG_CONFIG

AS_CASE([$host_os],
	[linux*], [system=linux],
	[darwin*], [system=macos],
	[mingw*], [system=windows],
	[AC_MSG_ERROR([landstrip runs on Linux, macOS and Windows, not on $host_os])])
AM_CONDITIONAL([LINUX], [test $system = linux])
AM_CONDITIONAL([MACOS], [test $system = macos])
AM_CONDITIONAL([WINDOWS], [test $system = windows])
AM_CONDITIONAL([POSIX], [test $system != windows])
AS_IF([test $system = windows], [AC_CHECK_TOOL([WINDRES], [windres])])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
WARN_CFLAGS="-Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla"
AS_IF([test "$enable_werror" = yes], [WARN_CFLAGS="$WARN_CFLAGS -Werror"])
AC_SUBST([WARN_CFLAGS])

AC_CHECK_PROGS([RE2C], [re2c])
AC_CHECK_PROGS([BISON], [bison])
AS_IF([test -z "$RE2C" || test -z "$BISON"],
	[AC_MSG_ERROR([re2c and bison are needed; ./bootstrap installs them])])
PKG_CHECK_MODULES([CJSON], [libcjson])
PKG_CHECK_MODULES([YAML], [yaml-0.1])

dnl The filter is generated while building, so libseccomp is needed on the build machine alone.
AC_ARG_VAR([CC_FOR_BUILD], [C compiler for programs that run during the build])
AC_ARG_VAR([SECCOMP_FOR_BUILD], [flags that compile and link libseccomp with CC_FOR_BUILD])
: "${CC_FOR_BUILD:=cc}" "${SECCOMP_FOR_BUILD:=-lseccomp}"

dnl landstrip-exec is static with musl where that works: not for another machine or a sanitizer.
AC_ARG_WITH([musl], [AS_HELP_STRING([--without-musl], [build landstrip-exec with CC])])
AC_ARG_VAR([MUSL_CC], [C compiler that links landstrip-exec against musl])
AS_CASE(["$CC $CFLAGS $LDFLAGS"], [*-fsanitize*|*--coverage*], [: "${with_musl:=no}"])
use_musl=no
AS_IF([test "$with_musl" != no && test $system = linux && test "$host" = "$build"], [
	AS_CASE([$CC], ["ccache "*], [: "${MUSL_CC:=ccache musl-gcc}"], [: "${MUSL_CC:=musl-gcc}"])
	AC_MSG_CHECKING([whether $MUSL_CC links static programs])
	usual_cc=$CC
	CC="$MUSL_CC -static"
	AC_RUN_IFELSE([AC_LANG_PROGRAM([#include <stdio.h>], [return printf("%s", "");])],
		[use_musl=yes], [], [:])
	CC=$usual_cc
	AC_MSG_RESULT([$use_musl])])
AS_IF([test "$with_musl" = yes && test $use_musl = no],
	[AC_MSG_ERROR([--with-musl needs a working musl-gcc, which Debian has in musl-tools])])
AM_CONDITIONAL([MUSL_LOADER], [test $use_musl = yes])

dnl Cross and static builds are for shipping the programs, so they leave the library out.
AC_ARG_ENABLE([library], [AS_HELP_STRING([--disable-library], [do not build liblandstrip])])
AS_CASE([" $LDFLAGS "], [*" -static "*|*" -static-pie "*], [: "${enable_library:=no}"])
AS_IF([test "$host" != "$build"], [: "${enable_library:=no}"])
AC_CHECK_TOOL([OBJCOPY], [objcopy], [objcopy])
AM_CONDITIONAL([LIBRARY], [test "$enable_library" != no && test $system != windows])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT

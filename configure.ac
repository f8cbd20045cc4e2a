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

dnl LANDSTRIP_TRY_FLAGS(VARIABLE, FLAGS...) sets VARIABLE to the first of the quoted sets of flags
dnl with which a program compiles and links without a warning, or else to nothing.
AC_DEFUN([LANDSTRIP_TRY_FLAGS], [
	AC_MSG_CHECKING([for $1])
	usual_cflags=$CFLAGS
	for flags in $2; do
		CFLAGS="$usual_cflags $STACK_CFLAGS -Werror $flags"
		AC_LINK_IFELSE([AC_LANG_SOURCE([[#include <string.h>
			int main(int argc, char **argv)
			{ char copy[64]; return *strcpy(copy, argv[argc - 1]) + (int)strlen(copy); }]])],
			[$1=$flags; break])
	done
	CFLAGS=$usual_cflags
	AC_MSG_RESULT([${$1:-none}])
	AC_SUBST([$1])])

LANDSTRIP_TRY_FLAGS([STACK_CFLAGS], [-fstack-protector-strong])
dnl The builder's own level stands, and the checked functions would hide calls from a sanitizer.
AS_CASE(["$CC $CPPFLAGS $CFLAGS"], [*_FORTIFY_SOURCE*|*-fsanitize*], [],
	[LANDSTRIP_TRY_FLAGS([FORTIFY_CPPFLAGS],
		["-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=3" "-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2"])])
dnl Programs for macOS and Windows are position independent unasked, and those systems have no RELRO.
AS_IF([test $system = linux], [
	LANDSTRIP_TRY_FLAGS([RELRO_LDFLAGS], [-Wl,-z,relro,-z,now])
	LANDSTRIP_TRY_FLAGS([TRIM_LDFLAGS], [-Wl,--as-needed,--gc-sections])
	AS_CASE([" $LDFLAGS"], [*" -static"*], [],
		[LANDSTRIP_TRY_FLAGS([PIE_LDFLAGS], ["-fPIE -pie"])])])

AC_CHECK_PROGS([RE2C], [re2c])
dnl macOS has bison 2.3, and Homebrew keeps its newer one off the PATH.
AC_CACHE_CHECK([for bison 3.0 or later], [ac_cv_path_BISON], [
	AC_PATH_PROGS_FEATURE_CHECK([BISON], [bison],
		[AS_CASE([$("$ac_path_BISON" --version | sed 1q)], [*") "[[3-9]].*],
			[ac_cv_path_BISON=$ac_path_BISON ac_path_BISON_found=:])],
		[ac_cv_path_BISON=],
		[$PATH:${HOMEBREW_PREFIX:-/opt/homebrew}/opt/bison/bin:/usr/local/opt/bison/bin])])
AC_SUBST([BISON], [$ac_cv_path_BISON])
AS_IF([test -z "$RE2C" || test -z "$BISON"],
	[AC_MSG_ERROR([re2c and bison 3.0 or later are needed; on a Mac: brew install bison re2c])])
PKG_CHECK_MODULES([CJSON], [libcjson])
PKG_CHECK_MODULES([YAML], [yaml-0.1])

dnl Each shared library slows every launch, so the program holds libyaml if there is an archive of it.
AC_ARG_ENABLE([static-yaml],
	[AS_HELP_STRING([--disable-static-yaml], [link landstrip with the shared libyaml])])
PROGRAM_YAML_LIBS=$YAML_LIBS
AS_IF([test "$enable_static_yaml" != no && test -n "$PIE_LDFLAGS"], [
	AC_MSG_CHECKING([whether libyaml links statically])
	usual_libs=$LIBS
	LIBS="$PIE_LDFLAGS -Wl,-Bstatic $YAML_LIBS -Wl,-Bdynamic"
	AC_LINK_IFELSE([AC_LANG_CALL([], [yaml_parser_parse])],
		[PROGRAM_YAML_LIBS="-Wl,-Bstatic $YAML_LIBS -Wl,-Bdynamic"; AC_MSG_RESULT([yes])],
		[AC_MSG_RESULT([no])])
	LIBS=$usual_libs])
AC_SUBST([PROGRAM_YAML_LIBS])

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
	AC_MSG_CHECKING([whether $MUSL_CC links static, position-independent programs])
	usual_cc=$CC
	dnl Debian's musl-gcc ignores -static-pie, so the second form names the start-up file itself.
	for STATIC_PIE_LDFLAGS in -static-pie \
		"-static -nostartfiles -l:rcrt1.o -Wl,-pie,--no-dynamic-linker,-z,text"; do
		CC="$MUSL_CC -fPIE $STACK_CFLAGS $RELRO_LDFLAGS $STATIC_PIE_LDFLAGS"
		AC_RUN_IFELSE([AC_LANG_PROGRAM([[#include <elf.h>
			#include <sys/auxv.h>
			extern const Elf64_Ehdr __ehdr_start;]],
			[[return __ehdr_start.e_type != ET_DYN || getauxval(AT_BASE);]])],
			[use_musl=yes; break], [], [:])
	done
	CC=$usual_cc
	AC_MSG_RESULT([$use_musl])])
AC_SUBST([STATIC_PIE_LDFLAGS])
dnl GCC runs these passes even when it optimises for size, and each makes the loader larger.
larger_passes=$(echo -fno-caller-saves -fno-code-hoisting -fno-if-conversion -fno-thread-jumps \
	-fno-move-loop-invariants -fno-tree-dominator-opts -fno-tree-loop-optimize -fno-tree-pre)
LANDSTRIP_TRY_FLAGS([SMALL_CFLAGS], ["-Oz $larger_passes" -Oz -Os])
AS_IF([test "$with_musl" = yes && test $use_musl = no],
	[AC_MSG_ERROR([--with-musl needs a working musl-gcc, which Debian has in musl-tools])])
AM_CONDITIONAL([MUSL_LOADER], [test $use_musl = yes])

dnl Cross and static builds are for shipping the programs, so they leave the library out.
AC_ARG_ENABLE([library], [AS_HELP_STRING([--disable-library], [do not build liblandstrip])])
AS_CASE([" $LDFLAGS "], [*" -static "*|*" -static-pie "*], [: "${enable_library:=no}"])
AS_IF([test "$host" != "$build"], [: "${enable_library:=no}"])
AC_CHECK_TOOL([OBJCOPY], [objcopy], [objcopy])
AM_CONDITIONAL([LIBRARY], [test "$enable_library" != no && test $system != windows])

dnl The proxy loads OpenSSL only for network.credentials. A static program must hold it instead.
AC_ARG_WITH([openssl], [AS_HELP_STRING([--with-openssl=static|no],
	[link the archives in OPENSSL_LIBS, or refuse network.credentials])])
AS_IF([test "$with_openssl" = static], [OPENSSL_CFLAGS="$OPENSSL_CFLAGS -DOPENSSL_LINKED"], [
	AS_CASE([" $LDFLAGS "], [*" -static "*|*" -static-pie "*], [with_openssl=no])
	AS_IF([test "$host" != "$build" || test $system = windows], [with_openssl=no])
	AS_IF([test "$with_openssl" != no],
		[PKG_CHECK_MODULES([OPENSSL], [libssl >= 3 zlib], [], [with_openssl=no])])
	OPENSSL_LIBS=
	AS_IF([test $system = linux], [OPENSSL_LIBS=-ldl])])
PKG_CHECK_VAR([OPENSSL_LIBDIR], [libssl], [libdir])
AM_CONDITIONAL([OPENSSL], [test "$with_openssl" != no])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT

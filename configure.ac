AC_INIT([opscope], [0.1.0])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_SRCDIR([libutil/op_error.h])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS
AC_SYS_LARGEFILE
AM_PROG_AR
AC_PROG_RANLIB
PKG_PROG_PKG_CONFIG

AC_ARG_ENABLE([minimal], [AS_HELP_STRING([--enable-minimal],
	[leave out every optional library that no --with option asks for])])
AS_IF([test "$enable_minimal" = yes], [
	for op_option in $ac_user_opts; do
		AS_CASE([$op_option], [with_*], [eval ": \${$op_option=no}"])
	done])

PKG_CHECK_MODULES([DEPS], [libelf libdw popt libzstd libxxhash zlib])
PKG_CHECK_MODULES([CHECK], [check], [],
	[AC_MSG_WARN([Check is missing, so 'make check' will not build])])

dnl OP_REQUIRE_LIB(LIBRARY, FUNCTION): for libraries without a pkg-config file.
AC_DEFUN([OP_REQUIRE_LIB], [AC_CHECK_LIB([$1], [$2],
	[DEPS_LIBS="$DEPS_LIBS -l$1"],
	[AC_MSG_ERROR([lib$1 is missing: run scripts/install-deps])])])
OP_REQUIRE_LIB([pfm], [pfm_initialize])
OP_REQUIRE_LIB([iberty], [cplus_demangle])

dnl liblzma is loaded at first use, so only its header is needed here.
AC_ARG_WITH([lzma],
	[AS_HELP_STRING([--without-lzma], [read neither MiniDebugInfo nor .ko.xz])])
AS_IF([test "$with_lzma" != no], [AC_CHECK_HEADER([lzma.h],
	[AC_DEFINE([HAVE_LZMA], [1], [Whether xz is read.])],
	[AS_IF([test "$with_lzma" = yes], [AC_MSG_ERROR([liblzma is missing])])])])

dnl So is libdeflate.
AC_ARG_WITH([deflate], [AS_HELP_STRING([--without-deflate],
	[unpack debug sections with zlib, which is slower])])
AS_IF([test "$with_deflate" != no], [AC_CHECK_HEADER([libdeflate.h],
	[AC_DEFINE([HAVE_DEFLATE], [1], [Use libdeflate.])],
	[AS_IF([test "$with_deflate" = yes], [AC_MSG_ERROR([libdeflate is missing])])])])

dnl Only its header is needed: the library is loaded when a file is wanted.
AC_ARG_WITH([debuginfod],
	[AS_HELP_STRING([--without-debuginfod], [never download debug files])])
AS_IF([test "$with_debuginfod" != no],
	[AC_CHECK_HEADER([elfutils/debuginfod.h],
		[AC_DEFINE([HAVE_DEBUGINFOD], [1], [Use libdebuginfod.])
		 AC_SEARCH_LIBS([dlopen], [dl])],
		[AS_IF([test "$with_debuginfod" = yes],
			[AC_MSG_ERROR([libdebuginfod is missing])])])])

dnl So is libcurl, when a fleet is named.
AC_ARG_WITH([curl], [AS_HELP_STRING([--without-curl],
	[leave out oppush and opreport --fleet])])
AS_IF([test "$with_curl" != no], [AC_CHECK_HEADER([curl/curl.h],
	[AC_DEFINE([HAVE_CURL], [1], [Use libcurl.])
	 AC_SEARCH_LIBS([dlopen], [dl])],
	[AS_IF([test "$with_curl" = yes], [AC_MSG_ERROR([libcurl is missing])])
	 with_curl=no])])
AM_CONDITIONAL([CURL], [test "$with_curl" != no])

AC_ARG_WITH([seccomp], [AS_HELP_STRING([--without-seccomp],
	[leave the collector's system calls unfiltered])])
AS_IF([test "$with_seccomp" != no], [
	PKG_CHECK_MODULES([SECCOMP], [libseccomp >= 2.5], [],
		[AC_MSG_ERROR([libseccomp is missing: run scripts/install-deps, or give --without-seccomp])])
	AC_DEFINE([HAVE_SECCOMP], [1], [Use libseccomp.])
	DEPS_CFLAGS="$DEPS_CFLAGS $SECCOMP_CFLAGS"
	DEPS_LIBS="$DEPS_LIBS $SECCOMP_LIBS"])

dnl Only opannotate links these.
PKG_CHECK_MODULES([MD], [libmd])
AC_ARG_WITH([disassembler], [AS_HELP_STRING([--without-disassembler],
	[do without libopcodes: opannotate -a lists bare addresses])])
AS_IF([test "$with_disassembler" != no], [
	op_libs=$LIBS
	dnl Debian's multiarch library has 64-bit addresses even where the one
	dnl header says 32, and would then write past the structures that we give it.
	AC_COMPILE_IFELSE([AC_LANG_PROGRAM([[#include <bfd.h>]],
		[[_Static_assert(sizeof(bfd_vma) == 8, "");]])],
		[op_opcodes='opcodes-multiarch opcodes'], [op_opcodes=opcodes])
	AC_SEARCH_LIBS([disassemble_set_printf], [$op_opcodes],
		[AC_DEFINE([HAVE_DISASSEMBLER], [1], [libopcodes 2.39 or newer])
		 AC_SUBST([DISASSEMBLER_LIBS], [$ac_cv_search_disassemble_set_printf])],
		[AC_MSG_ERROR([libopcodes is missing: run scripts/install-deps, or give --without-disassembler])])
	LIBS=$op_libs])

AC_ARG_WITH([ncurses], [AS_HELP_STRING([--without-ncurses], [leave optop out])])
AS_IF([test "$with_ncurses" != no], [PKG_CHECK_MODULES([NCURSES], [ncursesw], [],
	[AC_MSG_ERROR([ncursesw is missing: run scripts/install-deps, or give --without-ncurses])])])
AM_CONDITIONAL([NCURSES], [test "$with_ncurses" != no])

AC_ARG_WITH([tracing], [AS_HELP_STRING([--without-tracing], [leave optrace out])])
AS_IF([test "$with_tracing" != no],
	[PKG_CHECK_MODULES([TRACE], [libtracefs libtraceevent], [],
		[AC_MSG_ERROR([libtracefs or libtraceevent is missing: run scripts/install-deps, or give --without-tracing])])])
AM_CONDITIONAL([TRACING], [test "$with_tracing" != no])

dnl Only its header is needed: the library is loaded when CTF is wanted.
AC_ARG_WITH([ctf], [AS_HELP_STRING([--without-ctf],
	[do without libbabeltrace2: optrace writes no CTF])])
AS_IF([test "$with_tracing" != no && test "$with_ctf" != no],
	[AC_CHECK_HEADER([babeltrace2/babeltrace.h],
		[AC_DEFINE([HAVE_CTF], [1], [Use libbabeltrace2.])],
		[AC_MSG_ERROR([libbabeltrace2 is missing: run scripts/install-deps, or give --without-ctf])])])
AM_CONDITIONAL([CTF], [test "$with_ctf" != no])

dnl Distributions have libipt for x86 only, so elsewhere it must be asked for.
AC_ARG_WITH([ipt], [AS_HELP_STRING([--without-ipt],
	[do without libipt: Intel PT is not decoded])])
AS_IF([test -z "$with_ipt"], [AC_CHECK_DECL([__x86_64__], [], [with_ipt=no])])
AS_IF([test "$with_ipt" != no], [AC_CHECK_LIB([ipt], [pt_qry_alloc_decoder],
	[AC_DEFINE([HAVE_IPT], [1], [Use libipt.])
	 AC_SUBST([IPT_LIBS], [-lipt])],
	[AC_MSG_ERROR([libipt is missing: run scripts/install-deps, or give --without-ipt])])])
AM_CONDITIONAL([IPT], [test "$with_ipt" != no])

dnl optrace loads a shared libopcodes at first use, and links any other.
AC_CHECK_TOOL([OBJDUMP], [objdump], [:])
AS_CASE([$DISASSEMBLER_LIBS], [-lopcodes*], [op_soname=$($OBJDUMP -p \
	"$($CC -print-file-name="lib${DISASSEMBLER_LIBS#-l}.so")" 2>/dev/null |
	sed -n 's/^ *SONAME *//p')])
AC_SUBST([OPCODES_SONAME], [$op_soname])
AM_CONDITIONAL([LOADS_OPCODES], [test -n "$op_soname"])

AC_ARG_WITH([bpf], [AS_HELP_STRING([--without-bpf],
	[do without clang and libbpf: stacks are copied, and waits are not recorded])])
AC_ARG_VAR([BPF_CC], [the clang that compiles BPF programs])
AC_CHECK_DECL([__aarch64__], [BPF_CPPFLAGS=-DOP_FOR_ARM64],
	[AC_CHECK_DECL([__x86_64__], [], [with_bpf=no])])
AS_IF([test "$with_bpf" != no], [
	AC_CHECK_PROGS([BPF_CC], [clang])
	PKG_CHECK_MODULES([BPF], [libbpf >= 1.0], [], [BPF_CC=])
	AS_IF([test -z "$BPF_CC"], [AC_MSG_ERROR([clang or libbpf is missing: run scripts/install-deps, or give --without-bpf])])
	DEPS_LIBS="$DEPS_LIBS $BPF_LIBS"
	dnl The kernel's headers are wherever the compiler for the host finds them.
	BPF_CPPFLAGS="$BPF_CPPFLAGS $BPF_CFLAGS $($CC $CPPFLAGS $CFLAGS -E -Wp,-v - \
		</dev/null 2>&1 | sed -n 's|^ \(/.*\)|-idirafter \1|p' | tr '\n' ' ')"])
AC_SUBST([BPF_CPPFLAGS])
AM_CONDITIONAL([HAVE_BPF], [test "$with_bpf" != no])

AC_ARG_ENABLE([werror],
	[AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
AS_IF([test "$enable_werror" = yes], [AC_SUBST([WERROR], [-Werror])])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT

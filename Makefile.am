AM_CPPFLAGS = -include config.h -I$(top_srcdir) $(DEPS_CFLAGS)
AM_CFLAGS = -std=gnu11 -pthread -Wall -Wextra -Wshadow -Wmissing-prototypes \
	$(WERROR)
# Each program loads only the libraries that it calls.
AM_LDFLAGS = -Wl,--as-needed
LDADD = libopscope.a $(DEPS_LIBS) -lm
ARFLAGS = cr

noinst_LIBRARIES = libopscope.a
libopscope_a_SOURCES =
bin_PROGRAMS =
check_PROGRAMS =
dist_man_MANS =
dist_doc_DATA =
EXTRA_DIST = .clang-format

include tests/Makemodule.am
include tests/pt/Makemodule.am
include libutil/Makemodule.am
include events/Makemodule.am
include libop/perf/Makemodule.am
include libop/image/Makemodule.am
include libop/process/Makemodule.am
include libop/unwind/Makemodule.am
include libop/db/Makemodule.am
include libop/collect/Makemodule.am
include libop/fleet/Makemodule.am
include libop/pt/Makemodule.am
include libop/query/Makemodule.am
include libop/format/Makemodule.am
include daemon/Makemodule.am
include daemon/control/Makemodule.am
include pp/Makemodule.am
include pp/top/Makemodule.am
include trace/Makemodule.am
include trace/record/Makemodule.am
include trace/report/Makemodule.am
include trace/pt/Makemodule.am
include tests/fuzz/Makemodule.am
include scripts/Makemodule.am
include scripts/completion/Makemodule.am
include scripts/service/Makemodule.am
include doc/Makemodule.am

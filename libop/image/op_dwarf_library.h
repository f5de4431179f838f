/*
 * op_dwarf_library.h: libdw, loaded at its first use. Linking it, and with it
 * liblzma and libbz2, would add a fifth to the time of a small report.
 */
#ifndef OP_DWARF_LIBRARY_H
#define OP_DWARF_LIBRARY_H
#include <elfutils/libdw.h>

#include "libutil/op_bytes.h"

/* clang-format off */
#define OP_LIBDW_FUNCTIONS(X) \
	X(begin_elf) X(cu_info) X(dieoffset) X(end) X(formudata) X(get_units) \
	X(getabbrevattr) X(getattrs) X(haschildren) X(offdie) X(tag)
/* clang-format on */

#define OP_LIBDW_MEMBER(name) typeof(dwarf_##name) *(name);

/** dwarf_tag() is op_libdw.tag(), once a view has been opened. */
extern struct op_libdw {
	OP_LIBDW_FUNCTIONS(OP_LIBDW_MEMBER)
} op_libdw;

/** A file for libdw that consists of some bytes in memory. Zeroed is closed. */
struct op_libdw_view {
	Elf *elf;
	Dwarf *dwarf; /* NULL if libdw refused the bytes */
};

/** The bytes must outlast @view, which needs closing also after a failure. */
struct op_error *op_libdw_view_open(struct op_libdw_view *view,
				    struct op_reader info,
				    struct op_reader abbrev, bool big_endian);
void op_libdw_view_close(struct op_libdw_view *view);
#endif

/*
 * op_archive.h: where an archive keeps the files of a build, and which those
 * are. They lie by id as in /usr/lib/debug/.build-id, so the builds of one path
 * stay apart. An id can be forged, so each owner but root has its own place.
 */
#ifndef OP_ARCHIVE_H
#define OP_ARCHIVE_H
#include "libop/image/op_symbols.h"

#define OP_ARCHIVE_BUILDS "/usr/lib/debug/.build-id"
#define OP_ARCHIVE_BINARY ""
#define OP_ARCHIVE_DEBUG_FILE ".debug"
#define OP_ARCHIVE_VDSO ".vdso"

/**
 * The path, from the archive's top, of the file of @id and @owner that has
 * @suffix. The caller frees it; NULL without memory. Likewise the next two.
 */
char *op_archive_place(const char *id, uint32_t owner, const char *suffix);
/** The same for @build, under the root of @search. */
char *op_archive_path(const struct op_search *search,
		      const struct op_build *build, const char *suffix);
/** The place of the file which the DWARF of @build calls @name in @directory.
 */
char *op_archive_linked_place(const struct op_build *build,
			      const char *directory, const char *name);

/** Show @elf to @visitor, unless that is zeroed. Takes @place, even NULL. */
struct op_error *op_archive_visit(const struct op_archive_visitor *visitor,
				  char *place, struct op_elf *elf);
/**
 * Show the visitor of @search the binary and the debug file of @symbols, as far
 * as they are found. op_lines.h shows it those that DWARF leads to.
 */
struct op_error *op_archive_visit_build(struct op_symbols *symbols,
					const struct op_search *search);

/** Open the file that gave @symbols its names, of which it has some, anew. */
struct op_error *op_symbols_open_names(const struct op_symbols *symbols,
				       struct op_elf **ret);
/** The vdso is in no file: open an archive's copy, or else our own. */
struct op_error *op_symbols_open_vdso(const struct op_symbols *symbols,
				      const struct op_search *search,
				      struct op_elf **ret);
#endif

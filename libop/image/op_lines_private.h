/* op_lines_private.h: what the parts of op_lines share. */
#ifndef OP_LINES_PRIVATE_H
#define OP_LINES_PRIVATE_H
#include "libop/image/op_dwarf_scopes.h"
#include "libop/image/op_dwarf_table.h"
#include "libop/image/op_lines.h"
#include "libutil/op_strings.h"

/** Some of the code of the unit at this offset. */
struct op_unit_range {
	uint64_t unit;
	struct op_dwarf_range range;
};

OP_DEFINE_VECTOR(op_unit_ranges, struct op_unit_range);

/** Units that are open because entries of another refer to them. */
struct op_unit_cache {
	OP_VECTOR(struct op_dwarf_unit *) units;
	size_t bytes;
};

/* Functions that return no error note their failures in trouble. */
struct op_lines {
	struct op_symbols *symbols;
	enum op_code code;
	uint32_t owner;
	bool is_go;
	char *root; /* or NULL */
	bool root_is_archive, shows_progress;
	struct op_archive_visitor visitor;
	struct op_dwarf_file *file; /* NULL if there is no DWARF */
	struct op_dwarf_file *alt, *package; /* of dwz and of dwp, or NULL */
	struct op_code_sections moved; /* where the binary has the sections of
					  file, if not in the same place */
	struct op_code_sections vacated; /* where file has those */
	struct op_error *trouble;

	/* Those of one unit are adjacent in each. */
	struct op_unit_ranges listed; /* in .debug_aranges */
	struct op_unit_ranges unlisted;
	bool knows_listed, knows_unlisted;
	struct op_unit_cache cache;

	struct op_strings paths;
	OP_VECTOR(struct op_source_file *) sources; /* of path number i + 1 */
	OP_VECTOR(void *) blocks; /* that results point to */
	size_t block_used, block_size; /* of the last */
};

/** What DWARF calls the code at @address in the binary; 0 if that was
 * rewritten. */
uint64_t op_lines_dwarf_address(const struct op_lines *lines, uint64_t address);

/** Memory that lasts until op_lines_close(), or NULL. */
void *op_lines_allocate(struct op_lines *lines, size_t size);
/** A copy of @text in such memory, or NULL. */
const char *op_lines_keep(struct op_lines *lines, const char *text);

/** Each is read at its first use. */
const struct op_unit_ranges *op_lines_listed_ranges(struct op_lines *lines);
const struct op_unit_ranges *op_lines_unlisted_ranges(struct op_lines *lines);

/**
 * File @number of @table, or NULL. @directory is that of compilation, or NULL;
 * a table of DWARF 5 knows it itself.
 */
const struct op_source_file *op_lines_source(struct op_lines *lines,
					     struct op_dwarf_table *table,
					     const char *directory,
					     uint32_t number);

/** The name of the function at @offset in @unit, kept by @lines, or NULL. */
const char *op_lines_function(struct op_lines *lines,
			      const struct op_dwarf_unit *unit,
			      uint64_t offset);
void op_unit_cache_clear(struct op_unit_cache *cache);

/** Set the alt of @lines and of its file, if dwz made one and it is found. */
void op_lines_open_alt(struct op_lines *lines, const struct op_search *search);
/**
 * Read the split unit of @skeleton into @unit. If it has a file of its own,
 * that becomes *@dwo, which the caller closes.
 */
bool op_lines_read_split(struct op_lines *lines,
			 const struct op_dwarf_unit *skeleton,
			 struct op_dwarf_unit *unit,
			 struct op_dwarf_file **dwo);

/** A file that DWARF names. */
struct op_linked_file {
	const char *directory; /* to which name is relative, or NULL */
	const char *name;
	/* Fails unless @file is proved to be the right one. */
	struct op_error *(*check)(struct op_dwarf_file *file, void *context);
	void *context;
};

struct op_error *op_lines_open_linked(struct op_lines *lines,
				      const struct op_linked_file *wanted,
				      struct op_dwarf_file **ret);

/** If so, what was read from @file, which may be NULL, is worthless. */
bool op_lines_file_changed(struct op_dwarf_file *file);
#endif

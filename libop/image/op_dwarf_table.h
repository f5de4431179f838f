/*
 * op_dwarf_table.h: one line table. libdw sorts the rows of all sequences
 * together, which lets a discarded function's lines into real code, and it
 * hides the checksums of files. Here rows are matched as they are decoded.
 */
#ifndef OP_DWARF_TABLE_H
#define OP_DWARF_TABLE_H
#include "libop/image/op_dwarf_query.h"
#include "libop/image/op_dwarf_value.h"

struct op_source_file;

/** A file or a directory. */
struct op_dwarf_path {
	struct op_dwarf_value name;
	uint64_t directory;
	const uint8_t *md5; /* or NULL */
	const struct op_source_file *source; /* for the caller; NULL at first */
};

OP_DEFINE_VECTOR(op_dwarf_paths, struct op_dwarf_path);

/** Zero it before its first use. */
struct op_dwarf_table {
	struct op_dwarf_format format;
	uint64_t size; /* in .debug_line */
	uint8_t instruction_size, line_range, opcode_base;
	int8_t line_base;
	const uint8_t *operand_counts;
	struct op_reader lists, program;
	/* Number 0 of these has no name before DWARF 5. */
	struct op_dwarf_paths directories, files;
	struct op_buffer scratch;
};

/** Make @table the one at @offset, reusing its memory. False if damaged. */
bool op_dwarf_table_read(struct op_dwarf_table *table,
			 const struct op_dwarf_format *unit, uint64_t offset);
/** Fill in its directories and files. */
bool op_dwarf_table_list(struct op_dwarf_table *table);
void op_dwarf_table_clear(struct op_dwarf_table *table);

OP_DEFINE_VECTOR(op_dwarf_matches, uint32_t);

/**
 * Give its row to each of @queries that has none and that a sequence covers,
 * and replace @matches with their positions. If the table is damaged, none
 * gets one.
 */
void op_dwarf_table_match(const struct op_dwarf_table *table,
			  struct op_dwarf_queries *queries,
			  struct op_dwarf_matches *matches);
#endif

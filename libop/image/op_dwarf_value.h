/*
 * op_dwarf_value.h: the values of attributes, and the texts, addresses and
 * ranges that they refer to. libdw would follow these references only with all
 * sections in memory, and would itself open and map the files that they name.
 */
#ifndef OP_DWARF_VALUE_H
#define OP_DWARF_VALUE_H
#include <dwarf.h>

#include "libop/image/op_dwarf_file.h"

/** How a unit or a line table writes its values. */
struct op_dwarf_format {
	struct op_dwarf_file *file;
	struct op_dwarf_file *program; /* differs from file in a split unit */
	uint8_t version, address_size, offset_size;
	uint64_t base_address;
	/* Where its part of each of these sections starts. */
	uint64_t str_offsets_base, addr_base, rnglists_base, ranges_base;
};

struct op_dwarf_value {
	uint32_t form; /* 0 if there is no value */
	uint64_t number;
	const void *bytes; /* of a text or block that is written in place */
};

/** Addresses; end is excluded. */
struct op_dwarf_range {
	uint64_t start, end;
};

OP_DEFINE_VECTOR(op_dwarf_ranges, struct op_dwarf_range);

int64_t op_dwarf_sleb(struct op_reader *reader);
/** The length that starts a unit or table. Sets the offset size of @format. */
uint64_t op_dwarf_length(struct op_dwarf_format *format,
			 struct op_reader *reader);
/** The size of what starts at @offset, its length included; 0 if too long. */
uint64_t op_dwarf_extent(struct op_dwarf_file *file,
			 enum op_dwarf_section section, uint64_t offset);

/** The size of every value of @form, or -1 if they differ. */
int op_dwarf_form_size(const struct op_dwarf_format *format, uint32_t form);
/** An unknown @form fails the reader. */
struct op_dwarf_value op_dwarf_read_value(const struct op_dwarf_format *format,
					  uint32_t form,
					  struct op_reader *reader);

/** NULL if there is none. Lasts as long as the file, or as @value's bytes. */
const char *op_dwarf_text(const struct op_dwarf_format *format,
			  const struct op_dwarf_value *value);
/** False if @value is no address. */
bool op_dwarf_address(const struct op_dwarf_format *format,
		      const struct op_dwarf_value *value, uint64_t *ret);

/** The attributes that say where the code of an entry lies. */
struct op_dwarf_code {
	struct op_dwarf_value low, high, ranges;
};

/** Replace @ret with the ranges of @code that the linker kept. */
bool op_dwarf_read_ranges(const struct op_dwarf_format *format,
			  const struct op_dwarf_code *code,
			  struct op_dwarf_ranges *ret);
#endif

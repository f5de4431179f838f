#include "libop/image/op_dwarf_value.h"

enum {
	MAX_LENGTH_SIZE = 12,
	MAX_RANGE_ENTRY_SIZE = 32,
};

int64_t op_dwarf_sleb(struct op_reader *reader)
{
	uint64_t value = 0, byte;
	unsigned int shift = 0;

	do {
		byte = op_read_uint(reader, 1);
		if (shift < 64) {
			value |= (byte & 0x7f) << shift;
			shift += 7;
		}
	} while (byte & 0x80);
	if (shift < 64 && byte & 0x40)
		value |= UINT64_MAX << shift;
	return (int64_t)value;
}

uint64_t op_dwarf_length(struct op_dwarf_format *format,
			 struct op_reader *reader)
{
	uint64_t length = op_dwarf_uint(format->file, reader, 4);

	format->offset_size = length == DWARF3_LENGTH_64_BIT ? 8 : 4;
	if (format->offset_size == 8)
		return op_dwarf_uint(format->file, reader, 8);
	return length;
}

uint64_t op_dwarf_extent(struct op_dwarf_file *file,
			 enum op_dwarf_section section, uint64_t offset)
{
	unsigned char room[MAX_LENGTH_SIZE];
	struct op_buffer scratch = { room, 0, sizeof(room) };
	struct op_reader reader =
		op_dwarf_borrow(file, section, offset, sizeof(room), &scratch);
	struct op_dwarf_format format = { .file = file };
	uint64_t length = op_dwarf_length(&format, &reader);
	uint64_t header = format.offset_size == 8 ? MAX_LENGTH_SIZE : 4;

	if (reader.failed ||
	    length > file->sections[section].size - offset - header)
		return op_dwarf_damaged(file, section);
	return header + length;
}

int op_dwarf_form_size(const struct op_dwarf_format *format, uint32_t form)
{
	switch (form) {
	case DW_FORM_flag_present:
	case DW_FORM_implicit_const:
		return 0;
	case DW_FORM_data1:
	case DW_FORM_flag:
	case DW_FORM_ref1:
	case DW_FORM_strx1:
	case DW_FORM_addrx1:
		return 1;
	case DW_FORM_data2:
	case DW_FORM_ref2:
	case DW_FORM_strx2:
	case DW_FORM_addrx2:
		return 2;
	case DW_FORM_strx3:
	case DW_FORM_addrx3:
		return 3;
	case DW_FORM_data4:
	case DW_FORM_ref4:
	case DW_FORM_ref_sup4:
	case DW_FORM_strx4:
	case DW_FORM_addrx4:
		return 4;
	case DW_FORM_data8:
	case DW_FORM_ref8:
	case DW_FORM_ref_sig8:
	case DW_FORM_ref_sup8:
		return 8;
	case DW_FORM_data16:
		return 16;
	case DW_FORM_addr:
		return format->address_size;
	case DW_FORM_ref_addr:
		return format->version == 2 ? format->address_size :
					      format->offset_size;
	case DW_FORM_sec_offset:
	case DW_FORM_strp:
	case DW_FORM_line_strp:
	case DW_FORM_strp_sup:
	case DW_FORM_GNU_strp_alt:
	case DW_FORM_GNU_ref_alt:
		return format->offset_size;
	default:
		return -1;
	}
}

/* The number, or the size of the block, that @form starts with. */
static uint64_t read_varying(const struct op_dwarf_file *file, uint32_t form,
			     struct op_reader *reader)
{
	switch (form) {
	case DW_FORM_block1:
		return op_dwarf_uint(file, reader, 1);
	case DW_FORM_block2:
		return op_dwarf_uint(file, reader, 2);
	case DW_FORM_block4:
		return op_dwarf_uint(file, reader, 4);
	case DW_FORM_sdata:
		return op_dwarf_sleb(reader);
	case DW_FORM_block:
	case DW_FORM_exprloc:
	case DW_FORM_udata:
	case DW_FORM_ref_udata:
	case DW_FORM_strx:
	case DW_FORM_addrx:
	case DW_FORM_loclistx:
	case DW_FORM_rnglistx:
	case DW_FORM_GNU_addr_index:
	case DW_FORM_GNU_str_index:
		return op_read_uleb(reader);
	default:
		op_reader_fail(reader);
		return 0;
	}
}

static bool is_block(uint32_t form)
{
	return form == DW_FORM_exprloc || form == DW_FORM_block ||
	       form == DW_FORM_block1 || form == DW_FORM_block2 ||
	       form == DW_FORM_block4;
}

struct op_dwarf_value op_dwarf_read_value(const struct op_dwarf_format *format,
					  uint32_t form,
					  struct op_reader *reader)
{
	if (form == DW_FORM_indirect)
		form = op_read_uleb(reader);
	struct op_dwarf_value value = { .form = form };
	int size = op_dwarf_form_size(format, form);

	if (size > 8)
		value.bytes = op_read_bytes(reader, size);
	else if (size > 0)
		value.number = op_dwarf_uint(format->file, reader, size);
	else if (form == DW_FORM_string)
		value.bytes = op_read_string(reader);
	else if (size < 0)
		value.number = read_varying(format->file, form, reader);
	if (is_block(form))
		value.bytes = op_read_bytes(reader, value.number);
	return value;
}

/* Number @index of those of @size bytes that start at @base. */
static bool read_indexed(struct op_dwarf_file *file,
			 enum op_dwarf_section section, uint64_t base,
			 uint64_t index, size_t size, uint64_t *ret)
{
	struct op_reader reader =
		op_dwarf_view(file, section, base + index * size, size);

	*ret = op_dwarf_uint(file, &reader, size);
	return (!reader.failed && index <= UINT32_MAX) ||
	       op_dwarf_damaged(file, section);
}

const char *op_dwarf_text(const struct op_dwarf_format *format,
			  const struct op_dwarf_value *value)
{
	struct op_dwarf_file *file = format->file;
	uint64_t offset = value->number;

	switch (value->form) {
	case DW_FORM_string:
		return value->bytes;
	case DW_FORM_strp:
		return op_dwarf_text_at(file, OP_DEBUG_STR, offset);
	case DW_FORM_line_strp:
		return op_dwarf_text_at(file, OP_DEBUG_LINE_STR, offset);
	case DW_FORM_strp_sup:
	case DW_FORM_GNU_strp_alt:
		if (!file->alt)
			return NULL;
		return op_dwarf_text_at(file->alt, OP_DEBUG_STR, offset);
	case DW_FORM_strx:
	case DW_FORM_strx1 ... DW_FORM_strx4:
	case DW_FORM_GNU_str_index:
		if (!read_indexed(file, OP_DEBUG_STR_OFFSETS,
				  format->str_offsets_base, value->number,
				  format->offset_size, &offset))
			return NULL;
		return op_dwarf_text_at(file, OP_DEBUG_STR, offset);
	default:
		return NULL;
	}
}

static bool address_at(const struct op_dwarf_format *format, uint64_t index,
		       uint64_t *ret)
{
	return read_indexed(format->program, OP_DEBUG_ADDR, format->addr_base,
			    index, format->address_size, ret);
}

bool op_dwarf_address(const struct op_dwarf_format *format,
		      const struct op_dwarf_value *value, uint64_t *ret)
{
	switch (value->form) {
	case DW_FORM_addr:
		*ret = value->number;
		return true;
	case DW_FORM_addrx:
	case DW_FORM_addrx1 ... DW_FORM_addrx4:
	case DW_FORM_GNU_addr_index:
		return address_at(format, value->number, ret);
	default:
		return false;
	}
}

struct range_list {
	const struct op_dwarf_format *format;
	struct op_dwarf_ranges *ranges;
	struct op_reader reader; /* holds at least the next entry */
	uint64_t base;
	bool base_discarded, ended;
};

static void add_range(struct range_list *list, uint64_t start, uint64_t end)
{
	struct op_dwarf_file *program = list->format->program;
	struct op_dwarf_range range = { start, end };

	if (start < end && op_dwarf_is_code(program, start) &&
	    !op_dwarf_ok(program, op_vector_push(list->ranges, range)))
		op_reader_fail(&list->reader);
}

static void set_base(struct range_list *list, uint64_t base)
{
	list->base = base;
	list->base_discarded = !op_dwarf_is_code(list->format->program, base);
}

static void add_offsets(struct range_list *list, uint64_t start, uint64_t end)
{
	if (!list->base_discarded)
		add_range(list, list->base + start, list->base + end);
}

static uint64_t next_address(struct range_list *list, bool indexed)
{
	const struct op_dwarf_format *format = list->format;
	uint64_t address = 0;

	if (!indexed)
		return op_dwarf_uint(format->file, &list->reader,
				     format->address_size);
	if (!address_at(format, op_read_uleb(&list->reader), &address))
		op_reader_fail(&list->reader);
	return address;
}

static void read_entry_4(struct range_list *list)
{
	uint64_t largest = UINT64_MAX >> (64 - 8 * list->format->address_size);
	uint64_t start = next_address(list, false);
	uint64_t end = next_address(list, false);

	list->ended = !start && !end;
	if (start != largest) {
		add_offsets(list, start, end);
		return;
	}
	set_base(list, end);
	if (!end) /* the pairs that follow are addresses */
		list->base_discarded = false;
}

static void read_entry_5(struct range_list *list)
{
	unsigned int kind = op_read_uint(&list->reader, 1);
	bool indexed = kind <= DW_RLE_startx_length;
	uint64_t start;

	switch (kind) {
	case DW_RLE_end_of_list:
		list->ended = true;
		break;
	case DW_RLE_base_address:
	case DW_RLE_base_addressx:
		set_base(list, next_address(list, indexed));
		break;
	case DW_RLE_offset_pair:
		start = op_read_uleb(&list->reader);
		add_offsets(list, start, op_read_uleb(&list->reader));
		break;
	case DW_RLE_start_end:
	case DW_RLE_startx_endx:
		start = next_address(list, indexed);
		add_range(list, start, next_address(list, indexed));
		break;
	case DW_RLE_start_length:
	case DW_RLE_startx_length:
		start = next_address(list, indexed);
		add_range(list, start, start + op_read_uleb(&list->reader));
		break;
	default:
		op_reader_fail(&list->reader);
	}
}

static bool read_list(struct range_list *list, uint64_t offset)
{
	const struct op_dwarf_format *format = list->format;
	bool is_5 = format->version >= 5;
	struct op_dwarf_file *file = is_5 ? format->file : format->program;
	enum op_dwarf_section section =
		is_5 ? OP_DEBUG_RNGLISTS : OP_DEBUG_RANGES;

	while (!list->ended) {
		list->reader = op_dwarf_view(file, section, offset,
					     MAX_RANGE_ENTRY_SIZE);
		size_t left = op_reader_left(&list->reader);

		(is_5 ? read_entry_5 : read_entry_4)(list);
		if (list->reader.failed)
			return op_dwarf_damaged(file, section);
		offset += left - op_reader_left(&list->reader);
	}
	return true;
}

bool op_dwarf_read_ranges(const struct op_dwarf_format *format,
			  const struct op_dwarf_code *code,
			  struct op_dwarf_ranges *ret)
{
	struct range_list list = { .format = format,
				   .ranges = ret,
				   .base = format->base_address };
	uint64_t start, end;

	ret->count = 0;
	if (code->ranges.form == DW_FORM_rnglistx)
		return read_indexed(format->file, OP_DEBUG_RNGLISTS,
				    format->rnglists_base, code->ranges.number,
				    format->offset_size, &start) &&
		       read_list(&list, format->rnglists_base + start);
	if (code->ranges.form)
		return read_list(&list,
				 format->ranges_base + code->ranges.number);
	if (!op_dwarf_address(format, &code->low, &start))
		return true;
	if (!op_dwarf_address(format, &code->high, &end))
		end = start + code->high.number;
	add_range(&list, start, end);
	return !list.reader.failed;
}

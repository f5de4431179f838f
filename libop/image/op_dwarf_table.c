#include "libop/image/op_dwarf_table.h"

static bool read_parameters(struct op_dwarf_table *table,
			    struct op_reader *header)
{
	table->instruction_size = op_read_uint(header, 1);
	/* Only VLIW machines have more than one operation an instruction. */
	if (table->format.version >= 4 && op_read_uint(header, 1) > 1)
		return false;
	op_read_bytes(header, 1); /* whether rows are statements by default */
	table->line_base = (int8_t)op_read_uint(header, 1);
	table->line_range = op_read_uint(header, 1);
	table->opcode_base = op_read_uint(header, 1);
	table->operand_counts = header->at;
	op_read_bytes(header, table->opcode_base - 1);
	return !header->failed && table->line_range;
}

static bool read_header(struct op_dwarf_table *table, struct op_reader reader)
{
	struct op_dwarf_format *format = &table->format;

	op_dwarf_length(format, &reader);
	uint64_t version = op_dwarf_uint(format->file, &reader, 2);

	if (version < 2 || version > 5)
		return false;
	format->version = version;
	if (version == 5) /* the sizes of addresses and segment selectors */
		op_read_bytes(&reader, 2);
	uint64_t size =
		op_dwarf_uint(format->file, &reader, format->offset_size);
	const void *header = op_read_bytes(&reader, size);

	if (reader.failed)
		return false;
	table->lists = op_reader_of(header, size);
	table->program = reader;
	return read_parameters(table, &table->lists);
}

bool op_dwarf_table_read(struct op_dwarf_table *table,
			 const struct op_dwarf_format *unit, uint64_t offset)
{
	struct op_dwarf_file *file = unit->file;

	table->format = *unit;
	table->directories.count = table->files.count = 0;
	table->size = op_dwarf_extent(file, OP_DEBUG_LINE, offset);
	return (table->size &&
		read_header(table,
			    op_dwarf_borrow(file, OP_DEBUG_LINE, offset,
					    table->size, &table->scratch))) ||
	       op_dwarf_damaged(file, OP_DEBUG_LINE);
}

void op_dwarf_table_clear(struct op_dwarf_table *table)
{
	op_vector_clear(&table->directories);
	op_vector_clear(&table->files);
	op_vector_clear(&table->scratch);
}

static struct op_error *read_list_4(struct op_dwarf_table *table,
				    struct op_reader *reader,
				    struct op_dwarf_paths *paths)
{
	OP_TRY(op_vector_push(paths, (struct op_dwarf_path){}));
	for (const char *name; (name = op_read_string(reader)) && *name;) {
		struct op_dwarf_path path = { .name = { .form = DW_FORM_string,
							.bytes = name } };

		if (paths == &table->files) {
			path.directory = op_read_uleb(reader);
			op_read_uleb(reader); /* its time */
			op_read_uleb(reader); /* its size */
		}
		OP_TRY(op_vector_push(paths, path));
	}
	return NULL;
}

/* @fields holds a kind and a form for each field. */
static struct op_dwarf_path read_path_5(const struct op_dwarf_format *format,
					struct op_reader fields,
					struct op_reader *reader)
{
	struct op_dwarf_path path = {};

	while (op_reader_left(&fields)) {
		uint64_t kind = op_read_uleb(&fields);
		struct op_dwarf_value value = op_dwarf_read_value(
			format, op_read_uleb(&fields), reader);

		if (kind == DW_LNCT_path)
			path.name = value;
		else if (kind == DW_LNCT_directory_index)
			path.directory = value.number;
		else if (kind == DW_LNCT_MD5 && value.form == DW_FORM_data16)
			path.md5 = value.bytes;
	}
	return path;
}

static struct op_error *read_list_5(struct op_dwarf_table *table,
				    struct op_reader *reader,
				    struct op_dwarf_paths *paths)
{
	uint64_t field_count = op_read_uint(reader, 1);
	struct op_reader fields = *reader;

	for (uint64_t i = 0; i < 2 * field_count; i++)
		op_read_uleb(reader);
	fields.end = reader->at;
	uint64_t count = op_read_uleb(reader);

	if (count > op_reader_left(reader))
		op_reader_fail(reader);
	for (uint64_t i = 0; i < count && !reader->failed; i++)
		OP_TRY(op_vector_push(
			paths, read_path_5(&table->format, fields, reader)));
	return NULL;
}

bool op_dwarf_table_list(struct op_dwarf_table *table)
{
	struct op_dwarf_file *file = table->format.file;
	struct op_reader reader = table->lists;
	typeof(read_list_4) *read_list =
		table->format.version >= 5 ? read_list_5 : read_list_4;

	if (op_dwarf_ok(file, read_list(table, &reader, &table->directories)) &&
	    op_dwarf_ok(file, read_list(table, &reader, &table->files)) &&
	    !reader.failed)
		return true;
	table->files.count = 0;
	return op_dwarf_damaged(file, OP_DEBUG_LINE);
}

struct row {
	uint64_t address;
	uint32_t file, line;
	bool ends_prologue;
};

static const struct row first_row = { .file = 1, .line = 1 };

struct machine {
	const struct op_dwarf_table *table;
	struct op_dwarf_queries *queries;
	struct op_dwarf_matches *matches; /* has room for all queries */
	struct op_reader reader;
	struct row row, previous;
	struct row first; /* of the rows at the address of previous */
	bool in_sequence;
	bool address_was_set; /* since the previous row */
	/* The first query from the previous row on; no address if discarded. */
	size_t next;
	uint64_t next_address;
};

static void aim_at(struct machine *machine, size_t position)
{
	const struct op_dwarf_queries *queries = machine->queries;

	machine->next = position;
	machine->next_address = position < queries->count ?
					queries->items[position].address :
					UINT64_MAX;
}

static void start_sequence(struct machine *machine)
{
	uint64_t address = machine->row.address;

	machine->in_sequence = true;
	if (op_dwarf_is_code(machine->table->format.file, address))
		aim_at(machine, op_dwarf_query_from(machine->queries, address));
	else
		aim_at(machine, machine->queries->count);
}

static void answer_next(struct machine *machine)
{
	struct op_dwarf_query *query = &machine->queries->items[machine->next];
	struct op_dwarf_matches *matches = machine->matches;

	if (!query->has_row) {
		query->has_row = true;
		query->file = machine->previous.file;
		query->line = machine->previous.line;
		query->first_file = machine->first.file;
		query->first_line = machine->first.line;
		query->first_is_body = machine->first.ends_prologue;
		matches->items[matches->count++] = machine->next;
	}
	aim_at(machine, machine->next + 1);
}

/* A row ends the one before it. */
OP_INLINE void emit_row(struct machine *machine)
{
	if (!machine->in_sequence)
		start_sequence(machine);
	while (machine->next_address < machine->row.address)
		answer_next(machine);
	/* An assembler sets the address anew to part a function from the empty
	 * rows that end the one before. */
	if (machine->address_was_set ||
	    machine->row.address != machine->previous.address)
		machine->first = machine->row;
	machine->address_was_set = false;
	machine->previous = machine->row;
	machine->row.ends_prologue = false;
}

static void set_address(struct machine *machine, struct op_reader *operands)
{
	const struct op_dwarf_file *file = machine->table->format.file;
	size_t size = op_reader_left(operands);

	if (size != 4 && size != 8) {
		op_reader_fail(&machine->reader);
		return;
	}
	machine->row.address = op_dwarf_uint(file, operands, size);
	machine->address_was_set = true;
	/* No row reaches backwards, or beyond the code. */
	if (machine->row.address < machine->previous.address ||
	    !op_dwarf_is_code(file, machine->row.address - 1))
		machine->in_sequence = false;
}

static void run_extended(struct machine *machine)
{
	uint64_t size = op_read_uleb(&machine->reader);
	const void *bytes = op_read_bytes(&machine->reader, size);
	struct op_reader operands = op_reader_of(bytes, bytes ? size : 0);

	switch (op_read_uint(&operands, 1)) {
	case DW_LNE_end_sequence:
		emit_row(machine);
		machine->row = first_row;
		machine->in_sequence = false;
		break;
	case DW_LNE_set_address:
		set_address(machine, &operands);
		break;
	default:
		break;
	}
}

OP_INLINE void advance(struct machine *machine, uint64_t instructions)
{
	machine->row.address += instructions * machine->table->instruction_size;
}

OP_INLINE void run_standard(struct machine *machine, unsigned int opcode)
{
	const struct op_dwarf_table *table = machine->table;
	struct op_reader *reader = &machine->reader;

	switch (opcode) {
	case 0:
		run_extended(machine);
		break;
	case DW_LNS_copy:
		emit_row(machine);
		break;
	case DW_LNS_advance_pc:
		advance(machine, op_read_uleb(reader));
		break;
	case DW_LNS_advance_line:
		machine->row.line += (uint32_t)op_dwarf_sleb(reader);
		break;
	case DW_LNS_set_file:
		machine->row.file = op_read_uleb(reader);
		break;
	case DW_LNS_set_prologue_end:
		machine->row.ends_prologue = true;
		break;
	case DW_LNS_const_add_pc:
		advance(machine,
			(UINT8_MAX - table->opcode_base) / table->line_range);
		break;
	case DW_LNS_fixed_advance_pc:
		machine->row.address +=
			op_dwarf_uint(table->format.file, reader, 2);
		break;
	default:
		for (int i = 0; i < table->operand_counts[opcode - 1]; i++)
			op_read_uleb(reader);
	}
}

static bool run(struct machine *machine)
{
	const struct op_dwarf_table *table = machine->table;

	while (op_reader_left(&machine->reader)) {
		unsigned int opcode = op_read_uint(&machine->reader, 1);

		if (opcode < table->opcode_base) {
			run_standard(machine, opcode);
			continue;
		}
		opcode -= table->opcode_base;
		advance(machine, opcode / table->line_range);
		machine->row.line +=
			table->line_base + opcode % table->line_range;
		emit_row(machine);
	}
	return !machine->reader.failed && !machine->in_sequence;
}

void op_dwarf_table_match(const struct op_dwarf_table *table,
			  struct op_dwarf_queries *queries,
			  struct op_dwarf_matches *matches)
{
	struct op_dwarf_file *file = table->format.file;
	struct machine machine = { .table = table,
				   .queries = queries,
				   .matches = matches,
				   .reader = table->program,
				   .row = first_row };

	matches->count = 0;
	if (!op_dwarf_ok(file, op_vector_reserve(matches, queries->count)) ||
	    run(&machine))
		return;
	op_dwarf_damaged(file, OP_DEBUG_LINE);
	while (matches->count)
		queries->items[matches->items[--matches->count]].has_row =
			false;
}

#include "libop/image/op_dwarf_unit.h"

/* Enough for a root whose texts lie elsewhere, as nearly all do. */
#define USUAL_ROOT_SIZE 1024

static bool show_to_libdw(struct op_dwarf_unit *unit)
{
	struct op_dwarf_file *file = unit->format.file;
	struct op_reader abbrev = op_dwarf_view(file, OP_DEBUG_ABBREV,
						unit->part.abbrev, UINT64_MAX);

	return !abbrev.failed &&
	       op_dwarf_ok(file,
			   op_libdw_view_open(&unit->view, unit->bytes, abbrev,
					      file->big_endian)) &&
	       unit->view.dwarf;
}

static struct op_dwarf_value *member_for(struct op_dwarf_entry *entry,
					 unsigned int attribute)
{
	switch (attribute) {
	case DW_AT_low_pc:
		return &entry->code.low;
	case DW_AT_high_pc:
		return &entry->code.high;
	case DW_AT_ranges:
		return &entry->code.ranges;
	case DW_AT_name:
		return &entry->name;
	case DW_AT_linkage_name:
	case DW_AT_MIPS_linkage_name:
		return &entry->linkage_name;
	case DW_AT_abstract_origin:
	case DW_AT_specification:
		return &entry->origin;
	case DW_AT_call_file:
		return &entry->call_file;
	case DW_AT_call_line:
		return &entry->call_line;
	case DW_AT_stmt_list:
		return &entry->line_table;
	case DW_AT_comp_dir:
		return &entry->directory;
	case DW_AT_dwo_name:
	case DW_AT_GNU_dwo_name:
		return &entry->dwo_name;
	case DW_AT_GNU_dwo_id:
		return &entry->dwo_id;
	case DW_AT_str_offsets_base:
		return &entry->str_offsets_base;
	case DW_AT_addr_base:
	case DW_AT_GNU_addr_base:
		return &entry->addr_base;
	case DW_AT_rnglists_base:
		return &entry->rnglists_base;
	case DW_AT_GNU_ranges_base:
		return &entry->ranges_base;
	default:
		return NULL;
	}
}

struct entry_reading {
	const struct op_dwarf_unit *unit;
	struct op_dwarf_entry *entry;
};

static int take_attribute(Dwarf_Attribute *attribute, void *context)
{
	struct entry_reading *reading = context;
	const struct op_dwarf_unit *unit = reading->unit;
	struct op_dwarf_value *value =
		member_for(reading->entry, attribute->code);

	if (!value)
		return DWARF_CB_OK;
	if (attribute->form == DW_FORM_implicit_const) {
		value->form = attribute->form;
		return op_libdw.formudata(attribute, &value->number) ?
			       DWARF_CB_ABORT :
			       DWARF_CB_OK;
	}
	struct op_reader reader = unit->bytes;

	op_read_bytes(&reader, attribute->valp - reader.at);
	*value = op_dwarf_read_value(&unit->format, attribute->form, &reader);
	return reader.failed ? DWARF_CB_ABORT : DWARF_CB_OK;
}

bool op_dwarf_read_entry(const struct op_dwarf_unit *unit, uint64_t offset,
			 struct op_dwarf_entry *ret)
{
	struct entry_reading reading = { unit, ret };
	Dwarf_Die die;

	*ret = (struct op_dwarf_entry){};
	return offset >= unit->root_offset &&
	       op_libdw.offdie(unit->view.dwarf, offset, &die) &&
	       op_libdw.getattrs(&die, take_attribute, &reading, 0) == 1;
}

static bool read_header(struct op_dwarf_unit *unit)
{
	struct op_dwarf_format *format = &unit->format;
	Dwarf_Half version;
	Dwarf_CU *handle;
	Dwarf_Die root;

	/* Asked for the split unit too, libdw would open its file. */
	if (op_libdw.get_units(unit->view.dwarf, NULL, &handle, &version, NULL,
			       &root, NULL) ||
	    op_libdw.cu_info(handle, NULL, NULL, NULL, NULL, &unit->dwo_id,
			     &format->address_size, &format->offset_size))
		return false;
	format->version = version;
	unit->root_offset = op_libdw.dieoffset(&root);
	return version >= 2 && version <= 5 &&
	       (format->address_size == 4 || format->address_size == 8);
}

static bool read_root(struct op_dwarf_unit *unit)
{
	struct op_dwarf_format *format = &unit->format;
	struct op_dwarf_entry *root = &unit->root;

	if (!op_dwarf_read_entry(unit, unit->root_offset, root))
		return false;
	if (root->dwo_id.form)
		unit->dwo_id = root->dwo_id.number;
	format->str_offsets_base = root->str_offsets_base.number;
	format->addr_base = root->addr_base.number;
	format->rnglists_base = root->rnglists_base.number;
	op_dwarf_address(format, &root->code.low, &format->base_address);
	return true;
}

static bool read_start(struct op_dwarf_unit *unit, struct op_dwarf_file *file,
		       uint64_t size)
{
	op_libdw_view_close(&unit->view);
	unit->format =
		(struct op_dwarf_format){ .file = file, .program = file };
	unit->bytes = op_dwarf_borrow(file, OP_DEBUG_INFO, unit->offset, size,
				      &unit->scratch);
	return !unit->bytes.failed && show_to_libdw(unit) &&
	       read_header(unit) && read_root(unit);
}

bool op_dwarf_unit_read(struct op_dwarf_unit *unit, struct op_dwarf_file *file,
			uint64_t offset, enum op_dwarf_reach reach)
{
	uint64_t size = op_dwarf_extent(file, OP_DEBUG_INFO, offset);

	unit->offset = offset;
	if (reach == OP_DWARF_ROOT_ONLY && size > USUAL_ROOT_SIZE &&
	    read_start(unit, file, USUAL_ROOT_SIZE))
		return true;
	return (size && read_start(unit, file, size)) ||
	       op_dwarf_damaged(file, OP_DEBUG_INFO);
}

void op_dwarf_unit_clear(struct op_dwarf_unit *unit)
{
	op_libdw_view_close(&unit->view);
	op_vector_clear(&unit->scratch);
}

void op_dwarf_unit_join(struct op_dwarf_unit *unit,
			const struct op_dwarf_unit *skeleton)
{
	struct op_dwarf_format *format = &unit->format;
	uint64_t length_size = format->offset_size == 8 ? 12 : 4;

	format->program = skeleton->format.file;
	format->base_address = skeleton->format.base_address;
	format->addr_base = skeleton->format.addr_base;
	format->ranges_base = skeleton->root.ranges_base.number;
	format->str_offsets_base = unit->part.str_offsets;
	if (format->version < 5)
		return;
	/* No attribute says so: its parts follow the headers of the sections.
	 */
	format->str_offsets_base += length_size + 4;
	format->rnglists_base = unit->part.rnglists + length_size + 8;
}

void op_dwarf_list_units(struct op_dwarf_file *file)
{
	uint64_t size = file->units.count ? 0 : 1;

	for (uint64_t at = 0; size && at < file->sections[OP_DEBUG_INFO].size;
	     at += size) {
		struct op_sort_entry unit = { .key = at };

		size = op_dwarf_extent(file, OP_DEBUG_INFO, at);
		if (size &&
		    !op_dwarf_ok(file, op_vector_push(&file->units, unit)))
			return;
	}
}

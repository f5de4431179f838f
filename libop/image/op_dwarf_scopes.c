/*
 * Nearly all entries describe types and variables. libdw decodes the first
 * entry of each abbreviation, and from that we learn to step over the others.
 */
#include "libop/image/op_dwarf_scopes.h"

enum {
	MAX_ABBREVIATIONS = 1 << 20,
	MAX_ATTRIBUTES = 256,
	MAX_NESTED_FUNCTIONS = 16,
};

enum role {
	UNLEARNED,
	OTHER, /* seldom has code beneath it */
	CONTAINER,
	FUNCTION,
	INLINED_CALL,
};

/* Skip some bytes, then read a value whose size varies or that we need. */
struct step {
	uint32_t skip;
	uint16_t form;
	bool is_sibling;
};

/* What all entries of one abbreviation share. */
struct shape {
	uint8_t role;
	bool has_children, has_code;
	uint32_t first_step, step_count;
	uint32_t tail; /* bytes after the last step */
};

struct walk {
	const struct op_dwarf_unit *unit;
	struct op_dwarf_queries *queries;
	struct op_dwarf_scopes *scopes;
	OP_VECTOR(struct shape) shapes; /* by abbreviation code */
	OP_VECTOR(struct step) steps;
	struct op_dwarf_ranges ranges;

	bool thorough; /* look beneath every entry */
	size_t unplaced; /* queries without a scope */
	uint32_t level;
	uint32_t scope; /* the innermost that is open, or OP_NONE */
	uint32_t idle_level; /* of an open function without queries, or 0 */
};

static enum role role_of(int tag)
{
	switch (tag) {
	case DW_TAG_subprogram:
		return FUNCTION;
	case DW_TAG_inlined_subroutine:
		return INLINED_CALL;
	case DW_TAG_compile_unit:
	case DW_TAG_partial_unit:
	case DW_TAG_skeleton_unit:
	case DW_TAG_namespace:
	case DW_TAG_module:
	case DW_TAG_lexical_block:
	case DW_TAG_try_block:
	case DW_TAG_catch_block:
	case DW_TAG_with_stmt:
		return CONTAINER;
	default:
		return OTHER;
	}
}

static bool learn_attribute(struct walk *walk, struct shape *shape,
			    unsigned int name, unsigned int form)
{
	const struct op_dwarf_format *format = &walk->unit->format;
	int size = op_dwarf_form_size(format, form);
	struct step step = { shape->tail, form,
			     name == DW_AT_sibling && shape->has_children &&
				     form >= DW_FORM_ref1 &&
				     form <= DW_FORM_ref_udata };

	shape->has_code |= name == DW_AT_low_pc || name == DW_AT_ranges;
	if (size >= 0 && !step.is_sibling) {
		shape->tail += size;
		return true;
	}
	shape->tail = 0;
	shape->step_count++;
	return op_dwarf_ok(format->file, op_vector_push(&walk->steps, step));
}

static bool learn_shape(struct walk *walk, uint64_t offset, struct shape *shape)
{
	unsigned int name, form;
	Dwarf_Die die;

	if (!op_libdw.offdie(walk->unit->view.dwarf, offset, &die))
		return false;
	int tag = op_libdw.tag(&die);

	if (tag == DW_TAG_invalid)
		return false;
	*shape = (struct shape){ .role = role_of(tag),
				 .has_children = op_libdw.haschildren(&die) > 0,
				 .first_step = walk->steps.count };
	for (size_t i = 0;
	     !op_libdw.getabbrevattr(die.abbrev, i, &name, &form, NULL); i++)
		if (i == MAX_ATTRIBUTES ||
		    !learn_attribute(walk, shape, name, form))
			return false;
	return true;
}

static const struct shape *new_shape(struct walk *walk, uint64_t code,
				     uint64_t offset)
{
	if (code >= MAX_ABBREVIATIONS)
		return NULL;
	while (walk->shapes.count <= code)
		if (!op_dwarf_ok(
			    walk->unit->format.file,
			    op_vector_push(&walk->shapes, (struct shape){})))
			return NULL;
	struct shape *shape = &walk->shapes.items[code];

	return learn_shape(walk, offset, shape) ? shape : NULL;
}

OP_INLINE const struct shape *shape_of(struct walk *walk, uint64_t code,
				       uint64_t offset)
{
	if (code < walk->shapes.count && walk->shapes.items[code].role)
		return &walk->shapes.items[code];
	return new_shape(walk, code, offset);
}

/* Returns the offset of the entry's next sibling, or 0 if it does not say. */
OP_INLINE uint64_t skip_attributes(const struct walk *walk,
				   const struct shape *shape,
				   struct op_reader *reader)
{
	const struct op_dwarf_format *format = &walk->unit->format;
	uint64_t sibling = 0;

	for (uint32_t i = 0; i < shape->step_count; i++) {
		const struct step *step =
			&walk->steps.items[shape->first_step + i];

		op_read_bytes(reader, step->skip);
		uint64_t number =
			step->form == DW_FORM_ref4 ?
				op_dwarf_uint(format->file, reader, 4) :
				op_dwarf_read_value(format, step->form, reader)
					.number;
		if (step->is_sibling)
			sibling = number;
	}
	op_read_bytes(reader, shape->tail);
	return sibling;
}

/*
 * The first function to hold an address keeps it. Within that function, the
 * last call does, since a call follows the one that it lies in.
 */
static bool claim_queries(struct walk *walk, bool is_call, uint32_t scope)
{
	uint32_t function = walk->scope;
	bool claimed = false;

	while (is_call && walk->scopes->items[function].caller != OP_NONE)
		function = walk->scopes->items[function].caller;
	op_for_each (range, &walk->ranges) {
		op_for_each_query_in (query, walk->queries, range) {
			if (is_call ? query->scope == OP_NONE ||
					      query->scope < function :
				      query->scope != OP_NONE)
				continue;
			walk->unplaced -= !is_call;
			query->scope = scope;
			claimed = true;
		}
	}
	return claimed;
}

static bool open_scope(struct walk *walk, uint64_t offset, bool is_call)
{
	const struct op_dwarf_format *format = &walk->unit->format;
	struct op_dwarf_scope scope = { .entry = offset,
					.caller = OP_NONE,
					.level = walk->level };
	struct op_dwarf_entry entry;

	if (!op_dwarf_read_entry(walk->unit, offset, &entry) ||
	    !op_dwarf_read_ranges(format, &entry.code, &walk->ranges))
		return false;
	if (!claim_queries(walk, is_call, walk->scopes->count) && !is_call)
		return true;
	if (is_call) {
		scope.caller = walk->scope;
		scope.calls = walk->scopes->items[walk->scope].calls + 1;
		scope.call_file =
			entry.call_file.form ? entry.call_file.number : OP_NONE;
		scope.call_line = entry.call_line.number;
	}
	walk->scope = walk->scopes->count;
	return scope.calls <= OP_MAX_INLINE_DEPTH &&
	       op_dwarf_ok(format->file, op_vector_push(walk->scopes, scope));
}

/* Close what cannot hold the next entry. */
OP_INLINE void close_scopes(struct walk *walk)
{
	while (walk->scope != OP_NONE &&
	       walk->scopes->items[walk->scope].level >= walk->level)
		walk->scope = walk->scopes->items[walk->scope].caller;
	if (walk->idle_level >= walk->level)
		walk->idle_level = 0;
}

/* Open the entry's scope, if any, and say whether to look beneath it. */
OP_INLINE bool visit(struct walk *walk, const struct shape *shape,
		     uint64_t offset, struct op_reader *reader)
{
	bool in_function = walk->scope != OP_NONE && !walk->idle_level;

	if (shape->role == CONTAINER)
		return true;
	if (shape->role == INLINED_CALL && in_function) {
		if (!open_scope(walk, offset, true))
			op_reader_fail(reader);
		return true;
	}
	if (shape->role != FUNCTION)
		return walk->thorough;
	/* One that is nested in an open function waits for a later pass. */
	if (shape->has_code && walk->scope == OP_NONE) {
		if (!open_scope(walk, offset, false))
			op_reader_fail(reader);
		if (walk->scope != OP_NONE) {
			walk->idle_level = 0;
			return true;
		}
	}
	walk->idle_level = walk->idle_level ?: walk->level;
	return walk->thorough;
}

static bool walk_entries(struct walk *walk)
{
	const unsigned char *start = walk->unit->bytes.at;
	struct op_reader reader = walk->unit->bytes;

	op_read_bytes(&reader, walk->unit->root_offset);
	walk->level = 0;
	walk->scope = OP_NONE;
	do {
		uint64_t offset = reader.at - start;
		uint64_t code = op_read_uleb(&reader);

		if (!code) {
			walk->level--;
			continue;
		}
		const struct shape *shape = shape_of(walk, code, offset);

		if (!shape)
			return false;
		close_scopes(walk);
		if (!walk->unplaced && walk->scope == OP_NONE)
			return true;
		uint64_t sibling = skip_attributes(walk, shape, &reader);

		if (visit(walk, shape, offset, &reader) || !sibling)
			walk->level += shape->has_children;
		else /* a step backwards is too long to take */
			op_read_bytes(&reader, sibling - (reader.at - start));
	} while (walk->level && op_reader_left(&reader));
	return !reader.failed;
}

/* Functions within types and other functions are rare, and dear to find. */
static bool walk_unit(struct walk *walk)
{
	if (!walk_entries(walk))
		return false;
	walk->thorough = true;
	for (int pass = 0; walk->unplaced && pass < MAX_NESTED_FUNCTIONS;
	     pass++) {
		size_t before = walk->unplaced;

		if (!walk_entries(walk))
			return false;
		if (walk->unplaced == before)
			break;
	}
	return true;
}

static void forget_scopes(struct op_dwarf_queries *queries)
{
	op_for_each (query, queries)
		query->scope = OP_NONE;
}

void op_dwarf_find_scopes(const struct op_dwarf_unit *unit,
			  struct op_dwarf_queries *queries,
			  struct op_dwarf_scopes *scopes)
{
	struct walk walk = { .unit = unit,
			     .queries = queries,
			     .scopes = scopes,
			     .unplaced = queries->count };

	scopes->count = 0;
	forget_scopes(queries);
	if (!walk_unit(&walk)) {
		op_dwarf_damaged(unit->format.file, OP_DEBUG_INFO);
		forget_scopes(queries);
	}
	op_vector_clear(&walk.shapes);
	op_vector_clear(&walk.steps);
	op_vector_clear(&walk.ranges);
}

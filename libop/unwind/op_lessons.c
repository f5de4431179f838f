#include "libop/unwind/op_lessons.h"

/* Of a longer rule, only so many blocks on each side are taught at a time. */
enum {
	NEARBY_BLOCKS = 4
};

uint64_t op_lessons_place(const struct op_lessons *lessons,
			  struct op_backing *backing, bool is_generated,
			  uint64_t offset)
{
	struct op_image *image = backing->image;

	/* Whether that is still the file's code depends on the address. */
	if (backing->covered)
		return 0;
	if (!is_generated && !image->number)
		image->number = OP_GENERATED_CODE + 1 +
				lessons->cpus->images++ % INT32_MAX;
	backing->taught_as = is_generated ? OP_GENERATED_CODE : image->number;
	return op_code_place(backing->taught_as, offset);
}

bool op_rule_is_teachable(const struct op_rule *rule)
{
	return (rule->kind == OP_RULE_COMPACT || rule->kind == OP_RULE_ROOT) &&
	       !(rule->flags & OP_RULE_MAY_BE_FRAMELESS);
}

static struct op_taught_rule *probe(const struct op_lessons *lessons,
				    uint64_t place, unsigned int block_bits,
				    unsigned int index)
{
	return &lessons->rules[(op_rule_slot(place, block_bits) + index) %
			       OP_TAUGHT_RULES];
}

static bool is_filed(const struct op_lessons *lessons, uint64_t place,
		     unsigned int block_bits, enum op_rule_use use)
{
	for (unsigned int i = 0; i < OP_RULE_PROBES; i++) {
		const struct op_taught_rule *taught =
			probe(lessons, place, block_bits, i);

		if (!taught->start)
			break;
		if (op_rule_covers(taught, place, use))
			return true;
	}
	return false;
}

bool op_knows_rule(const struct op_lessons *lessons, uint64_t place,
		   enum op_rule_use use)
{
	return is_filed(lessons, place, OP_WIDE_BLOCK_BITS, use) ||
	       is_filed(lessons, place, OP_NARROW_BLOCK_BITS, use);
}

static void file_under(const struct op_lessons *lessons, uint64_t place,
		       unsigned int block_bits,
		       const struct op_taught_rule *rule)
{
	struct op_taught_rule *coldest = probe(lessons, place, block_bits, 0);

	for (unsigned int i = 0; i < OP_RULE_PROBES; i++) {
		struct op_taught_rule *slot =
			probe(lessons, place, block_bits, i);

		if (!slot->start ||
		    (op_rule_covers(rule, slot->start, slot->uses) &&
		     slot->size <= rule->size)) {
			coldest = slot;
			break;
		}
		if (slot->used < coldest->used)
			coldest = slot;
	}
	*coldest = *rule;
}

void op_teach_rule(const struct op_lessons *lessons,
		   const struct op_lesson *lesson, int64_t now)
{
	uint64_t offset = (uint32_t)lesson->place;
	uint64_t before = OP_MIN(lesson->before, offset);
	uint64_t after = OP_MIN(lesson->after, UINT32_MAX - offset);
	/* The many short rules of prologues would crowd a wide block. */
	unsigned int bits = before + after > 1U << OP_NARROW_BLOCK_BITS ?
				    OP_WIDE_BLOCK_BITS :
				    OP_NARROW_BLOCK_BITS;
	uint64_t reach = (uint64_t)NEARBY_BLOCKS << bits;
	uint64_t first = (lesson->place - OP_MIN(before, reach)) >> bits;
	uint64_t last = (lesson->place + OP_MIN(after, reach) - 1) >> bits;
	struct op_taught_rule rule = { .start = lesson->place - before,
				       .size = before + after,
				       .uses = lesson->uses,
				       .rule = lesson->rule,
				       .used = op_table_time(now) };

	rule.check = op_rule_check(&rule);
	for (uint64_t block = first; block <= last; block++)
		file_under(lessons, block << bits, bits, &rule);
}

static struct op_taught_space *slot_for(const struct op_lessons *lessons,
					uint64_t program)
{
	struct op_taught_space *first =
		&lessons->spaces[op_space_slot(program)];
	struct op_taught_space *coldest = first;

	for (unsigned int i = 0; i < OP_SPACE_PROBES; i++) {
		if (first[i].id.program == program)
			return &first[i];
		if (first[i].used < coldest->used)
			coldest = &first[i];
	}
	return coldest;
}

bool op_knows_mapping(const struct op_lessons *lessons, struct op_space_id id,
		      uint64_t address)
{
	const struct op_taught_space *space = slot_for(lessons, id.program);

	if (memcmp(&space->id, &id, sizeof(id)))
		return false;
	for (size_t i = 0; i < OP_MIN(space->count, OP_TAUGHT_MAPPINGS); i++)
		if (op_mapping_covers(&space->mappings[i], address))
			return true;
	return false;
}

/* JIT compilers make hundreds of mappings, which need not be told apart. */
static bool list_mappings(const struct op_maps *maps,
			  struct op_taught_space *space)
{
	struct op_taught_mapping *open_ended = NULL;

	op_for_each (mapping, maps) {
		uint32_t image = mapping->backing->taught_as;

		if (image == OP_GENERATED_CODE && open_ended) {
			open_ended->end = mapping->end;
			continue;
		}
		if (image || op_backing_is_file(mapping->backing) ||
		    mapping->backing->covered ||
		    mapping->backing->path[0] == '[')
			open_ended = NULL;
		if (!image || (image != OP_GENERATED_CODE &&
			       mapping->offset + mapping->end - mapping->start >
				       UINT32_MAX))
			continue;
		if (space->count == OP_TAUGHT_MAPPINGS)
			return false;
		space->mappings[space->count++] = (struct op_taught_mapping){
			mapping->start, mapping->end, image, mapping->offset
		};
		if (image == OP_GENERATED_CODE)
			open_ended = &space->mappings[space->count - 1];
	}
	return true;
}

void op_teach_space(const struct op_lessons *lessons, struct op_space_id id,
		    const struct op_maps *maps, int64_t now)
{
	struct op_taught_space space = { .id = id,
					 .used = op_table_time(now),
					 .edition = op_fingerprint(id.program,
								   now) };

	/* With too many, start afresh: walks will mark those still in use. */
	if (!list_mappings(maps, &space))
		op_for_each (mapping, maps)
			mapping->backing->taught_as = 0;
	struct op_taught_space *slot = slot_for(lessons, id.program);

	/* Without these, copies could be cut so that no walk finds them again.
	 */
	if (slot->id.program == id.program) {
		memcpy(space.large_frames, slot->large_frames,
		       sizeof(space.large_frames));
		space.has_false_roots = slot->has_false_roots;
	}
	*slot = space;
}

void op_forget_large_frames(const struct op_lessons *lessons,
			    struct op_space_id id, uint64_t start,
			    uint64_t size)
{
	struct op_taught_space *space = slot_for(lessons, id.program);

	for (size_t i = 0; i < OP_LARGE_FRAMES; i++) {
		struct op_large_frame *old = &space->large_frames[i];

		if (space->id.program == id.program &&
		    old->start < start + size && start < old->start + old->size)
			*old = (struct op_large_frame){};
	}
}

void op_teach_large_frame(const struct op_lessons *lessons,
			  struct op_space_id id, struct op_large_frame frame)
{
	struct op_taught_space *space = slot_for(lessons, id.program);
	struct op_large_frame *smallest = space->large_frames;

	if (space->id.program != id.program)
		return;
	for (size_t i = 0; i < OP_LARGE_FRAMES; i++)
		if (!memcmp(&space->large_frames[i], &frame, sizeof(frame)))
			return;
	op_forget_large_frames(lessons, id, frame.start, frame.size);
	for (size_t i = 1; i < OP_LARGE_FRAMES; i++)
		if (space->large_frames[i].size < smallest->size)
			smallest = &space->large_frames[i];
	*smallest = frame;
}

void op_distrust_roots(const struct op_lessons *lessons, struct op_space_id id)
{
	struct op_taught_space *space = slot_for(lessons, id.program);

	if (space->id.program == id.program)
		space->has_false_roots = true;
}

#include "libop/collect/op_user_stack.h"

#include "libop/unwind/op_rules.h"

enum {
	GENERATED_BEFORE = 512
};

struct walker {
	struct op_frames *frames;
	const struct op_record *record;
	const struct op_cpu *cpu;
	struct op_sighting sighting;
};

static uint64_t function_at(const struct op_profile *profile,
			    const struct op_site *site)
{
	uint32_t function = profile->frames.items[site->frame].key.function;

	return function == OP_NONE ?
		       site->key.address :
		       profile->functions.items[function].key.start;
}

static struct op_error *find_rule(struct walker *walker, struct op_site *site,
				  bool is_return, Dwarf_Frame **row)
{
	struct op_image_cache *images = &walker->frames->images;
	struct op_image *image = walker->sighting.backing->image;

	if (image->loads.count)
		OP_TRY(op_image_cache_index(images, &walker->sighting));
	if (!op_quarantine_enter(images->quarantine, image->path)) {
		site->rule = (struct op_rule){ .flags = OP_RULE_ENDS_CALL };
		return NULL;
	}
	struct op_error *err =
		op_rules_find(image, images->search, walker->cpu,
			      function_at(walker->frames->profile, site),
			      site->key.address, is_return, &site->rule);

	if (!err && site->rule.kind >= OP_RULE_GENERAL)
		err = op_rules_row(image, images->search, site->key.address,
				   row);
	op_quarantine_leave(images->quarantine);
	site->has_rule = true;
	return err;
}

static struct op_error *find_site(struct walker *walker, uint64_t address,
				  bool is_return, struct op_walk_site *ret)
{
	struct op_sighting *sighting = &walker->sighting;
	struct op_site *site;

	OP_TRY(op_frames_find(walker->frames, sighting, address,
			      walker->record->time, is_return, &site,
			      &ret->frame));
	if (!site) {
		ret->kind =
			sighting->backing ? OP_SITE_GENERATED : OP_SITE_NO_CODE;
		return NULL;
	}
	ret->row = NULL;
	if (!site->has_rule || site->rule.kind >= OP_RULE_GENERAL)
		OP_TRY(find_rule(walker, site, is_return, &ret->row));
	ret->kind = OP_SITE_IMAGE;
	ret->rule = site->rule;
	return NULL;
}

static struct op_error *find(void *context, uint64_t address, bool is_return,
			     struct op_walk_site *ret)
{
	struct walker *walker = context;
	const struct op_process *process = walker->sighting.process;
	uint32_t flush = walker->frames->flush;
	struct op_recent_call *call =
		&walker->frames
			 ->calls[(address ^ address >> 11) % OP_RECENT_CALLS];

	if (is_return && call->address == address && call->flush == flush &&
	    call->serial == process->serial && call->mmaps == process->mmaps) {
		*ret = (struct op_walk_site){ OP_SITE_IMAGE, call->frame,
					      call->rule, NULL };
		return NULL;
	}
	OP_TRY(find_site(walker, address, is_return, ret));
	if (is_return && ret->kind == OP_SITE_IMAGE &&
	    ret->rule.kind < OP_RULE_GENERAL)
		*call = (struct op_recent_call){
			address,	flush,	    process->serial,
			process->mmaps, ret->frame, ret->rule
		};
	return NULL;
}

static struct op_error *make_room_for_calls(struct op_frames *frames)
{
	size_t size = OP_RECENT_CALLS * sizeof(*frames->calls);

	frames->calls = aligned_alloc(sizeof(*frames->calls), size);
	if (!frames->calls)
		return op_error_nomem();
	memset(frames->calls, 0, size);
	return NULL;
}

static bool is_code(void *context, uint64_t address)
{
	const struct walker *walker = context;

	return op_maps_find(&walker->sighting.process->maps, address);
}

static struct op_code_window
read_generated(void *context, uint64_t address,
	       unsigned char bytes[OP_CODE_BEFORE + OP_CODE_AFTER])
{
	struct walker *walker = context;
	const struct op_mapping *mapping =
		op_maps_find(&walker->sighting.process->maps, address);
	struct op_code_window code = { .bytes = bytes,
				       .is_generated = true,
				       .address = address };
	const struct op_code_view view = op_jit_frames_code(
		&walker->frames->jit, &walker->sighting, walker->record->time);

	if (!mapping)
		return code;
	size_t before =
		OP_MIN(address - mapping->start, (uint64_t)GENERATED_BEFORE);
	size_t size = op_code_read(&view, address - before, bytes,
				   before + OP_CODE_AFTER);

	if (size > before) {
		code.at = before;
		code.size = size;
	}
	return code;
}

static const struct op_cpu *cpu_of(const struct op_past *past, uint64_t abi)
{
	if (!past)
		return op_cpu_of_host(abi);
	if (abi == PERF_SAMPLE_REGS_ABI_64)
		return past->wide_cpu;
	return abi == PERF_SAMPLE_REGS_ABI_32 ? past->narrow_cpu : NULL;
}

struct op_error *
op_user_stack_walk(struct op_frames *frames, const struct op_process *process,
		   const struct op_record *record, uint32_t max_depth,
		   struct op_numbers *walked, enum op_walk_end *end)
{
	static const struct op_stack_copy no_copy = {};
	const struct op_sample_record *sample = &record->sample;
	struct walker walker = { frames,
				 record,
				 cpu_of(frames->images.broker->past,
					sample->abi),
				 { process, record->tid, NULL } };
	const struct op_walk_host host = { find, is_code, read_generated,
					   &walker };
	struct op_walk walk;

	if (!walker.cpu || !sample->registers)
		return NULL;
	if (!frames->calls)
		OP_TRY(make_room_for_calls(frames));
	walk.host = &host;
	walk.cpu = walker.cpu;
	walk.copy = sample->stack ? sample->stack : &no_copy;
	walk.trail = &frames->trails[record->tid % OP_COUNT_OF(frames->trails)];
	walk.in_kernel = sample->in_kernel;
	walk.max_frames = max_depth;
	op_cpu_load(walker.cpu, sample->registers, sample->register_mask,
		    &walk.registers);
	return op_walk(&walk, walked, end);
}

#include "libop/collect/op_walk_sites.h"

#include "libop/unwind/op_rules.h"

enum {
	GENERATED_BEFORE = 512
};

static uint64_t function_at(const struct op_profile *profile,
			    const struct op_site *site)
{
	uint32_t function = profile->frames.items[site->frame].key.function;

	return function == OP_NONE ?
		       site->key.address :
		       profile->functions.items[function].key.start;
}

static struct op_error *find_rule(struct op_walk_sites *sites,
				  struct op_site *site, bool is_return,
				  Dwarf_Frame **row)
{
	struct op_image_cache *images = &sites->frames->images;
	struct op_image *image = sites->sighting.backing->image;

	if (image->loads.count)
		OP_TRY(op_image_cache_index(images, &sites->sighting));
	if (!op_quarantine_enter(images->quarantine, image->path)) {
		site->rule = (struct op_rule){ .flags = OP_RULE_ENDS_CALL };
		return NULL;
	}
	struct op_error *err =
		op_rules_find(image, images->search, sites->cpu,
			      function_at(sites->frames->profile, site),
			      site->key.address, is_return, &site->rule);

	if (!err && site->rule.kind >= OP_RULE_GENERAL)
		err = op_rules_row(image, images->search, site->key.address,
				   row);
	op_quarantine_leave(images->quarantine);
	site->has_rule = true;
	return err;
}

static uint64_t place_of(struct op_walk_sites *sites, bool is_generated)
{
	struct op_backing *backing = sites->sighting.backing;

	if (!sites->frames->lessons || !backing)
		return 0;
	uint32_t before = backing->taught_as;
	uint64_t place = op_lessons_place(sites->frames->lessons, backing,
					  is_generated, sites->sighting.offset);

	sites->marked_mapping |= backing->taught_as != before;
	return place;
}

static void teach(const struct op_walk_sites *sites, const struct op_site *site,
		  uint64_t place)
{
	const struct op_lessons *lessons = sites->frames->lessons;
	struct op_image *image = sites->sighting.backing->image;
	struct op_lesson lesson = { place, 0, 1,
				    site->key.variant ? OP_FOR_CALLS :
							OP_FOR_INTERRUPTED,
				    site->rule };

	if (!op_rule_is_teachable(&site->rule) ||
	    op_knows_rule(lessons, place, lesson.uses))
		return;
	uint64_t address = site->key.address;
	struct op_extent extent = op_rules_extent(
		image, function_at(sites->frames->profile, site), address);

	if (extent.end) {
		lesson.before = address - extent.start;
		lesson.after = extent.end - address;
		lesson.uses = OP_FOR_CALLS | OP_FOR_INTERRUPTED;
	}
	op_teach_rule(lessons, &lesson, sites->record->time);
}

/* @site is NULL outside images. */
static struct op_error *find_frame(struct op_walk_sites *sites,
				   uint64_t address, bool is_return,
				   struct op_site **site,
				   struct op_walk_site *ret)
{
	OP_TRY(op_frames_find(sites->frames, &sites->sighting, address,
			      sites->record->time, is_return, site,
			      &ret->frame));
	ret->kind = *site		    ? OP_SITE_IMAGE :
		    sites->sighting.backing ? OP_SITE_GENERATED :
					      OP_SITE_NO_CODE;
	ret->place = place_of(sites, !*site);
	ret->hides_caller = false;
	if (ret->kind != OP_SITE_GENERATED)
		return NULL;
	return op_jit_frames_hides_caller(&sites->frames->jit, &sites->sighting,
					  address, sites->record->time,
					  sites->cpu->convention.word_size ==
						  sizeof(uint64_t),
					  &ret->hides_caller);
}

static struct op_error *locate(void *context, uint64_t address,
			       struct op_walk_site *ret)
{
	struct op_site *site;

	return find_frame(context, address, false, &site, ret);
}

static struct op_error *find_site(struct op_walk_sites *sites, uint64_t address,
				  bool is_return, struct op_walk_site *ret)
{
	struct op_site *site;

	OP_TRY(find_frame(sites, address, is_return, &site, ret));
	sites->met_missed |= ret->place && sites->missed - address <= 2;
	if (!site)
		return NULL;
	ret->row = NULL;
	if (!site->has_rule || site->rule.kind >= OP_RULE_GENERAL)
		OP_TRY(find_rule(sites, site, is_return, &ret->row));
	if (sites->met_missed && ret->place)
		teach(sites, site, ret->place);
	ret->rule = site->rule;
	return NULL;
}

static struct op_error *find(void *context, uint64_t address, bool is_return,
			     struct op_walk_site *ret)
{
	struct op_walk_sites *sites = context;
	const struct op_process *process = sites->sighting.process;
	uint32_t flush = sites->frames->flush;
	struct op_recent_call *call =
		&sites->frames
			 ->calls[(address ^ address >> 11) % OP_RECENT_CALLS];

	if (is_return && call->address == address && call->flush == flush &&
	    call->serial == process->serial && call->mmaps == process->mmaps &&
	    address + 1 != sites->missed) {
		*ret = (struct op_walk_site){ .kind = OP_SITE_IMAGE,
					      .frame = call->frame,
					      .rule = call->rule,
					      .place = call->place };
		return NULL;
	}
	OP_TRY(find_site(sites, address, is_return, ret));
	if (is_return && ret->kind == OP_SITE_IMAGE &&
	    ret->rule.kind < OP_RULE_GENERAL)
		*call = (struct op_recent_call){
			address,    flush,     process->serial, process->mmaps,
			ret->frame, ret->rule, ret->place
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
	const struct op_walk_sites *sites = context;

	return op_maps_find(&sites->sighting.process->maps, address);
}

static struct op_code_window
read_generated(void *context, uint64_t address,
	       unsigned char bytes[OP_CODE_BEFORE + OP_CODE_AFTER])
{
	struct op_walk_sites *sites = context;
	const struct op_mapping *mapping =
		op_maps_find(&sites->sighting.process->maps, address);
	struct op_code_window code = { .bytes = bytes,
				       .is_generated = true,
				       .address = address };
	const struct op_code_view view = op_jit_frames_code(
		&sites->frames->jit, &sites->sighting, sites->record->time);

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

struct op_error *op_walk_sites_host(struct op_walk_sites *sites,
				    struct op_walk_host *ret)
{
	*ret = (struct op_walk_host){ find, locate, is_code, read_generated,
				      sites };
	return sites->frames->calls ? NULL : make_room_for_calls(sites->frames);
}

#include "libop/query/op_naming.h"

#include "libop/fleet/op_fleet_code.h"
#include "libop/image/op_kernel_file.h"
#include "libop/query/op_image_files.h"
#include "libop/query/op_images.h"
#include "libutil/op_sort.h"

/* One image, and its frames that counts refer to. */
struct job {
	struct op_profile *profile;
	const struct op_naming *naming;
	const uint64_t *samples; /* of each of the profile's frames */
	uint64_t total;
	struct op_unnamed_tally *tally;
	uint32_t image;
	const struct op_sort_entry *frames;
	size_t frame_count;
};

OP_DEFINE_VECTOR(sort_entries, struct op_sort_entry);

static struct op_image_info *image_of(const struct job *job)
{
	return &job->profile->images.items[job->image];
}

static struct op_frame *frame_of(const struct job *job, size_t i)
{
	return &job->profile->frames.items[job->frames[i].item];
}

static bool has_unnamed_frames(const struct job *job)
{
	for (size_t i = 0; i < job->frame_count; i++)
		if (!op_frame_is_named(job->profile, frame_of(job, i)))
			return true;
	return false;
}

static struct op_unnamed_image count_unnamed(const struct job *job)
{
	struct op_unnamed_image unnamed = { .image = job->image };

	for (size_t i = 0; i < job->frame_count; i++)
		if (!op_frame_is_named(job->profile, frame_of(job, i)))
			unnamed.samples += job->samples[job->frames[i].item];
	if (unnamed.samples)
		unnamed.percent =
			100 * (double)unnamed.samples / (double)job->total;
	return unnamed;
}

static struct op_error *set_function(const struct job *job,
				     struct op_frame *frame, op_string name,
				     uint64_t start, uint64_t size)
{
	struct op_function function = { { job->image, name, start, size, 0 } };

	return op_table_intern(&job->profile->functions, &function,
			       &frame->key.function);
}

/* The named functions that recordings stored for this build, by start. */
static struct op_error *stored_functions(const struct job *job,
					 struct sort_entries *functions)
{
	const struct op_profile *profile = job->profile;

	for (size_t i = 0; i < profile->functions.count; i++) {
		const struct op_function *function =
			&profile->functions.items[i];
		const struct op_image_info *source =
			&profile->images.items[function->key.image];
		struct op_sort_entry entry = { function->key.start, i };

		if (function->key.name &&
		    source->key.kind == image_of(job)->key.kind &&
		    op_image_vouches(source, image_of(job)))
			OP_TRY(op_vector_push(functions, entry));
	}
	return op_sort(functions->items, functions->count);
}

static struct op_error *borrow_names(const struct job *job)
{
	op_auto(vector) struct sort_entries functions = {};

	OP_TRY(stored_functions(job, &functions));
	for (size_t i = 0; functions.count && i < job->frame_count; i++) {
		struct op_frame *frame = frame_of(job, i);

		if (op_frame_is_named(job->profile, frame))
			continue;
		size_t below = op_sorted_after(functions.items, functions.count,
					       frame->key.address);

		if (!below)
			continue;
		struct op_function found =
			job->profile->functions
				.items[functions.items[below - 1].item];

		if (frame->key.address - found.key.start < found.key.size)
			OP_TRY(set_function(job, frame, found.key.name,
					    found.key.start, found.key.size));
	}
	return NULL;
}

/* All or nothing, since an image's addresses are all of one kind. */
static void turn_offsets_into_addresses(struct job *job,
					const struct op_elf *binary)
{
	size_t count;
	const struct op_elf_load *loads = op_elf_loads(binary, &count);
	uint64_t address;

	for (size_t i = 0; i < job->frame_count; i++)
		if (!op_elf_address(loads, count, frame_of(job, i)->key.address,
				    &address))
			return;
	for (size_t i = 0; i < job->frame_count; i++)
		op_elf_address(loads, count, frame_of(job, i)->key.address,
			       &frame_of(job, i)->key.address);
	uint32_t twin = op_image_principal(job->profile, job->image);

	if (twin == job->image)
		image_of(job)->key.kind = OP_IMAGE_FILE;
	for (size_t i = 0; i < job->frame_count; i++)
		frame_of(job, i)->key.image = twin;
	job->image = twin;
}

static bool find_better(const struct job *job, struct op_symbols *symbols,
			const struct op_frame *frame, struct op_symbol *ret)
{
	if (frame->key.function == OP_NONE)
		return op_symbols_find(symbols, frame->key.address, ret);
	uint64_t address = frame->key.address;

	if (address == OP_FLEET_NO_ADDRESS)
		address = job->profile->functions.items[frame->key.function]
				  .key.start;
	return op_symbols_find_name(symbols, address, ret);
}

/* A richer source names every frame, so that no function gets two aliases. */
static struct op_error *apply_symbols(const struct job *job,
				      struct op_symbols *symbols, bool richer)
{
	for (size_t i = 0; i < job->frame_count; i++) {
		struct op_frame *frame = frame_of(job, i);
		bool named = op_frame_is_named(job->profile, frame);
		struct op_symbol symbol;
		op_string name;

		if ((named && !richer) ||
		    !find_better(job, symbols, frame, &symbol))
			continue;
		OP_TRY(op_strings_intern(&job->profile->strings, symbol.name,
					 &name));
		OP_TRY(set_function(job, frame, name, symbol.start,
				    symbol.size));
	}
	return NULL;
}

/* The kernel goes by the file that names it, unless that is a bare build-id. */
static struct op_error *adopt_vmlinux(const struct job *job,
				      const struct op_symbols *symbols)
{
	const char *path = op_symbols_path(symbols);

	image_of(job)->link_base = op_symbols_link_base(symbols);
	return op_strings_intern(&job->profile->strings,
				 strstr(path, "/.build-id/") ? "vmlinux" : path,
				 &image_of(job)->key.path);
}

static struct op_error *name_from_files(struct job *job,
					struct op_symbols *symbols)
{
	if (image_of(job)->key.kind == OP_IMAGE_FILE_OFFSETS &&
	    op_symbols_binary(symbols))
		turn_offsets_into_addresses(job, op_symbols_binary(symbols));
	struct op_image_info *image = image_of(job);
	uint32_t source = op_symbols_source(symbols);

	if (image->key.kind == OP_IMAGE_FILE_OFFSETS)
		return NULL;
	OP_TRY(apply_symbols(job, symbols, source > image->names));
	if (source <= image->names || !op_symbols_path(symbols))
		return NULL;
	op_notify(&job->naming->verbose, "%s is named from %s",
		  op_profile_text(job->profile, image->key.path),
		  op_symbols_path(symbols));
	image->names = source;
	image->problem = 0;
	return image->key.kind == OP_IMAGE_KERNEL ?
		       adopt_vmlinux(job, symbols) :
		       NULL;
}

static bool names_a_kernel(const struct op_search *search)
{
	op_for_each (file, &search->files)
		if (op_is_kernel_file(*file))
			return true;
	return false;
}

static bool is_worth_a_search(const struct job *job)
{
	const struct op_image_info *image = image_of(job);

	if (!op_image_may_have_files(image))
		return false;
	/* An earlier run in the session may have had a poorer source. */
	if (image->names == OP_NAMES_COMPLETE)
		return has_unnamed_frames(job) &&
		       (op_unnamed_is_listed(job->tally, count_unnamed(job)) ||
			op_image_matters(job->profile, image, true));
	/* A vmlinux that the user names also brings the true addresses. */
	return has_unnamed_frames(job) || (image->key.kind == OP_IMAGE_KERNEL &&
					   names_a_kernel(job->naming->search));
}

static struct op_error *name_image(struct job *job)
{
	op_auto(symbols) struct op_symbols *symbols = NULL;

	if (image_of(job)->key.kind == OP_IMAGE_MARKER)
		return NULL;
	if (image_of(job)->key.kind == OP_IMAGE_ANONYMOUS)
		return op_unnamed_add_range(job->tally, count_unnamed(job));
	if (is_worth_a_search(job)) {
		OP_TRY(op_image_open_symbols(job->profile, image_of(job),
					     job->naming->search, &symbols));
		OP_TRY(name_from_files(job, symbols));
	}
	if (op_image_may_have_files(image_of(job)) && has_unnamed_frames(job))
		OP_TRY(borrow_names(job));
	return op_unnamed_add(job->tally, count_unnamed(job), symbols);
}

/* The frames on the stacks of counts, by image. Filtering leaves others. */
static struct op_error *list_frames(const struct op_profile *profile,
				    struct sort_entries *frames)
{
	op_auto(free) bool *stack_seen = calloc(profile->stacks.count, 1);
	op_auto(free) bool *frame_seen = calloc(profile->frames.count, 1);

	if (!stack_seen || !frame_seen)
		return op_error_nomem();
	op_for_each (count, &profile->counts)
		for (uint32_t at = count->key.stack;
		     at != OP_NONE && !stack_seen[at];
		     at = profile->stacks.items[at].key.caller) {
			stack_seen[at] = true;
			frame_seen[profile->stacks.items[at].key.frame] = true;
		}
	OP_TRY(op_vector_reserve(frames, profile->frames.count));
	for (size_t i = 0; i < profile->frames.count; i++)
		if (frame_seen[i])
			frames->items[frames->count++] = (struct op_sort_entry){
				profile->frames.items[i].key.image, i
			};
	return op_sort(frames->items, frames->count);
}

struct op_error *op_name_frames(struct op_profile *profile,
				const struct op_naming *naming,
				struct op_unnamed *unnamed)
{
	if (!profile->counts.count)
		return NULL;
	op_auto(vector) struct sort_entries frames = {};
	op_auto(free) uint64_t *samples =
		calloc(profile->frames.count, sizeof(*samples));
	op_auto(unnamed_tally) struct op_unnamed_tally tally = {
		.profile = profile,
		.listed_from = naming->listed_from,
		.list = unnamed
	};
	struct job job = { .profile = profile,
			   .tally = &tally,
			   .naming = naming,
			   .samples = samples };

	if (!samples)
		return op_error_nomem();
	op_for_each (count, &profile->counts) {
		samples[op_count_frame(profile, count) -
			profile->frames.items] += count->samples;
		job.total += count->samples;
	}
	OP_TRY(list_frames(profile, &frames));
	for (size_t at = 0; at < frames.count; at += job.frame_count) {
		job.image = frames.items[at].key;
		job.frames = frames.items + at;
		job.frame_count =
			op_sorted_after(frames.items, frames.count, job.image) -
			at;
		OP_TRY(name_image(&job));
	}
	OP_TRY(op_unnamed_finish(&tally));
	op_table_reindex(&profile->frames);
	op_table_reindex(&profile->images);
	return NULL;
}

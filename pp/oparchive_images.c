/* The binaries and debug files that a profile needs. */

#include "libop/image/op_archive.h"
#include "libop/query/op_image_files.h"
#include "libop/query/op_images.h"
#include "libutil/op_progress.h"
#include "libutil/op_sort.h"
#include "pp/oparchive.h"

struct job {
	struct archive *archive;
	const struct op_profile *profile;
	const struct op_source_search *sources; /* or NULL */
	struct op_search search; /* borrowed, with us for its visitor */
	bool *sampled; /* for each function */
	struct op_error *failure; /* to write a file */
};

static void op_drop_job(struct job *job)
{
	free(job->sampled);
	op_error_destroy(job->failure);
}

/* The readers of DWARF go on after any error but that of memory. */
static struct op_error *add_file(void *context, const char *place,
				 struct op_elf *elf)
{
	struct job *job = context;

	if (!job->failure)
		job->failure = archive_add_elf(job->archive, place, elf);
	return NULL;
}

static void tell_missing(struct op_error *why)
{
	if (why)
		op_notify_error(&op_cli_stderr,
				op_error_wrap(why, "not archived"));
}

/* The kernel's own code, generated code and markers never had a file. */
static bool had_file(const struct op_image_info *image)
{
	return op_image_is_file(image) || image->key.kind == OP_IMAGE_KERNEL ||
	       image->key.kind == OP_IMAGE_MODULE;
}

static struct op_error *find_split_units(struct op_source_lines *lines,
					 const struct op_numbers *frames)
{
	op_auto(vector) OP_VECTOR(struct op_code_address) addresses = {};
	op_auto(free) struct op_source_chain *chains =
		calloc(frames->count, sizeof(*chains));

	if (!chains)
		return op_error_nomem();
	op_for_each (position, frames) {
		const struct op_frame *frame =
			&lines->profile->frames.items[*position];

		OP_TRY(op_vector_push(
			&addresses,
			(struct op_code_address){ frame->key.image,
						  frame->key.address }));
	}
	return op_source_lines_find(lines, addresses.items, addresses.count,
				    OP_LINES_AND_INLINES, chains);
}

/* The visitor meets each further file as it is opened. */
static struct op_error *follow_dwarf(struct job *job,
				     struct op_source_lines *lines,
				     uint32_t image,
				     const struct op_numbers *frames)
{
	op_auto(annotated_files) struct op_annotated_files files = {
		.lines = lines,
		.search = job->sources,
		.notifier = &(struct op_notifier){},
	};
	struct op_lines *dwarf = NULL;

	OP_TRY(op_source_lines_dwarf(lines, image, &dwarf));
	if (op_lines_may_be_split(dwarf))
		OP_TRY(find_split_units(lines, frames));
	if (job->sources)
		OP_TRY(archive_sources(job->archive, &files, frames,
				       job->sampled));
	return NULL;
}

/* Most libraries have no debug file at hand, which is worth no line each. */
static struct op_error *tell_shortfall(struct op_source_lines *lines,
				       uint32_t image,
				       const struct op_symbols *symbols)
{
	const struct op_profile *profile = lines->profile;
	const struct op_image_info *info = &profile->images.items[image];
	struct op_lines *dwarf = NULL;

	OP_TRY(op_source_lines_dwarf(lines, image, &dwarf));
	if (!op_symbols_binary(symbols) && had_file(info))
		tell_missing(op_symbols_explain_missing(
			symbols, "has no binary to disassemble"));
	else if (op_lines_has_dwarf(dwarf) ||
		 (had_file(info) && op_image_matters(profile, info, false)))
		tell_missing(op_lines_explain(dwarf));
	return NULL;
}

static struct op_error *add_image(struct job *job, uint32_t image,
				  const struct op_numbers *frames)
{
	const struct op_image_info *info = &job->profile->images.items[image];
	op_auto(source_lines) struct op_source_lines lines = {
		.profile = job->profile, .search = &job->search
	};
	struct op_symbols *symbols = NULL;

	OP_TRY(op_source_lines_symbols(&lines, image, &symbols));
	if (!symbols && had_file(info))
		op_notify(
			&op_cli_stderr,
			"not archived: %s, as no file can be proved to be of its build",
			op_profile_text(job->profile, info->key.path));
	if (!symbols)
		return NULL;
	OP_TRY(op_archive_visit_build(symbols, &job->search));
	OP_TRY(follow_dwarf(job, &lines, image, frames));
	OP_TRY(op_take(&job->failure));
	return tell_shortfall(&lines, image, symbols);
}

/* At its path, a file would be open to all the images that claim its id. */
static bool is_disputed(const struct op_profile *profile,
			const struct op_image_info *image)
{
	op_for_each (other, &profile->images)
		if (other->key.path == image->key.path &&
		    !op_image_vouches(image, other) &&
		    other->key.id == image->key.id)
			return true;
	return false;
}

/* As in OProfile's archives. Reports go by id, and do without these. */
static struct op_error *link_binaries(const struct job *job,
				      const struct op_numbers *images)
{
	const struct op_profile *profile = job->profile;

	op_for_each (position, images) {
		const struct op_image_info *image =
			&profile->images.items[*position];
		op_auto(free) char *place = op_archive_place(
			op_profile_text(profile, image->key.id),
			image->key.owner, OP_ARCHIVE_BINARY);

		if (!place)
			return op_error_nomem();
		if (image->key.kind == OP_IMAGE_FILE &&
		    !is_disputed(profile, image))
			archive_add_link(
				job->archive, place,
				op_profile_text(profile, image->key.path));
	}
	return NULL;
}

/* @order lists the frames in use, by image. */
static struct op_error *
add_images(struct job *job, const struct op_sort_entry *order, size_t count)
{
	op_auto(progress) struct op_progress progress =
		op_progress_begin("Copying files", count);
	op_auto(vector) struct op_numbers frames = {}, images = {};

	for (size_t at = 0; at < count;) {
		uint32_t image = order[at].key;

		op_progress_update(&progress, at);
		for (frames.count = 0; at < count && order[at].key == image;
		     at++)
			OP_TRY(op_vector_push(&frames, order[at].item));
		OP_TRY(add_image(job, image, &frames));
		OP_TRY(op_vector_push(&images, image));
	}
	return link_binaries(job, &images);
}

struct op_error *archive_images(struct archive *archive,
				const struct op_profile *profile,
				const struct op_search *search,
				const struct op_source_search *sources)
{
	op_auto(job) struct job job = { archive,
					profile,
					sources,
					*search,
					calloc(profile->functions.count + 1,
					       sizeof(bool)),
					NULL };
	op_auto(vector) struct op_numbers used = {};
	op_auto(vector) OP_VECTOR(struct op_sort_entry) order = {};

	if (!job.sampled)
		return op_error_nomem();
	job.search.visitor = (struct op_archive_visitor){ add_file, &job };
	job.search.shows_progress = false;
	op_for_each (count, &profile->counts)
		if (op_count_frame(profile, count)->key.function != OP_NONE)
			job.sampled[op_count_frame(profile, count)
					    ->key.function] = true;
	OP_TRY(op_used_frames(profile, true, &used));
	op_for_each (frame, &used)
		OP_TRY(op_vector_push(
			&order, (struct op_sort_entry){
					profile->frames.items[*frame].key.image,
					*frame }));
	OP_TRY(op_sort(order.items, order.count));
	return add_images(&job, order.items, order.count);
}

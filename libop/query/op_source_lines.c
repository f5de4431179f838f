#include "libop/query/op_source_lines.h"

#include <inttypes.h>

#include "libop/query/op_image_files.h"
#include "libop/query/op_images.h"
#include "libutil/op_sort.h"

struct op_image_source {
	struct op_symbols *symbols;
	struct op_lines *dwarf;
	bool asked, gave_a_line;
};

void op_source_lines_clear(struct op_source_lines *lines)
{
	for (size_t i = 0; i < lines->image_count; i++) {
		op_drop_lines(&lines->images[i].dwarf);
		op_drop_symbols(&lines->images[i].symbols);
	}
	free(op_take(&lines->images));
	lines->image_count = 0;
}

struct op_error *op_source_lines_symbols(struct op_source_lines *lines,
					 uint32_t image,
					 struct op_symbols **ret)
{
	const struct op_profile *profile = lines->profile;
	const struct op_image_info *info = &profile->images.items[image];

	if (!lines->images) {
		lines->images =
			calloc(profile->images.count, sizeof(*lines->images));
		if (!lines->images)
			return op_error_nomem();
		lines->image_count = profile->images.count;
	}
	struct op_image_source *source = &lines->images[image];

	/* Offsets that naming could not turn into addresses mean nothing. */
	if (!source->symbols && op_image_may_have_files(info) &&
	    info->key.kind != OP_IMAGE_FILE_OFFSETS)
		OP_TRY(op_image_open_symbols(profile, info, lines->search,
					     &source->symbols));
	*ret = source->symbols;
	return NULL;
}

static struct op_error *open_dwarf(struct op_source_lines *lines,
				   uint32_t image)
{
	struct op_symbols *symbols = NULL;

	OP_TRY(op_source_lines_symbols(lines, image, &symbols));
	struct op_image_source *source = &lines->images[image];

	source->asked = true;
	if (!symbols || source->dwarf)
		return NULL;
	return op_lines_open(symbols, lines->search, &source->dwarf);
}

struct op_error *op_source_lines_dwarf(struct op_source_lines *lines,
				       uint32_t image, struct op_lines **ret)
{
	OP_TRY(open_dwarf(lines, image));
	*ret = lines->images[image].dwarf;
	return NULL;
}

/* Look up the @count @addresses that @order lists, all of one image. */
static struct op_error *find_in_image(struct op_image_source *source,
				      const struct op_code_address *addresses,
				      const struct op_sort_entry *order,
				      size_t count, enum op_lines_detail detail,
				      struct op_source_chain *chains)
{
	op_auto(free) uint64_t *own = calloc(count, sizeof(*own));
	op_auto(free) struct op_source_chain *found =
		calloc(count, sizeof(*found));

	if (!own || !found)
		return op_error_nomem();
	for (size_t i = 0; i < count; i++)
		own[i] = addresses[order[i].item].address;
	if (source->dwarf)
		OP_TRY(op_lines_find(source->dwarf, own, count, detail, found));
	for (size_t i = 0; i < count; i++) {
		chains[order[i].item] = found[i];
		source->gave_a_line |= found[i].count && found[i].places->file;
	}
	return NULL;
}

struct op_error *op_source_lines_find(struct op_source_lines *lines,
				      const struct op_code_address *addresses,
				      size_t count, enum op_lines_detail detail,
				      struct op_source_chain *chains)
{
	op_auto(free) struct op_sort_entry *order = NULL;

	if (count)
		OP_TRY(op_sort_positions(&addresses->image, sizeof(*addresses),
					 count, &order));
	for (size_t first = 0, end; first < count; first = end) {
		uint32_t image = order[first].key;

		end = op_sorted_after(order, count, image);
		OP_TRY(open_dwarf(lines, image));
		if (detail == OP_LINES_AND_INLINES &&
		    lines->images[image].dwarf)
			op_lines_expect_inlines(lines->images[image].dwarf);
	}
	for (size_t first = 0, end; first < count; first = end) {
		uint32_t image = order[first].key;

		end = op_sorted_after(order, count, image);
		OP_TRY(find_in_image(&lines->images[image], addresses,
				     order + first, end - first, detail,
				     chains));
	}
	return NULL;
}

struct op_error *op_source_lines_of_frames(struct op_source_lines *lines,
					   enum op_lines_detail detail,
					   bool callers,
					   struct op_source_chain **ret)
{
	const struct op_profile *profile = lines->profile;
	op_auto(vector) struct op_numbers used = {};

	OP_TRY(op_used_frames(profile, callers, &used));
	op_auto(free) struct op_code_address *addresses =
		calloc(used.count + 1, sizeof(*addresses));
	op_auto(free) struct op_source_chain *found =
		calloc(used.count + 1, sizeof(*found));
	op_auto(free) struct op_source_chain *chains =
		calloc(profile->frames.count + 1, sizeof(*chains));

	if (!addresses || !found || !chains)
		return op_error_nomem();
	for (size_t i = 0; i < used.count; i++) {
		const struct op_frame *frame =
			&profile->frames.items[used.items[i]];

		addresses[i] = (struct op_code_address){ frame->key.image,
							 frame->key.address };
	}
	OP_TRY(op_source_lines_find(lines, addresses, used.count, detail,
				    found));
	for (size_t i = 0; i < used.count; i++)
		chains[used.items[i]] = found[i];
	*ret = op_take(&chains);
	return NULL;
}

static struct op_error *why_no_lines(const struct op_source_lines *lines,
				     uint32_t image)
{
	const struct op_profile *profile = lines->profile;
	const struct op_lines *dwarf = lines->images[image].dwarf;
	const char *path =
		op_profile_text(profile, profile->images.items[image].key.path);

	if (profile->images.items[image].key.kind == OP_IMAGE_JIT)
		return op_error_new(
			OP_ERROR_MISSING,
			"%s is JIT code, of which only the names are kept",
			path);
	if (!dwarf)
		return op_error_new(
			OP_ERROR_MISSING,
			"%s has no file that can be proved to be of its build",
			path);
	return op_lines_explain(dwarf) ?:
					 op_error_hint(
						 op_error_new(
							 OP_ERROR_MISSING,
							 "the debug information of %s does not cover the sampled code",
							 path),
						 "compile all of it with -g");
}

static bool gave_no_lines(const struct op_source_lines *lines, size_t image)
{
	return lines->images[image].asked && !lines->images[image].gave_a_line;
}

/* Damage may cost an image only some of its lines, or its inlined calls. */
static void tell_of_damage(const struct op_source_lines *lines,
			   const struct op_notifier *notifier)
{
	for (size_t i = 0; i < lines->image_count; i++) {
		if (!lines->images[i].gave_a_line)
			continue;
		op_auto(error) struct op_error *err =
			op_lines_explain(lines->images[i].dwarf);

		if (err && err->kind == OP_ERROR_DATA)
			op_notify_error(
				notifier,
				op_error_wrap(
					op_take(&err),
					"some lines or inlined calls are missing"));
	}
}

struct op_error *op_source_lines_explain(const struct op_source_lines *lines,
					 double listed_from,
					 const struct op_notifier *notifier)
{
	size_t first = 0;

	tell_of_damage(lines, notifier);
	while (first < lines->image_count && !gave_no_lines(lines, first))
		first++;
	if (first == lines->image_count)
		return NULL;
	const struct op_profile *profile = lines->profile;
	op_auto(free) uint64_t *samples =
		calloc(profile->images.count + 1, sizeof(*samples));
	uint64_t total = 0;

	if (!samples)
		return op_error_nomem();
	op_for_each (count, &profile->counts) {
		const struct op_frame *frame = op_count_frame(profile, count);

		total += count->samples;
		if (op_frame_is_named(profile, frame))
			samples[frame->key.image] += count->samples;
	}
	for (size_t i = 0; total && i < lines->image_count; i++) {
		double percent = 100 * (double)samples[i] / (double)total;

		if (!gave_no_lines(lines, i) || !samples[i] ||
		    percent < listed_from ||
		    profile->images.items[i].key.kind == OP_IMAGE_MARKER)
			continue;
		op_notify_error(
			notifier,
			op_error_wrap(why_no_lines(lines, i),
				      "%" PRIu64
				      " samples (%.1f%%) have no source line",
				      samples[i], percent));
	}
	return NULL;
}

/* Reading a period of a session. */
#include <fcntl.h>
#include <inttypes.h>

#include "libop/db/op_entry.h"
#include "libop/db/op_envelope.h"
#include "libop/db/op_gaps.h"
#include "libop/db/op_session_view.h"
#include "libop/db/op_timeline.h"

struct reading {
	const struct op_session_reader *reader;
	struct op_period period;
	struct op_session_view view;
	struct op_session_summary summary;
	struct op_covers covers;
	struct op_period counted;
	uint64_t visited_samples; /* of the segment at hand */
	bool visitor_failed;
};

static void op_drop_reading(struct reading *reading)
{
	op_drop_session_view(&reading->view);
	op_vector_clear(&reading->covers);
}

static struct op_error *visit(void *context, struct op_profile *piece)
{
	struct reading *reading = context;
	struct op_session_summary *summary = &reading->summary;
	const struct op_session_reader *reader = reading->reader;

	if (reader->gap)
		OP_TRY(op_covers_add(&reading->covers, piece));
	OP_TRY(op_timeline_cut(piece, reading->period, &summary->accounted));
	if (piece->counts.count) {
		summary->resolution =
			OP_MAX(summary->resolution, piece->resolution);
		summary->merged_away |=
			piece->merged_away &
			~(reader->unwanted | reader->unwanted_unless_separated);
	}
	struct op_error *err = reader->visit(reader->context, piece);

	reading->visitor_failed = err != NULL;
	return err;
}

static struct op_error *visit_piece(void *context, struct op_profile *piece)
{
	struct reading *reading = context;

	op_for_each (count, &piece->counts)
		reading->visited_samples += count->samples;
	return visit(reading, piece);
}

static void cut_counts(struct reading *reading, struct op_profile *segment)
{
	bool timeless = reading->reader->unwanted & OP_DIMENSION_TIME;
	size_t kept = 0;

	op_for_each (count, &segment->counts) {
		struct op_period time =
			op_period_at(count->key.time, segment->resolution);

		if (!op_periods_overlap(time, reading->period))
			continue;
		op_period_join(&reading->counted, time);
		if (timeless)
			count->key.time = 0;
		segment->counts.items[kept++] = *count;
	}
	segment->counts.count = kept;
	segment->merged_away |= timeless ? OP_DIMENSION_TIME : 0;
}

static struct op_error *read_plain(struct reading *reading,
				   const struct op_session_view_file *file)
{
	const struct op_manifest_entry *entry = file->entry;
	bool whole = op_period_holds(
		reading->period,
		op_period_widen(entry->period, entry->resolution));
	uint32_t unwanted =
		reading->reader->unwanted & ~(whole ? 0 : OP_DIMENSION_TIME);
	op_auto(profile) struct op_profile segment = {};

	OP_TRY(op_entry_decode(&reading->view.manifest, entry, file->fd,
			       unwanted, &segment));
	if (!whole)
		cut_counts(reading, &segment);
	return visit(reading, &segment);
}

static uint32_t separated_dimensions(const struct op_profile *head)
{
	uint32_t dimensions = 0;

	op_for_each (run, &head->runs) {
		dimensions |= run->separation & OP_SEPARATE_CPU ?
				      OP_DIMENSION_CPU :
				      0;
		dimensions |= run->separation & OP_SEPARATE_THREAD ?
				      OP_DIMENSION_TID | OP_DIMENSION_TGID :
				      0;
	}
	return dimensions;
}

static struct op_error *read_volume(struct reading *reading,
				    const struct op_session_view_file *file)
{
	const struct op_session_reader *reader = reading->reader;
	op_auto(volume) struct op_volume volume = {};
	op_auto(profile) struct op_profile head = {};

	OP_TRY(op_entry_open_volume(&reading->view.manifest, file->entry,
				    file->fd, &volume, &head));
	const struct op_volume_reading how = {
		.period = reading->period,
		.unwanted =
			reader->unwanted | (reader->unwanted_unless_separated &
					    ~separated_dimensions(&head)),
		.visit = visit_piece,
		.context = reading,
		.counted = &reading->counted,
	};

	return op_volume_read(&volume, &head, &how);
}

static struct op_error *note_damage(struct reading *reading,
				    const struct op_manifest_entry *entry,
				    const struct op_error *err)
{
	const struct op_notifier *notifier = &reading->reader->notifier;
	uint64_t samples = entry->samples -
			   OP_MIN(reading->visited_samples, entry->samples);

	reading->summary.damaged_segments++;
	reading->summary.damaged_samples += samples;
	if (samples)
		op_notify(notifier,
			  "damaged segment %s; its %" PRIu64
			  " samples are left out",
			  err->message, samples);
	else
		op_notify(notifier, "damaged segment %s; it is left out",
			  err->message);
	return op_vector_push(
		&reading->covers,
		(struct op_cover){ .period = entry->period, .damaged = true });
}

static struct op_error *read_file(struct reading *reading,
				  struct op_session_view_file *file)
{
	const struct op_manifest_entry *entry = file->entry;
	op_auto(error) struct op_error *err =
		op_session_view_open(&reading->view, file);

	reading->summary.segments++;
	reading->summary.bytes += entry->bytes;
	reading->visited_samples = 0;
	if (!err)
		err = entry->level == OP_LEVEL_PLAIN ?
			      read_plain(reading, file) :
			      read_volume(reading, file);
	op_drop_fd(&file->fd);
	if (!err || reading->visitor_failed || err->kind == OP_ERROR_BUSY)
		return op_take(&err);
	err = op_error_wrap(err, "%s/%s", reading->view.path,
			    op_segment_name(entry).text);
	return op_is_damage(err) ? note_damage(reading, entry, err) :
				   op_take(&err);
}

static void report_oddities(const struct op_session_view *view,
			    const struct op_notifier *notifier)
{
	size_t segments = view->manifest.entries.count;
	/* A session's first segment is written just before its manifest. */
	bool starting = view->being_written && segments == 1;

	if (view->loss && !starting)
		op_notify(notifier,
			  "the manifest of %s is lost or damaged (%s), so its "
			  "segments were found by their names",
			  view->path, view->loss->message);
	if (!segments && (!faccessat(view->dir, "{root}", F_OK, 0) ||
			  !faccessat(view->dir, "{kern}", F_OK, 0)))
		op_notify(
			notifier,
			"%s holds OProfile's sample files, which " PACKAGE_NAME
			" does not read; record again",
			view->path);
}

/* The run being written is that of the newest segment, which may be too late.
 */
static bool sees_writer(const struct reading *reading)
{
	const struct op_manifest *manifest = &reading->view.manifest;
	size_t count = manifest->entries.count;

	return reading->view.being_written &&
	       (!count || manifest->entries.items[count - 1].period.begin <
				  reading->period.end);
}

static struct op_session_summary summarize(const struct reading *reading)
{
	struct op_session_size size = op_manifest_size(&reading->view.manifest);
	struct op_session_summary summary = reading->summary;

	summary.being_written = sees_writer(reading);
	summary.held = size.held;
	summary.held_samples = size.samples;
	summary.accounted = op_period_or_zero(summary.accounted);
	summary.widened = reading->reader->period;
	if (summary.widened.begin || summary.widened.end)
		op_period_join(&summary.widened, reading->counted);
	return summary;
}

struct op_error *op_session_read(const char *path,
				 const struct op_session_reader *reader,
				 struct op_session_summary *ret)
{
	op_auto(reading) struct reading reading = {
		.reader = reader,
		.period = reader->period.begin || reader->period.end ?
				  reader->period :
				  OP_ALL_TIME,
		.view = { .path = path, .dir = -1 },
		.summary.accounted = OP_NO_TIME,
		.counted = OP_NO_TIME,
	};

	OP_TRY(op_session_view_take(&reading.view, reading.period,
				    reader->gap != NULL));
	report_oddities(&reading.view, &reader->notifier);
	op_for_each (file, &reading.view.files)
		OP_TRY(read_file(&reading, file));
	if (reader->gap)
		OP_TRY(op_covers_report_gaps(&reading.covers, reading.period,
					     reader));
	*ret = summarize(&reading);
	return NULL;
}

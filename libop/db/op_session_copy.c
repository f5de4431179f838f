#include "libop/db/op_session_copy.h"

#include "libop/db/op_entry.h"
#include "libop/db/op_envelope.h"
#include "libop/db/op_session_view.h"
#include "libutil/op_copy.h"
#include "libutil/op_progress.h"

struct op_error *op_session_copy_all(struct op_session_copy *copy,
				     const char *path)
{
	op_auto(session_view) struct op_session_view view = { .path = path,
							      .dir = -1 };

	OP_TRY(op_session_view_take(&view, OP_ALL_TIME, false));
	op_auto(progress) struct op_progress progress =
		op_progress_begin("Copying samples", view.files.count);

	op_for_each (file, &view.files) {
		op_auto(error) struct op_error *err =
			op_session_view_open(&view, file);

		op_progress_update(&progress, file - view.files.items);
		/* Readers of the copy then tell of the same loss. */
		if (err && op_is_damage(err))
			continue;
		OP_TRY(op_take(&err));
		OP_TRY(op_copy_file(file->fd, copy->dir,
				    op_segment_name(file->entry).text));
		op_drop_fd(&file->fd);
	}
	copy->manifest = view.manifest;
	view.manifest = (struct op_manifest){};
	return NULL;
}

/*
 * Reading sums the accounts, which loses their times. It also gives stretches
 * only to the first piece of a volume, and a run without any would be taken to
 * have had no gaps.
 */
static struct op_error *mend_timeline(struct op_profile *profile)
{
	op_for_each (account, &profile->accounts) {
		account->key.time = profile->runs.items[account->key.run].begin;
		account->end = profile->runs.items[account->key.run].end;
	}
	op_table_reindex(&profile->accounts);
	if (profile->stretches.count)
		return NULL;
	for (size_t i = 0; i < profile->runs.count; i++) {
		int64_t end = profile->runs.items[i].end;

		OP_TRY(op_vector_push(&profile->stretches,
				      (struct op_stretch){ end, end, i }));
	}
	return NULL;
}

static struct op_error *append(struct op_session_copy *copy,
			       const struct op_profile *profile)
{
	struct op_manifest *manifest = &copy->manifest;
	size_t count = manifest->entries.count;
	struct op_manifest_entry last =
		count ? manifest->entries.items[count - 1] :
			(struct op_manifest_entry){};
	struct op_manifest_entry entry = { .first_flush = last.last_flush + 1,
					   .last_flush = last.last_flush + 1,
					   .clock = last.clock };
	struct op_segment_label label = { .first_flush = entry.first_flush,
					  .last_flush = entry.last_flush };
	op_auto(vector) struct op_buffer file = {};

	memcpy(label.session, manifest->session, sizeof(label.session));
	OP_TRY(op_segment_encode(profile, &label, &file));
	op_entry_describe(&entry, profile);
	if (!profile->runs.count) /* it only names code, and has no time */
		entry.period =
			(struct op_period){ last.period.end, last.period.end };
	entry.samples = label.samples;
	entry.bytes = file.count;
	OP_TRY(op_create_file(copy->dir, op_segment_name(&entry).text,
			      file.items, file.count, NULL));
	return op_vector_push(&manifest->entries, entry);
}

struct op_error *op_session_copy_add(struct op_session_copy *copy,
				     const struct op_profile *segment)
{
	op_auto(profile) struct op_profile used = {};

	OP_TRY(op_profile_merge(&used, segment, 0));
	if (!used.runs.count && !used.functions.count)
		return NULL;
	OP_TRY(mend_timeline(&used));
	return append(copy, &used);
}

struct op_error *op_session_copy_end_run(struct op_session_copy *copy,
					 const struct op_profile *profile,
					 uint32_t run)
{
	struct op_run end = profile->runs.items[run];
	const struct op_profile borrowed = {
		.resolution = profile->resolution,
		.strings = profile->strings,
		.runs = { .items = &end, .count = 1, .capacity = 1 }
	};

	end.monotonic_begin = op_time_after(
		end.monotonic_begin, op_time_between(end.begin, end.end));
	end.begin = end.end;
	end.finished |= true;
	return op_session_copy_add(copy, &borrowed);
}

struct op_error *op_session_copy_commit(const struct op_session_copy *copy)
{
	return op_manifest_store(copy->dir, &copy->manifest);
}

/*
 * The segments are opened before any is read, and if one has vanished by then,
 * all starts again.
 */
#include "libop/db/op_session_view.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "libop/db/op_entry.h"

enum {
	MAX_ATTEMPTS = 1000,
	MAX_HELD = 4096,
};

void op_drop_session_view(struct op_session_view *view)
{
	op_for_each (file, &view->files)
		op_drop_fd(&file->fd);
	op_vector_clear(&view->files);
	op_drop_fd(&view->dir);
	op_drop_manifest(&view->manifest);
	op_error_destroy(op_take(&view->loss));
}

static struct op_error *open_session(struct op_session_view *view)
{
	view->dir = open(view->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (view->dir >= 0)
		return NULL;
	int cause = errno;

	if (cause == ENOENT || cause == ENOTDIR)
		return op_error_new(OP_ERROR_MISSING, "there is no session %s",
				    view->path);
	struct op_error *err =
		op_error_os(cause, "cannot read session %s", view->path);

	if (cause == EACCES)
		return op_error_hint(err, "only the user who recorded it may "
					  "read it, so try sudo");
	return err;
}

static bool has_writer(int dir)
{
	struct flock lock = { .l_type = F_WRLCK, .l_whence = SEEK_SET };

	return !fcntl(dir, F_OFD_GETLK, &lock) && lock.l_type != F_UNLCK;
}

/* Whether @name in @dir is the file that @held is, or neither exists. */
static bool still_there(int held, int dir, const char *name)
{
	struct stat then, now;

	if (fstatat(dir, name, &now, 0) < 0)
		return held < 0;
	return !fstat(held, &then) && then.st_dev == now.st_dev &&
	       then.st_ino == now.st_ino;
}

static bool overlap(struct op_tickets a, struct op_tickets b)
{
	return a.least && b.least && a.least <= b.greatest &&
	       b.least <= a.greatest;
}

static bool holds_part_of(const struct op_manifest_entry *entry,
			  struct op_period period)
{
	struct op_period reach =
		op_period_widen(entry->period, entry->resolution);

	/* An entry may have no length, and still hold a run. */
	return reach.begin < period.end &&
	       OP_MAX(reach.end, op_time_after(entry->period.begin, 1)) >
		       period.begin;
}

/* Whether an end of @period lies in a gap between @entry and the next. */
static bool gap_follows(const struct op_manifest_entry *entry,
			struct op_period period)
{
	struct op_period gap = { entry[0].period.end, entry[1].period.begin };

	return op_time_between(gap.begin, gap.end) >= OP_SHORTEST_GAP &&
	       op_periods_overlap(gap, period);
}

static struct op_error *choose_files(struct op_session_view *view,
				     struct op_period period, bool neighbours)
{
	const struct op_manifest *manifest = &view->manifest;
	struct op_tickets held = {};
	bool after_gap = false;

	for (size_t i = 0; i < manifest->entries.count; i++) {
		const struct op_manifest_entry *entry =
			&manifest->entries.items[i];
		bool in_period = holds_part_of(entry, period);
		bool before_gap = neighbours &&
				  i + 1 < manifest->entries.count &&
				  gap_follows(entry, period);

		if (in_period)
			op_tickets_join(&held, entry->held);
		if (in_period || before_gap || after_gap ||
		    overlap(held, entry->redeemed))
			OP_TRY(op_vector_push(
				&view->files,
				(struct op_session_view_file){ entry, -1 }));
		after_gap = before_gap;
	}
	return NULL;
}

/* If not all can be held, the newest are, which are replaced the soonest. */
static bool hold_files(struct op_session_view *view)
{
	struct rlimit limit = {};
	size_t count = view->files.count;
	bool all = true;

	getrlimit(RLIMIT_NOFILE, &limit);
	size_t most = OP_MIN(limit.rlim_cur / 2, MAX_HELD);

	for (size_t i = count - OP_MIN(count, most); i < count; i++) {
		struct op_session_view_file *file = &view->files.items[i];

		all &= !op_failed(
			op_entry_open(view->dir, file->entry, &file->fd));
	}
	return all;
}

static struct op_error *load_manifest(struct op_session_view *view)
{
	struct op_error *err =
		op_manifest_load(view->dir, &view->manifest, &view->loss);

	return err ? op_error_wrap(err, "cannot read session %s", view->path) :
		     NULL;
}

/* What looks like damage is real only if nothing changed while we looked. */
static struct op_error *try_to_take(struct op_session_view *view,
				    struct op_period period, bool neighbours,
				    bool *consistent)
{
	OP_TRY(open_session(view));
	view->being_written = has_writer(view->dir);
	op_auto(fd) int manifest =
		openat(view->dir, OP_MANIFEST_NAME, O_PATH | O_CLOEXEC);

	OP_TRY(load_manifest(view));
	OP_TRY(choose_files(view, period, neighbours));
	bool whole =
		hold_files(view) && !view->loss && view->manifest.entries.count;

	view->being_written |= has_writer(view->dir);
	*consistent =
		whole || (still_there(manifest, view->dir, OP_MANIFEST_NAME) &&
			  still_there(view->dir, AT_FDCWD, view->path));
	return NULL;
}

static struct op_error *changed_meanwhile(const char *path)
{
	return op_error_hint(
		op_error_new(OP_ERROR_BUSY,
			     "session %s changed while it was read", path),
		"try again");
}

struct op_error *op_session_view_take(struct op_session_view *view,
				      struct op_period period, bool neighbours)
{
	for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
		bool consistent = false;

		OP_TRY(try_to_take(view, period, neighbours, &consistent));
		if (consistent)
			return NULL;
		op_drop_session_view(view);
	}
	return changed_meanwhile(view->path);
}

static bool was_replaced(const struct op_session_view *view,
			 const struct op_manifest_entry *entry)
{
	op_auto(manifest) struct op_manifest now = {};
	op_auto(error) struct op_error *loss = NULL;

	return !op_failed(op_manifest_load(view->dir, &now, &loss)) &&
	       !op_manifest_lists(&now, entry);
}

struct op_error *op_session_view_open(const struct op_session_view *view,
				      struct op_session_view_file *file)
{
	op_auto(error) struct op_error *err =
		file->fd < 0 ?
			op_entry_open(view->dir, file->entry, &file->fd) :
			NULL;

	if (err && err->os_code == ENOENT && was_replaced(view, file->entry))
		return changed_meanwhile(view->path);
	return op_take(&err);
}

struct op_session_size op_manifest_size(const struct op_manifest *manifest)
{
	struct op_session_size size = { .segments = manifest->entries.count,
					.held = OP_NO_TIME };

	op_for_each (entry, &manifest->entries) {
		size.bytes += entry->bytes;
		size.samples += entry->samples;
		op_period_join(&size.held, entry->period);
	}
	size.held = op_period_or_zero(size.held);
	return size;
}

struct op_error *op_session_size(const char *path, struct op_session_size *ret)
{
	op_auto(session_view) struct op_session_view view = { .path = path,
							      .dir = -1 };

	OP_TRY(open_session(&view));
	OP_TRY(load_manifest(&view));
	*ret = op_manifest_size(&view.manifest);
	return NULL;
}

/*
 * Reading a session without a lock: the segments are opened before any is
 * visited, and if one has vanished by then, all starts again.
 */
#include <inttypes.h>
#include <sys/resource.h>

#include "libop/db/op_envelope.h"
#include "libop/db/op_manifest.h"
#include "libop/db/op_session.h"
#include "libutil/op_file.h"

enum {
	MAX_ATTEMPTS = 1000,
	MAX_HELD = 4096,
};

struct snapshot {
	const char *path;
	int dir;
	struct op_manifest manifest;
	struct op_error *loss; /* of the manifest */
	/* For each entry; -1 if it is to be opened only when its turn comes. */
	OP_VECTOR(int) files;
	bool being_written;
};

static void op_drop_snapshot(struct snapshot *snapshot)
{
	op_for_each (fd, &snapshot->files)
		op_drop_fd(fd);
	op_vector_clear(&snapshot->files);
	op_drop_fd(&snapshot->dir);
	op_drop_manifest(&snapshot->manifest);
	op_error_destroy(op_take(&snapshot->loss));
}

static struct op_error *open_session(struct snapshot *snapshot)
{
	snapshot->dir =
		open(snapshot->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (snapshot->dir >= 0)
		return NULL;
	int cause = errno;

	if (cause == ENOENT || cause == ENOTDIR)
		return op_error_new(OP_ERROR_MISSING, "there is no session %s",
				    snapshot->path);
	struct op_error *err =
		op_error_os(cause, "cannot read session %s", snapshot->path);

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

/* If not all can be held, the newest are: compaction touches only those. */
static struct op_error *hold_segments(struct snapshot *snapshot, bool *all)
{
	const struct op_manifest *manifest = &snapshot->manifest;
	struct rlimit limit = {};

	getrlimit(RLIMIT_NOFILE, &limit);
	size_t most = OP_MIN(limit.rlim_cur / 2, MAX_HELD);

	*all = true;
	for (size_t i = 0; i < manifest->entries.count; i++) {
		OP_TRY(op_vector_push(&snapshot->files, -1));
		if (manifest->entries.count - i <= most &&
		    op_failed(op_manifest_open_segment(
			    snapshot->dir, &manifest->entries.items[i],
			    &snapshot->files.items[i])))
			*all = false;
	}
	return NULL;
}

/* What looks like damage is real only if nothing changed while we looked. */
static struct op_error *take_snapshot(struct snapshot *snapshot,
				      bool *consistent)
{
	bool all_held;

	OP_TRY(open_session(snapshot));
	snapshot->being_written = has_writer(snapshot->dir);
	op_auto(fd) int manifest =
		openat(snapshot->dir, OP_MANIFEST_NAME, O_PATH | O_CLOEXEC);
	struct op_error *err = op_manifest_load(
		snapshot->dir, &snapshot->manifest, &snapshot->loss);

	if (err)
		return op_error_wrap(err, "cannot read session %s",
				     snapshot->path);
	OP_TRY(hold_segments(snapshot, &all_held));
	snapshot->being_written |= has_writer(snapshot->dir);
	bool whole =
		all_held && !snapshot->loss && snapshot->manifest.entries.count;

	*consistent = whole ||
		      (still_there(manifest, snapshot->dir, OP_MANIFEST_NAME) &&
		       still_there(snapshot->dir, AT_FDCWD, snapshot->path));
	return NULL;
}

static struct op_error *changed_meanwhile(const char *path)
{
	return op_error_hint(
		op_error_new(OP_ERROR_BUSY,
			     "session %s changed while it was read", path),
		"try again");
}

static struct op_error *load_segment(struct snapshot *snapshot, size_t i,
				     uint32_t unwanted, uint64_t *bytes,
				     struct op_profile *ret)
{
	const struct op_manifest_entry *entry =
		&snapshot->manifest.entries.items[i];
	op_auto(fd) int fd = op_take_fd(&snapshot->files.items[i]);
	struct stat status;

	if (fd < 0)
		OP_TRY(op_manifest_open_segment(snapshot->dir, entry, &fd));
	if (!fstat(fd, &status))
		*bytes += status.st_size;
	return op_manifest_read_segment(&snapshot->manifest, entry, fd,
					unwanted, ret);
}

/* Whether a segment that was not held has since been deleted on purpose. */
static bool was_superseded(const struct snapshot *snapshot,
			   const struct op_manifest_entry *entry)
{
	op_auto(manifest) struct op_manifest now = {};
	op_auto(error) struct op_error *loss = NULL;

	if (op_failed(op_manifest_load(snapshot->dir, &now, &loss)))
		return false;
	op_for_each (listed, &now.entries)
		if (listed->first_flush == entry->first_flush &&
		    listed->last_flush == entry->last_flush)
			return false;
	return true;
}

static void report_damage(const struct op_notifier *notifier,
			  const struct op_manifest_entry *entry,
			  const struct op_error *err)
{
	if (entry->samples)
		op_notify(notifier,
			  "damaged segment %s; its %" PRIu64
			  " samples are left out",
			  err->message, entry->samples);
	else
		op_notify(notifier, "damaged segment %s; it is left out",
			  err->message);
}

static struct op_error *visit_segment(struct snapshot *snapshot, size_t i,
				      const struct op_session_reader *reader,
				      struct op_session_summary *summary)
{
	const struct op_manifest_entry *entry =
		&snapshot->manifest.entries.items[i];
	op_auto(profile) struct op_profile segment = {};
	op_auto(error) struct op_error *err = load_segment(
		snapshot, i, reader->unwanted, &summary->bytes, &segment);

	summary->segments++;
	if (!err)
		return reader->visit(reader->context, &segment);
	if (err->os_code == ENOENT && was_superseded(snapshot, entry))
		return changed_meanwhile(snapshot->path);
	err = op_error_wrap(err, "%s/%s", snapshot->path,
			    op_segment_name(entry).text);
	if (!op_is_damage(err))
		return op_take(&err);
	summary->damaged_segments++;
	summary->damaged_samples += entry->samples;
	report_damage(&reader->notifier, entry, err);
	return NULL;
}

static void report_oddities(const struct snapshot *snapshot,
			    const struct op_notifier *notifier)
{
	size_t segments = snapshot->manifest.entries.count;
	/* A session's first segment is written just before its manifest. */
	bool starting = snapshot->being_written && segments == 1;

	if (snapshot->loss && !starting)
		op_notify(notifier,
			  "the manifest of %s is lost or damaged (%s), so its "
			  "segments were found by their names",
			  snapshot->path, snapshot->loss->message);
	if (!segments && (!faccessat(snapshot->dir, "{root}", F_OK, 0) ||
			  !faccessat(snapshot->dir, "{kern}", F_OK, 0)))
		op_notify(
			notifier,
			"%s holds OProfile's sample files, which " PACKAGE_NAME
			" does not read; record again",
			snapshot->path);
}

static struct op_error *visit_all(struct snapshot *snapshot,
				  const struct op_session_reader *reader,
				  struct op_session_summary *ret)
{
	struct op_session_summary summary = { .being_written =
						      snapshot->being_written };

	report_oddities(snapshot, &reader->notifier);
	for (size_t i = 0; i < snapshot->manifest.entries.count; i++)
		OP_TRY(visit_segment(snapshot, i, reader, &summary));
	*ret = summary;
	return NULL;
}

struct op_error *op_session_read(const char *path,
				 const struct op_session_reader *reader,
				 struct op_session_summary *ret)
{
	for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
		op_auto(snapshot) struct snapshot snapshot = { .path = path,
							       .dir = -1 };
		bool consistent = false;

		OP_TRY(take_snapshot(&snapshot, &consistent));
		if (consistent)
			return visit_all(&snapshot, reader, ret);
	}
	return changed_meanwhile(path);
}

struct op_error *op_session_size(const char *path, struct op_session_size *ret)
{
	op_auto(snapshot) struct snapshot snapshot = { .path = path,
						       .dir = -1 };

	OP_TRY(open_session(&snapshot));
	OP_TRY(op_manifest_load(snapshot.dir, &snapshot.manifest,
				&snapshot.loss));
	*ret = (struct op_session_size){
		.segments = snapshot.manifest.entries.count
	};
	op_for_each (entry, &snapshot.manifest.entries)
		ret->samples += entry->samples;
	return NULL;
}

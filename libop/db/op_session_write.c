/* Adding to a session. */
#include <errno.h>
#include <sys/random.h>
#include <sys/statvfs.h>

#include "libop/db/op_entry.h"
#include "libop/db/op_session_private.h"
#include "libutil/op_file.h"
#include "libutil/op_text.h"

enum {
	/* Others keep a hundredth of the disk, or this if that is more. */
	MAX_DISK_RESERVE = 256 << 20,
	/* Merging takes about four times the budget at its peak. */
	MIN_BUDGET = 1 << 20,
	MAX_BUDGET = 6 << 20,
	MEMORY_PER_BUDGET = 1024,
};

static bool is_leftover(const struct op_manifest *manifest, const char *name)
{
	struct op_manifest_entry entry;

	if (!op_parse_segment_name(name, &entry))
		return op_is_session_file(name) &&
		       strcmp(name, OP_MANIFEST_NAME) != 0;
	return !op_manifest_lists(manifest, &entry);
}

static struct op_error *remove_leftovers(const struct op_session_writer *writer)
{
	op_auto(dir) DIR *listing = op_list_directory(writer->fd);

	if (!listing)
		return op_error_os(errno, "cannot list it");
	for (const struct dirent *file; (file = readdir(listing));)
		if (is_leftover(&writer->manifest, file->d_name))
			unlinkat(writer->fd, file->d_name, 0);
	return NULL;
}

/* A new session gets its manifest only with its first flush, to save a sync. */
static struct op_error *resume(struct op_session_writer *writer)
{
	struct op_manifest *manifest = &writer->manifest;
	op_auto(error) struct op_error *loss = NULL;

	OP_TRY(op_manifest_load(writer->fd, manifest, &loss));
	size_t count = manifest->entries.count;

	if (!count && getrandom(manifest->session, OP_SESSION_ID_BYTES, 0) < 0)
		return op_error_os(errno, "cannot choose a session id");
	writer->next_flush =
		count ? manifest->entries.items[count - 1].last_flush + 1 : 1;
	if (loss)
		OP_TRY(op_manifest_store(writer->fd, manifest));
	return remove_leftovers(writer);
}

/* Readers test for this lock, which ends with us however we end. */
static struct op_error *claim(const struct op_session_writer *writer)
{
	struct flock lock = { .l_type = F_RDLCK, .l_whence = SEEK_SET };

	if (fcntl(writer->fd, F_OFD_SETLK, &lock) < 0)
		return op_error_os(errno, "cannot lock it");
	return NULL;
}

static uint64_t budget_for_this_machine(void)
{
	uint64_t share = (uint64_t)sysconf(_SC_PHYS_PAGES) *
			 sysconf(_SC_PAGESIZE) / MEMORY_PER_BUDGET;

	return OP_MIN(OP_MAX(share, MIN_BUDGET), MAX_BUDGET);
}

struct op_error *op_session_writer_open(struct op_session_dir *dir,
					struct op_session_writer **ret)
{
	op_auto(session_writer) struct op_session_writer *writer =
		malloc(sizeof(*writer));

	if (!writer)
		return op_error_nomem();
	*writer = (struct op_session_writer){
		.path = op_format("%s/samples/" OP_CURRENT_SESSION, dir->path),
		.fd = -1,
		.budget = budget_for_this_machine(),
	};
	if (!writer->path)
		return op_error_nomem();
	OP_TRY(op_session_open_samples(dir));
	OP_TRY(op_session_open_current(dir, &writer->fd));
	struct op_error *err = claim(writer);

	if (!err)
		err = resume(writer);
	if (err)
		return op_error_wrap(err, "%s", writer->path);
	*ret = op_take(&writer);
	return NULL;
}

void op_session_writer_close(struct op_session_writer *writer)
{
	if (!writer)
		return;
	op_drop_fd(&writer->fd);
	op_drop_manifest(&writer->manifest);
	free(writer->path);
	free(writer);
}

void op_session_writer_retain(struct op_session_writer *writer,
			      const struct op_retention *retention)
{
	writer->retention = *retention;
	if (op_history_is_kept(writer))
		writer->heads = op_head_budget_here();
}

bool op_session_writer_is_current(const struct op_session_writer *writer,
				  const struct op_session_dir *dir)
{
	struct stat ours, current;

	return !fstat(writer->fd, &ours) &&
	       !fstatat(dir->fd, "samples/" OP_CURRENT_SESSION, &current, 0) &&
	       ours.st_dev == current.st_dev && ours.st_ino == current.st_ino;
}

struct op_error *op_session_check_room(const struct op_session_writer *writer,
				       uint64_t size)
{
	struct statvfs disk;

	if (fstatvfs(writer->fd, &disk) < 0 || !disk.f_blocks)
		return NULL;
	uint64_t total = (uint64_t)disk.f_blocks * disk.f_frsize;
	uint64_t available = (uint64_t)disk.f_bavail * disk.f_frsize;

	if (available >= size + OP_MIN(total / 100, MAX_DISK_RESERVE))
		return NULL;
	return op_error_hint(op_error_os(ENOSPC, "the disk is nearly full"),
			     "free some space, or choose another "
			     "--session-dir");
}

struct op_segment_label op_session_label(const struct op_session_writer *writer,
					 const struct op_manifest_entry *entry)
{
	struct op_segment_label label = { .first_flush = entry->first_flush,
					  .last_flush = entry->last_flush };

	memcpy(label.session, writer->manifest.session, sizeof(label.session));
	return label;
}

static struct op_error *write_segment(const struct op_session_writer *writer,
				      const struct op_profile *profile,
				      struct op_manifest_entry *entry)
{
	struct op_segment_label label = op_session_label(writer, entry);
	op_auto(vector) struct op_buffer file = {};

	OP_TRY(op_segment_encode(profile, &label, &file));
	op_entry_describe(entry, profile);
	entry->samples = label.samples;
	entry->bytes = file.count;
	OP_TRY(op_session_check_room(writer, file.count));
	return op_publish_file(writer->fd, op_segment_name(entry).text,
			       op_session_file_mode(writer->fd), file.items,
			       file.count);
}

static struct op_error *splice_entries(const struct op_manifest *old,
				       const struct op_manifest_entry *entry,
				       size_t begin, size_t end,
				       struct op_manifest *ret)
{
	memcpy(ret->session, old->session, sizeof(ret->session));
	ret->clock_time = old->clock_time;
	for (size_t i = 0; i < begin; i++)
		OP_TRY(op_vector_push(&ret->entries, old->entries.items[i]));
	if (entry)
		OP_TRY(op_vector_push(&ret->entries, *entry));
	for (size_t i = end; i < old->entries.count; i++)
		OP_TRY(op_vector_push(&ret->entries, old->entries.items[i]));
	return NULL;
}

/*
 * If the rename cannot be made durable it is undone. If even that fails, then
 * readers see the new manifest, so it counts as committed, but not as @synced.
 */
static struct op_error *switch_manifest(const struct op_session_writer *writer,
					const struct op_manifest *manifest,
					bool *synced)
{
	OP_TRY(op_manifest_store(writer->fd, manifest));
	*synced = !fsync(writer->fd);
	int cause = errno;

	if (*synced ||
	    op_failed(op_manifest_store(writer->fd, &writer->manifest)))
		return NULL;
	return op_error_os(cause, "cannot write " OP_MANIFEST_NAME);
}

static void remove_segment(int dir, const struct op_manifest_entry *entry)
{
	unlinkat(dir, op_segment_name(entry).text, 0);
}

struct op_error *op_session_replace(struct op_session_writer *writer,
				    const struct op_manifest_entry *entry,
				    size_t begin, size_t end)
{
	op_auto(manifest) struct op_manifest next = {};
	bool synced = false;
	struct op_error *err =
		splice_entries(&writer->manifest, entry, begin, end, &next);

	if (!err)
		err = switch_manifest(writer, &next, &synced);
	if (err && entry)
		remove_segment(writer->fd, entry);
	OP_TRY(err);
	for (size_t i = begin; synced && i < end; i++)
		remove_segment(writer->fd, &writer->manifest.entries.items[i]);
	op_drop_manifest(&writer->manifest);
	writer->manifest = next;
	next = (struct op_manifest){};
	return NULL;
}

struct op_error *op_session_commit(struct op_session_writer *writer,
				   const struct op_profile *profile,
				   struct op_manifest_entry entry, size_t begin,
				   size_t end)
{
	OP_TRY(write_segment(writer, profile, &entry));
	return op_session_replace(writer, &entry, begin, end);
}

/* Merging only tidies, so its failure never costs or fails a flush. */
struct op_error *op_session_append(struct op_session_writer *writer,
				   const struct op_profile *profile, bool last)
{
	/* A failed flush uses its number up: a reader may have glimpsed it. */
	uint64_t number = writer->next_flush++;
	struct op_manifest_entry flush = { .first_flush = number,
					   .last_flush = number,
					   .clock = op_history_tick(writer,
								    profile) };
	size_t end = writer->manifest.entries.count;
	bool is_history = op_history_is_kept(writer);

	if (last && !is_history &&
	    !op_failed(op_session_commit_with_tail(writer, profile, flush)))
		return NULL;
	struct op_error *err =
		op_session_commit(writer, profile, flush, end, end);

	if (!err)
		op_error_destroy(op_session_compact(writer));
	if (!err && is_history)
		op_history_tidy(writer);
	/* Also after a failure, since a lowered limit may be its cure. */
	op_error_destroy(op_history_expire(writer));
	return err ? op_error_wrap(err, "%s", writer->path) : NULL;
}

#include "trace/record/dat_file.h"

#include <errno.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

enum {
	CHUNK_SIZE = 8 << 20,
	ROOM_SIZE = 256 << 10 /* that is given up at a time */
};

struct joiner {
	struct trace_spools *spools;
	int fd;
	size_t cpu; /* whose spool is being copied; those before it are gone */
	off_t copied; /* of that spool */
	off_t freed; /* of what was copied */
};

struct op_error *trace_file_check(const char *path)
{
	struct stat status;

	if (*path && (lstat(path, &status) || S_ISREG(status.st_mode)))
		return NULL;
	return op_error_hint(op_error_new(OP_ERROR_USAGE,
					  "\"%s\" is not a regular file", path),
			     "choose another with -o");
}

static bool free_copied(struct joiner *joiner)
{
	off_t from = joiner->freed;

	joiner->freed = joiner->copied;
	return joiner->copied > from &&
	       !fallocate(joiner->spools->cpus.items[joiner->cpu].file,
			  FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0,
			  joiner->copied);
}

static uint64_t left_in(const struct joiner *joiner, size_t cpu)
{
	return joiner->spools->cpus.items[cpu].size -
	       (cpu == joiner->cpu ? joiner->copied : 0);
}

/* Cut the end off the spool that has most left. */
static bool give_up_events(struct joiner *joiner)
{
	struct trace_spools *spools = joiner->spools;
	size_t most = joiner->cpu;

	for (size_t cpu = most; cpu < spools->cpus.count; cpu++)
		if (left_in(joiner, cpu) > left_in(joiner, most))
			most = cpu;
	struct trace_spool *spool = &spools->cpus.items[most];
	uint64_t cut = OP_MIN(left_in(joiner, most), ROOM_SIZE);

	spool->size -= cut;
	return cut && !ftruncate(spool->file, spool->size);
}

/* Whether a write that failed with errno is worth another try. */
static bool make_room(struct joiner *joiner)
{
	int code = errno;

	if (code == EINTR)
		return true;
	bool is_full = code == ENOSPC || code == EDQUOT;

	if (is_full && free_copied(joiner))
		return true;
	joiner->spools->failure = code;
	return is_full && give_up_events(joiner);
}

static bool write_header(struct joiner *joiner, const struct op_buffer *header)
{
	for (size_t done = 0; done < header->count;) {
		ssize_t written = write(joiner->fd, header->items + done,
					header->count - done);

		if (written > 0)
			done += written;
		else if (!make_room(joiner))
			return false;
	}
	return true;
}

/* The bytes of whole pages that were copied. */
static uint64_t copy_spool(struct joiner *joiner)
{
	struct trace_spool *spool = &joiner->spools->cpus.items[joiner->cpu];

	joiner->copied = joiner->freed = 0;
	while (left_in(joiner, joiner->cpu)) {
		ssize_t sent = sendfile(
			joiner->fd, spool->file, &joiner->copied,
			OP_MIN(left_in(joiner, joiner->cpu), CHUNK_SIZE));

		if (!sent || (sent < 0 && !make_room(joiner)))
			break;
		if (joiner->copied - joiner->freed >= CHUNK_SIZE)
			free_copied(joiner);
	}
	op_drop_fd(&spool->file);
	return joiner->copied - joiner->copied % joiner->spools->page_size;
}

static bool join(struct joiner *joiner, const struct trace_header *header)
{
	struct trace_extent extent = { header->out.buffer.count, 0 };

	if (!write_header(joiner, &header->out.buffer)) {
		errno = joiner->spools->failure;
		return false;
	}
	for (; joiner->cpu < joiner->spools->cpus.count; joiner->cpu++) {
		off_t entry = header->extents_at + joiner->cpu * sizeof(extent);

		extent.size = copy_spool(joiner);
		if (pwrite(joiner->fd, &extent, sizeof(extent), entry) < 0)
			return false;
		extent.offset += extent.size;
		if (lseek(joiner->fd, extent.offset, SEEK_SET) < 0)
			return false;
	}
	return !ftruncate(joiner->fd, extent.offset);
}

struct op_error *trace_file_write(const char *path,
				  const struct trace_header *header,
				  struct trace_spools *spools)
{
	op_auto(free) char *partial = op_format("%s.partial-XXXXXX", path);

	if (!partial)
		return op_error_nomem();
	struct joiner joiner = { .spools = spools };

	while ((joiner.fd = mkostemp(partial, O_CLOEXEC)) < 0) {
		if (!make_room(&joiner))
			return op_error_os(spools->failure, "cannot write %s",
					   path);
		memset(partial + strlen(partial) - 6, 'X', 6);
	}
	if (!join(&joiner, header) || close(op_take_fd(&joiner.fd)) ||
	    rename(partial, path)) {
		struct op_error *err =
			op_error_os(errno, "cannot write %s", path);

		op_drop_fd(&joiner.fd);
		unlink(partial);
		return err;
	}
	if (!spools->failure)
		return NULL;
	return op_error_hint(
		op_error_os(spools->failure, "%s is readable, but ends early",
			    path),
		"trace less, or choose a place with more room with -o");
}

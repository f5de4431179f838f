#include "libop/collect/op_mapped_file.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "libop/process/op_procfs.h"
#include "libutil/op_time.h"

void op_mapped_id(const struct op_backing *backing, char id[OP_MAPPED_ID_SIZE])
{
	static const char digits[] = "0123456789abcdef";

	for (uint32_t i = 0; i < backing->identity.build_id_size; i++) {
		*id++ = digits[backing->identity.build_id[i] >> 4];
		*id++ = digits[backing->identity.build_id[i] & 15];
	}
	*id = '\0';
}

static bool is_identical(const struct op_file_identity *a,
			 const struct op_file_identity *b)
{
	return a->device == b->device && a->inode == b->inode;
}

/*
 * On overlayfs and btrfs, stat() tells another device or inode than mappings
 * do. So map the file, without touching it, and see what the kernel calls it.
 */
static bool maps_as(int fd, const struct op_file_identity *expected)
{
	void *address = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, fd, 0);
	struct op_file_identity identity;

	if (address == MAP_FAILED)
		return false;
	bool same = op_procfs_own_identity(address, &identity) &&
		    is_identical(&identity, expected);

	munmap(address, 1);
	return same;
}

/* An inode's number survives overwriting, and is given out again. */
static bool is_unchanged_since(const struct stat *status, int64_t seen)
{
	int64_t wall = seen + op_now(CLOCK_REALTIME) - op_now(CLOCK_MONOTONIC);
	struct timespec lag; /* files are stamped by the coarse clock */

	clock_getres(CLOCK_REALTIME_COARSE, &lag);
	return op_nanoseconds(status->st_ctim) + op_nanoseconds(lag) < wall;
}

static bool is_mapped_file(const struct op_backing *backing, struct op_elf *elf,
			   bool still_mapped)
{
	const struct op_file_identity *identity = &backing->identity;
	char id[OP_MAPPED_ID_SIZE];
	struct stat status;

	op_mapped_id(backing, id);
	if (*id)
		return !strcmp(id, op_elf_build_id(elf));
	if (fstat(op_elf_fd(elf), &status) < 0 ||
	    !(still_mapped || is_unchanged_since(&status, backing->seen)))
		return false;
	return (status.st_ino == identity->inode &&
		(still_mapped || status.st_dev == identity->device)) ||
	       maps_as(op_elf_fd(elf), identity);
}

static int open_route(const struct op_broker *broker,
		      const struct op_backing *backing,
		      enum op_broker_file route, uint32_t tid)
{
	struct op_broker_request request = { route, tid, backing->start,
					     backing->end, backing->path };
	const struct op_proc_opener opener = op_broker_opener(broker);
	int fd = op_broker_open(broker, &request);
	struct op_mapping part;

	/* map_files knows a mapping only by its exact, present range. */
	if (fd >= 0 || route != OP_BROKER_MAPPED || errno != ENOENT ||
	    !op_procfs_find_part(tid, backing, &opener, &part))
		return fd;
	request.start = part.start;
	request.end = part.end;
	return op_broker_open(broker, &request);
}

static struct op_error *try_route(const struct op_broker *broker,
				  const struct op_sighting *sighting,
				  enum op_broker_file route, uint32_t tid,
				  struct op_elf **ret)
{
	const struct op_backing *backing = sighting->backing;
	int fd = open_route(broker, backing, route, tid);
	op_auto(elf) struct op_elf *elf = NULL;

	if (fd < 0 && errno == EINVAL)
		return op_error_new(OP_ERROR_DATA,
				    "it was no longer a regular file");
	if (fd < 0)
		return op_error_os(errno, "it could not be opened");
	OP_TRY(op_elf_open(fd, backing->path, &elf));
	/* Without privilege, a live process still vouches for its paths. */
	bool still_mapped =
		route <= OP_BROKER_EXECUTABLE ||
		(route == OP_BROKER_PATH_IN_ROOT && tid == sighting->tid &&
		 !backing->identity.build_id_size &&
		 op_procfs_still_maps(tid, backing));

	if (!is_mapped_file(backing, elf, still_mapped))
		return op_error_new(OP_ERROR_MISSING,
				    "another file had taken its place");
	*ret = op_take(&elf);
	return NULL;
}

struct op_error *op_mapped_file_open(const struct op_broker *broker,
				     const struct op_sighting *sighting,
				     struct op_elf **ret)
{
	const struct op_process *process = sighting->process;
	const struct {
		enum op_broker_file file;
		uint32_t tid;
		bool applies;
	} routes[] = {
		{ OP_BROKER_MAPPED, sighting->tid, broker->has_privilege },
		{ OP_BROKER_EXECUTABLE, sighting->tid,
		  sighting->backing == process->executable },
		{ OP_BROKER_PATH_IN_ROOT, sighting->tid, true },
		/* A short process has gone, but its container has not. */
		{ OP_BROKER_PATH_IN_ROOT, process->parent, process->parent },
	};

	for (size_t i = 0; i < OP_COUNT_OF(routes); i++)
		if (routes[i].applies &&
		    !op_failed(try_route(broker, sighting, routes[i].file,
					 routes[i].tid, ret)))
			return NULL;
	return try_route(broker, sighting, OP_BROKER_PATH, 0, ret);
}

#include "libop/collect/op_mapped_file.h"

#include <errno.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "libop/collect/op_claim.h"
#include "libop/image/op_elf_parts.h"
#include "libop/process/op_procfs.h"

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
bool op_file_maps_as(int fd, const struct op_file_identity *expected)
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

static bool is_mapped_file(const struct op_backing *backing, struct op_elf *elf,
			   bool still_mapped)
{
	const struct op_file_identity *identity = &backing->identity;
	char id[OP_MAPPED_ID_SIZE];
	struct stat status;

	op_mapped_id(backing, id);
	if (*id)
		return !strcmp(id, op_elf_build_id(elf));
	/* An inode's number survives overwriting, and is given out again. */
	if (fstat(op_elf_fd(elf), &status) < 0 ||
	    !(still_mapped || op_is_unchanged_since(&status, backing->seen)))
		return false;
	return (status.st_ino == identity->inode &&
		(still_mapped || status.st_dev == identity->device)) ||
	       op_file_maps_as(op_elf_fd(elf), identity);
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

/*
 * A route may lead to another file, as after an exec. So until its headers say
 * whose it is, a crash is blamed on that file's path and not the mapping's.
 */
static struct op_error *read_headers(struct op_quarantine *quarantine, int fd,
				     const char *path, struct op_elf **ret)
{
	char link[32], found[PATH_MAX] = "";

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	if (readlink(link, found, sizeof(found) - 1) > 0 &&
	    !op_quarantine_enter(quarantine, found)) {
		close(fd);
		return op_error_new(OP_ERROR_DATA, OP_QUARANTINE_REASON);
	}
	struct op_error *err = op_elf_open(fd, path, ret);

	op_quarantine_enter(quarantine, path);
	return err;
}

static struct op_error *try_route(const struct op_broker *broker,
				  struct op_quarantine *quarantine,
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
	OP_TRY(read_headers(quarantine, fd, backing->path, &elf));
	/* Without privilege, a live process still vouches for its paths. */
	bool still_mapped =
		route <= OP_BROKER_EXECUTABLE ||
		(route == OP_BROKER_PATH_IN_ROOT && tid == sighting->tid &&
		 !backing->identity.build_id_size &&
		 op_procfs_still_maps(tid, backing));

	if (!is_mapped_file(backing, elf, still_mapped))
		return op_error_new(OP_ERROR_MISSING,
				    "another file had taken its place");
	if (route >= OP_BROKER_PATH_IN_ROOT &&
	    backing->identity.build_id_size &&
	    !op_claim_holds(sighting, op_elf_status(elf)->st_uid,
			    route == OP_BROKER_PATH ? 0 : tid))
		return op_error_new(
			OP_ERROR_MISSING,
			"its process had ended, and the file in its "
			"place was one that any user could have put there");
	*ret = op_take(&elf);
	return NULL;
}

static struct op_error *try_routes(const struct op_broker *broker,
				   struct op_quarantine *quarantine,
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

	for (size_t i = 0; i < OP_COUNT_OF(routes); i++) {
		if (!routes[i].applies)
			continue;
		struct op_error *err =
			try_route(broker, quarantine, sighting, routes[i].file,
				  routes[i].tid, ret);

		if (!err || err->os_code == ETIMEDOUT)
			return err;
		op_error_destroy(err);
	}
	return try_route(broker, quarantine, sighting, OP_BROKER_PATH, 0, ret);
}

/*
 * By now the pid may run a forgery of what ran as root, as after su, or its
 * parent may have mounted one over a setuid program. So root's own file wins.
 */
static void prefer_roots_file(const struct op_broker *broker,
			      struct op_quarantine *quarantine,
			      const struct op_sighting *sighting,
			      struct op_elf **elf)
{
	op_auto(elf) struct op_elf *roots = NULL;

	if (op_is_trusted_owner(op_elf_status(*elf)->st_uid) ||
	    !sighting->backing->identity.build_id_size ||
	    op_failed(try_route(broker, quarantine, sighting, OP_BROKER_PATH, 0,
				&roots)) ||
	    op_elf_status(roots)->st_uid)
		return;
	op_elf_close(*elf);
	*elf = op_take(&roots);
}

struct op_error *op_mapped_file_open(const struct op_broker *broker,
				     struct op_quarantine *quarantine,
				     const struct op_sighting *sighting,
				     struct op_elf **ret)
{
	OP_TRY(try_routes(broker, quarantine, sighting, ret));
	prefer_roots_file(broker, quarantine, sighting, ret);
	return NULL;
}

#include "libop/collect/op_import_files.h"

#include <errno.h>
#include <fnmatch.h>

#include "libop/collect/op_mapped_file.h"
#include "libop/image/op_elf_parts.h"
#include "libop/image/op_jit_file.h"
#include "libop/image/op_perf_cache.h"
#include "libop/image/op_vdso.h"
#include "libutil/op_file.h"
#include "libutil/op_time.h"

bool op_is_saved_build_id(const char *full, const char *saved)
{
	/* perf keeps only the start of a long one. */
	return *saved && !strncmp(full, saved, OP_MAPPED_ID_SIZE - 1);
}

static int64_t mapped_at(const struct op_origin *origin,
			 const struct op_backing *backing)
{
	return OP_MAX(backing->seen + origin->replay_offset, origin->begin);
}

void op_path_statuses_clear(struct op_path_statuses *statuses)
{
	op_strings_clear(&statuses->paths);
	op_vector_clear(statuses);
}

/* Thousands of processes map the same few files. NULL if it is not there. */
static const struct stat *status_of(struct op_path_statuses *statuses,
				    const char *path)
{
	op_string number = 0;

	if (op_failed(op_vector_reserve(statuses, 1)) ||
	    op_failed(op_strings_intern(&statuses->paths, path, &number)) ||
	    !number)
		return NULL;
	struct stat *status = &statuses->items[number - 1];

	if (number > statuses->count) {
		statuses->count++;
		if (stat(path, status) < 0)
			status->st_mode = 0;
	}
	return status->st_mode ? status : NULL;
}

/*
 * perf reads build-ids when it has finished, so that of a file which was
 * written in between is not that of the one that ran.
 */
static bool was_written_meanwhile(const struct op_origin *origin,
				  struct op_path_statuses *statuses,
				  const struct op_backing *backing)
{
	const struct op_file_identity *identity = &backing->identity;

	if (!origin->is_here || !origin->is_exact ||
	    !op_may_look_at(backing->path) || !identity->inode)
		return false;
	const struct stat *status = status_of(statuses, backing->path);

	if (!status)
		return false;
	bool is_other = status->st_dev == identity->device &&
			status->st_ino != identity->inode;
	/* The same inode changes also when perf links it into its cache. */
	int64_t written =
		op_nanoseconds(is_other ? status->st_ctim : status->st_mtim);

	return written > mapped_at(origin, backing) &&
	       written <= origin->header->modified;
}

static const char *name_in_table(const struct op_origin *origin,
				 const struct op_backing *backing)
{
	const char *machine = origin->header->machine;
	bool is_narrow = backing->start <= UINT32_MAX && machine &&
			 (strstr(machine, "64") || !strcmp(machine, "s390x"));

	return is_narrow && !strcmp(backing->path, OP_VDSO_PATH) ?
		       "[vdso32]" :
		       backing->path;
}

void op_import_identify(const struct op_origin *origin,
			struct op_path_statuses *statuses,
			struct op_backing *backing)
{
	struct op_file_identity *identity = &backing->identity;

	if (identity->build_id_size)
		return;
	const struct op_perf_build_id *id = op_perf_data_build_id(
		origin->data, name_in_table(origin, backing));

	if (!id || was_written_meanwhile(origin, statuses, backing))
		return;
	memcpy(identity->build_id, id->bytes, id->size);
	identity->build_id_size = id->size;
}

static struct op_error *open_at_path(const struct op_backing *backing,
				     struct op_elf **ret)
{
	if (!strcmp(backing->path, OP_VDSO_PATH) &&
	    op_vdso_is_like_ours(backing->start))
		return op_vdso_open_ours(ret);
	errno = ENOENT;
	int fd = op_may_look_at(backing->path) ?
			 op_open_regular(AT_FDCWD, backing->path) :
			 -1;

	if (fd < 0)
		return op_error_os(errno, "it could not be opened");
	return op_elf_open(fd, backing->path, ret);
}

/*
 * Any perf record that links a file into its cache changes its inode. That says
 * nothing of a package's file, which is replaced and never written over.
 */
static int64_t last_change(const char *path, const struct stat *status)
{
	bool is_packaged =
		!status->st_uid && !op_starts_with(path, "/usr/local/") &&
		(op_starts_with(path, "/usr/") || op_starts_with(path, "/lib"));

	return op_nanoseconds(is_packaged ? status->st_mtim : status->st_ctim);
}

static struct op_error *open_by_inode(const struct op_origin *origin,
				      const struct op_backing *backing,
				      struct op_elf **ret)
{
	bool is_file = op_backing_is_file(backing);
	op_auto(elf) struct op_elf *elf = NULL;

	if (is_file ? !origin->is_here : !origin->is_this_boot)
		return op_error_new(OP_ERROR_MISSING,
				    "perf had saved no build-id for it");
	OP_TRY(open_at_path(backing, &elf));
	if (is_file && (!op_has_inode(op_elf_fd(elf), &backing->identity) ||
			last_change(backing->path, op_elf_status(elf)) >=
				mapped_at(origin, backing)))
		return op_error_new(OP_ERROR_MISSING,
				    "the file had changed since it ran");
	*ret = op_take(&elf);
	return NULL;
}

static bool open_cached(const char *id, const char *name, struct op_elf **ret)
{
	op_auto(free) char *path = op_perf_cache_path(id, name);
	op_auto(elf) struct op_elf *elf = NULL;

	if (!path || op_failed(op_elf_open_path(path, &elf)) ||
	    !op_is_saved_build_id(op_elf_build_id(elf), id))
		return false;
	*ret = op_take(&elf);
	return true;
}

/* A report would find it too, but stacks are unwound now or never. */
static bool open_searched(const struct op_search *search, const char *path,
			  const char *id, struct op_elf **ret)
{
	const struct op_build build = { .code = OP_CODE_USER,
					.path = path,
					.id = id,
					.debuglink = "",
					.kernel_release = "",
					.owner = OP_UNKNOWN_OWNER };
	op_auto(symbols) struct op_symbols *symbols = NULL;

	if ((!search->image_paths.count && !search->root) ||
	    !op_may_look_at(path) ||
	    op_failed(op_symbols_open(&build, NULL, search, &symbols)) ||
	    !op_symbols_binary(symbols))
		return false;
	*ret = op_elf_hold(op_symbols_binary(symbols));
	return true;
}

struct op_error *op_import_open(const struct op_origin *origin,
				const struct op_search *search,
				const struct op_backing *backing,
				struct op_elf **ret)
{
	op_auto(elf) struct op_elf *elf = NULL;
	char id[OP_MAPPED_ID_SIZE];

	op_mapped_id(backing, id);
	if (!*id)
		return open_by_inode(origin, backing, ret);
	op_auto(error) struct op_error *err = open_at_path(backing, &elf);

	if (!err && op_is_saved_build_id(op_elf_build_id(elf), id)) {
		*ret = op_take(&elf);
		return NULL;
	}
	/* Before Linux 4.8, the link led to the file itself. */
	if (open_cached(id, op_backing_is_file(backing) ? "elf" : "vdso",
			ret) ||
	    open_cached(id, "", ret) ||
	    open_searched(search, backing->path, id, ret))
		return NULL;
	return op_take(&err) ?:
			       op_error_new(OP_ERROR_MISSING,
					    "the one here was of another build");
}

/* Whose process it was is not known, so only those who are trusted anyway
 * count. */
static int open_jit_file(const struct op_origin *origin, const char *path,
			 struct statx *status)
{
	op_auto(fd) int handle = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);

	if (handle < 0 ||
	    statx(handle, "", AT_EMPTY_PATH, STATX_BASIC_STATS | STATX_BTIME,
		  status) < 0 ||
	    status->stx_nlink > 1 ||
	    (status->stx_uid && status->stx_uid != geteuid() &&
	     status->stx_uid != origin->header->owner))
		return -1;
	return op_reopen_regular(handle);
}

static int open_dump(const struct op_origin *origin,
		     const struct op_process *process)
{
	struct statx status;

	op_for_each (mapping, &process->maps) {
		const struct op_backing *backing = mapping->backing;

		if (!op_may_look_at(backing->path) ||
		    fnmatch(OP_JIT_DUMP_NAME, basename(backing->path), 0))
			continue;
		op_auto(fd) int fd =
			open_jit_file(origin, backing->path, &status);

		if (fd >= 0 && op_has_inode(fd, &backing->identity))
			return op_take_fd(&fd);
	}
	return -1;
}

static int64_t nanoseconds(struct statx_timestamp time)
{
	return op_nanoseconds((struct timespec){ time.tv_sec, time.tv_nsec });
}

/* One that was last written before the process, or made after, is another's. */
static int open_map(const struct op_origin *origin,
		    const struct op_process *process)
{
	int64_t started = origin->replay_offset +
			  (process->executable ? process->executable->seen : 0);
	struct statx status;
	char path[64];

	snprintf(path, sizeof(path), "/tmp/" OP_JIT_MAP_FORMAT, process->key);
	op_auto(fd) int fd = open_jit_file(origin, path, &status);

	if (fd < 0 ||
	    nanoseconds(status.stx_mtime) + 20 * OP_MILLISECOND < started ||
	    nanoseconds(status.stx_mask & STATX_BTIME ?
				status.stx_btime :
				status.stx_mtime) > op_origin_end(origin))
		return -1;
	return op_take_fd(&fd);
}

void op_import_find_jit_file(const struct op_origin *origin,
			     const struct op_process *process,
			     struct op_jit_file *file)
{
	if (!origin->is_this_boot)
		return;
	int dump = origin->is_exact ? open_dump(origin, process) : -1;

	*file = op_jit_file_of(dump >= 0 ? dump : open_map(origin, process),
			       dump >= 0);
}

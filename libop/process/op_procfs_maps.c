/* The part of op_procfs.h that reads /proc/PID/maps. */
#include <limits.h>
#include <sys/sysmacros.h>

#include "libop/process/op_procfs.h"
#include "libutil/op_file.h"
#include "libutil/op_time.h"

enum {
	PROC_PATH_SIZE = 64,
	FEWEST_MAPS_TO_PRUNE = 4096
};

static uint64_t next_field(char **at, int base)
{
	uint64_t value = strtoull(*at, at, base);

	*at += **at != '\0'; /* the separator */
	return value;
}

/* A newline in a path is the one character that the kernel escapes. */
static void unescape(char *path)
{
	path[strcspn(path, "\n")] = '\0';
	while ((path = strstr(path, "\\012"))) {
		*path++ = '\n';
		memmove(path, path + 3, strlen(path + 3) + 1);
	}
}

/* "start-end rwxp offset major:minor inode path". Returns whether it is code.
 */
static bool parse_mapping(char *at, struct op_mmap_record *ret)
{
	*ret = (struct op_mmap_record){ .start = next_field(&at, 16) };
	ret->size = next_field(&at, 16) - ret->start;
	if (strnlen(at, 5) < 5)
		return false;
	bool is_code = at[2] == 'x';

	at += 5;
	ret->offset = next_field(&at, 16);
	uint32_t major = next_field(&at, 16);

	ret->identity.device = makedev(major, next_field(&at, 16));
	ret->identity.inode = next_field(&at, 10);
	at += strspn(at, " ");
	unescape(at);
	ret->path = *at ? at : "//anon";
	return is_code;
}

static bool identity_at(const char *maps_path, uint64_t address,
			struct op_file_identity *ret)
{
	op_auto(file) FILE *maps = fopen(maps_path, "re");
	op_auto(free) char *line = NULL;
	struct op_mmap_record record;
	size_t size = 0;

	while (maps && getline(&line, &size, maps) > 0) {
		parse_mapping(line, &record);
		if (address - record.start < record.size) {
			*ret = record.identity;
			return true;
		}
	}
	return false;
}

bool op_procfs_own_identity(const void *address, struct op_file_identity *ret)
{
	return identity_at("/proc/self/maps", (uintptr_t)address, ret);
}

bool op_procfs_still_maps(uint32_t tid, const struct op_backing *backing)
{
	struct op_file_identity identity;
	char path[PROC_PATH_SIZE];

	snprintf(path, sizeof(path), "/proc/%u/maps", tid);
	return identity_at(path, backing->start, &identity) &&
	       identity.inode == backing->identity.inode;
}

static void read_executable_path(uint32_t tid,
				 const struct op_proc_opener *opener,
				 char path[PATH_MAX])
{
	op_auto(fd) int fd =
		opener->open(opener->context, tid, OP_PROC_EXECUTABLE);
	char link[PROC_PATH_SIZE];

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	ssize_t length = fd < 0 ? 0 : readlink(link, path, PATH_MAX - 1);

	path[OP_MAX(length, 0)] = '\0';
}

struct maps_reading {
	struct op_process *process;
	int64_t now;
	char executable[PATH_MAX];
	struct op_mmap_record before; /* the line before, if it was a file's */
	char before_path[PATH_MAX];
};

static struct op_error *add_mapping(struct maps_reading *reading,
				    const struct op_mmap_record *record)
{
	struct op_process *process = reading->process;

	OP_TRY(op_maps_add(&process->maps, record, reading->now));
	const struct op_mapping *added =
		op_maps_find(&process->maps, record->start);

	if (added && !process->executable &&
	    !strcmp(record->path, reading->executable))
		process->executable = op_backing_hold(added->backing);
	return NULL;
}

/* Anonymous code right after part of a file may have been that file's text. */
static struct op_error *add_code(struct maps_reading *reading,
				 const struct op_mmap_record *record)
{
	struct op_mmap_record hole = reading->before;

	if (hole.size && hole.start + hole.size == record->start &&
	    !op_path_is_file(record->path) && record->path[0] != '[') {
		hole.offset += hole.size;
		hole.start = record->start;
		hole.size = record->size;
		OP_TRY(add_mapping(reading, &hole));
	}
	return add_mapping(reading, record);
}

static FILE *open_maps(uint32_t tid, const struct op_proc_opener *opener)
{
	return op_stream_of(opener->open(opener->context, tid, OP_PROC_MAPS),
			    "r");
}

struct op_error *op_procfs_read_maps(struct op_process *process, uint32_t tid,
				     const struct op_proc_opener *opener)
{
	op_auto(file) FILE *maps = open_maps(tid, opener);
	op_auto(free) char *line = NULL;
	struct maps_reading reading = { .process = process,
					.now = op_now(CLOCK_MONOTONIC) };
	struct op_mmap_record record;
	size_t size = 0;

	if (!maps)
		return NULL;
	for (bool is_first = true; getline(&line, &size, maps) > 0;
	     is_first = false) {
		if (is_first)
			read_executable_path(tid, opener, reading.executable);
		if (parse_mapping(line, &record))
			OP_TRY(add_code(&reading, &record));
		reading.before = record;
		reading.before.path = reading.before_path;
		if (record.path && op_path_is_file(record.path))
			snprintf(reading.before_path, PATH_MAX, "%s",
				 record.path);
		else
			reading.before.size = 0;
	}
	return NULL;
}

struct op_error *op_procfs_prune(struct op_process *process, uint32_t tid,
				 int64_t time,
				 const struct op_proc_opener *opener)
{
	if (process->maps.count <
	    OP_MAX(2 * process->live_maps, FEWEST_MAPS_TO_PRUNE))
		return NULL;
	op_auto(file) FILE *maps = open_maps(tid, opener);
	op_auto(vector) struct op_maps live = {};
	op_auto(free) char *line = NULL;
	struct op_mmap_record record;
	size_t size = 0;

	while (maps && getline(&line, &size, maps) > 0)
		if (parse_mapping(line, &record))
			OP_TRY(op_vector_push(
				&live,
				(struct op_mapping){ .start = record.start,
						     .end = record.start +
							    record.size }));
	op_maps_prune(&process->maps, &live, time);
	process->live_maps = process->maps.count;
	return NULL;
}

bool op_procfs_find_part(uint32_t tid, const struct op_backing *backing,
			 const struct op_proc_opener *opener,
			 struct op_mapping *ret)
{
	op_auto(file) FILE *maps = open_maps(tid, opener);
	op_auto(free) char *line = NULL;
	struct op_mmap_record record;
	size_t size = 0;

	while (maps && getline(&line, &size, maps) > 0) {
		parse_mapping(line, &record);
		*ret = (struct op_mapping){ .start = record.start,
					    .end = record.start + record.size };
		if (ret->start < backing->end && ret->end > backing->start &&
		    record.path && op_starts_with(record.path, backing->path))
			return true;
	}
	return false;
}

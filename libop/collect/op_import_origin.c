#include "libop/collect/op_import_origin.h"

#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/utsname.h>

#include "libop/collect/op_mapped_file.h"
#include "libop/image/op_kallsyms.h"
#include "libop/perf/op_perf_open.h"
#include "libop/perf/op_ring.h"
#include "libutil/op_file.h"
#include "libutil/op_time.h"

enum {
	MAX_FILES_TRIED = 32,
	/* A random base moves further; _text and _stext lie closer. */
	KERNEL_ALIGNMENT = 1 << 20,
};

static const int64_t latest_time = INT64_C(1) << 62; /* in the year 2116 */

bool op_may_look_at(const char *path)
{
	return op_path_is_file(path) && !op_starts_with(path, "/proc/");
}

bool op_has_inode(int fd, const struct op_file_identity *identity)
{
	long generation = 0;

	if (!identity->inode || !op_file_maps_as(fd, identity))
		return false;
	/* Machines that were set up alike have like numbers, but not this. */
	return !identity->generation ||
	       ioctl(fd, FS_IOC_GETVERSION, &generation) < 0 ||
	       !memcmp(&generation, &identity->generation, sizeof(uint32_t));
}

struct trial {
	uint32_t files;
	bool is_ours;
};

static struct op_error *try_mapping(void *context, struct op_perf_item *item)
{
	const struct op_mmap_record *mapping = &item->record.mmap;
	struct trial *trial = context;

	if (item->record.type != OP_RECORD_MMAP ||
	    !op_may_look_at(mapping->path) || item->record.pid == OP_NONE)
		return NULL;
	op_auto(fd) int fd = op_open_regular(AT_FDCWD, mapping->path);

	trial->is_ours = fd >= 0 && op_has_inode(fd, &mapping->identity);
	return trial->is_ours || ++trial->files >= MAX_FILES_TRIED ?
		       op_error_new(OP_ERROR_MISSING, "seen enough") :
		       NULL;
}

/* An unfinished file does not name its machine, but its inodes tell. */
static bool has_our_files(const struct op_origin *origin)
{
	op_auto(perf_data) struct op_perf_data *twin = NULL;
	struct trial trial = {};
	const struct op_perf_visitor visitor = { try_mapping, NULL, &trial };

	if (!origin->header->is_stream &&
	    !op_failed(op_perf_data_reopen(origin->data, &twin)))
		op_error_destroy(op_perf_data_read(twin, &visitor));
	return trial.is_ours;
}

/* perf's clock cannot be read, but it stamps the record of a renaming. */
static bool read_perf_clock(int64_t *ret)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_DUMMY,
					.sample_type = PERF_SAMPLE_TIME,
					.exclude_kernel = true,
					.exclude_hv = true,
					.comm = true,
					.sample_id_all = true };
	op_auto(fd) int fd =
		op_perf_open(&attr, (struct op_perf_target){ -1, 0, -1 });
	struct op_ring ring = {};
	char name[OP_COMM_SIZE] = "";

	if (fd < 0 || op_failed(op_ring_map(fd, getpagesize(), &ring)))
		return false;
	prctl(PR_GET_NAME, name);
	prctl(PR_SET_NAME, name);
	op_ring_begin(&ring);
	size_t size = op_ring_next_size(&ring);

	if (size)
		op_ring_copy(&ring, size - sizeof(*ret), ret, sizeof(*ret));
	op_ring_unmap(&ring);
	return size;
}

/* Of the clock that events with @attr have in this boot. */
static int64_t present_offset(const struct perf_event_attr *attr,
			      bool *is_exact)
{
	struct timespec chosen;
	int64_t now;

	*is_exact = true;
	if (attr->use_clockid && attr->clockid >= 0 &&
	    !clock_gettime(attr->clockid, &chosen))
		now = op_nanoseconds(chosen);
	else if (!(*is_exact = read_perf_clock(&now)))
		now = op_now(CLOCK_MONOTONIC);
	return op_now(CLOCK_REALTIME) - now;
}

int64_t op_origin_end(const struct op_origin *origin)
{
	/* Files are stamped by the coarse clock. */
	return (origin->header->modified ?: op_now(CLOCK_REALTIME)) +
	       20 * OP_MILLISECOND;
}

static int64_t boot_time(void)
{
	return op_now(CLOCK_REALTIME) - op_now(CLOCK_BOOTTIME);
}

static bool kernel_has_moved(const struct op_origin *origin)
{
	uint64_t start = origin->kernel_address ? op_running_text_start() : 0;

	return start && start - origin->kernel_address >= KERNEL_ALIGNMENT;
}

static void settle_place(struct op_origin *origin)
{
	const struct op_perf_header *header = origin->header;
	struct utsname ours;

	uname(&ours);
	origin->is_here = header->host ? !strcmp(header->host, ours.nodename) :
					 has_our_files(origin);
	origin->is_this_boot =
		origin->is_here && op_origin_end(origin) > boot_time() &&
		(!header->release || !strcmp(header->release, ours.release)) &&
		!kernel_has_moved(origin);
}

static struct op_error *note_time(void *context, struct op_perf_item *item)
{
	int64_t *latest = context;

	*latest = OP_MAX(*latest, item->record.time);
	return NULL;
}

static struct op_error *find_last_time(const struct op_origin *origin,
				       int64_t *latest)
{
	const struct op_perf_visitor visitor = { note_time, NULL, latest };
	op_auto(perf_data) struct op_perf_data *twin = NULL;

	if (origin->header->last_sample_time) {
		*latest = OP_MIN(origin->header->last_sample_time,
				 (uint64_t)latest_time);
		return NULL;
	}
	OP_TRY(op_perf_data_reopen(origin->data, &twin));
	/* Damage is told of when the real reading reaches it. */
	op_error_destroy(op_perf_data_read(twin, &visitor));
	return NULL;
}

static struct op_error *guess_offset(struct op_origin *origin, int64_t time)
{
	const struct op_perf_header *header = origin->header;

	if (!header->is_stream)
		OP_TRY(find_last_time(origin, &time));
	origin->wall_offset =
		(header->modified ?: op_now(CLOCK_REALTIME)) - time;
	origin->time_basis = header->modified ?
				     "the time when the file was last written" :
				     "the time of this import";
	origin->is_exact = false;
	return NULL;
}

static int64_t add_within_range(int64_t time, int64_t offset)
{
	int64_t sum;

	if (__builtin_add_overflow(time, offset, &sum))
		return offset < 0 ? 1 : latest_time;
	return OP_MIN(OP_MAX(sum, 1), latest_time);
}

static bool is_in_this_boot(const struct op_origin *origin, int64_t time)
{
	int64_t wall = add_within_range(time, origin->wall_offset);

	return wall >= boot_time() && wall <= op_origin_end(origin) + OP_SECOND;
}

struct op_error *op_origin_settle(struct op_origin *origin,
				  const struct perf_event_attr *attr,
				  int64_t time)
{
	const struct op_perf_header *header = origin->header;
	bool is_wall = attr->use_clockid && attr->clockid == CLOCK_REALTIME;
	bool has_clock = time && (header->has_clock || is_wall);

	settle_place(origin);
	if (has_clock) {
		origin->wall_offset = is_wall ? 0 : header->wall_offset;
		origin->is_exact = true;
	} else if (origin->is_this_boot && time) {
		origin->wall_offset = present_offset(attr, &origin->is_exact);
		origin->time_basis =
			"this machine's clock, which has run since";
	}
	if (time && !is_in_this_boot(origin, time))
		origin->is_this_boot = false;
	if (!has_clock && !(origin->is_this_boot && time))
		OP_TRY(guess_offset(origin, time));
	origin->begin = add_within_range(time, origin->wall_offset);
	if (!origin->is_this_boot)
		return NULL;
	/* A jitdump file's times are monotonic too, and must match exactly. */
	origin->replay_offset =
		time && attr->use_clockid && attr->clockid == CLOCK_MONOTONIC ?
			OP_MIN(OP_MAX(origin->wall_offset, 0), origin->begin) :
			op_now(CLOCK_REALTIME) - op_now(CLOCK_MONOTONIC);
	return NULL;
}

int64_t op_origin_time(const struct op_origin *origin, int64_t time)
{
	return add_within_range(add_within_range(time, origin->wall_offset),
				-origin->replay_offset);
}

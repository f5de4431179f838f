#include "libop/perf/op_build_id_mark.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "libop/perf/op_perf_open.h"
#include "libop/perf/op_ring.h"
#include "libutil/op_scope.h"

static int watch_own_mappings(bool with_build_ids)
{
	const struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					      .config = PERF_COUNT_SW_DUMMY,
					      .exclude_kernel = 1,
					      .exclude_hv = 1,
					      .mmap = 1,
					      .mmap2 = 1,
					      .build_id = with_build_ids };

	return op_perf_open(&attr, (struct op_perf_target){ -1, 0, -1 });
}

static void map_own_program(void)
{
	op_auto(fd) int fd = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
	void *code = mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);

	if (code != MAP_FAILED)
		munmap(code, 1);
}

static unsigned int count_marks(struct op_ring *ring)
{
	struct perf_event_header header;
	unsigned int marks = 0;

	for (op_ring_begin(ring); op_ring_next_size(ring);
	     op_ring_skip(ring, header.size)) {
		op_ring_copy(ring, 0, &header, sizeof(header));
		marks += header.type == PERF_RECORD_MMAP2 &&
			 header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID;
	}
	return marks;
}

bool op_build_id_mark_stays_ours(void)
{
	/* The kernel serves the younger event first. */
	op_auto(fd) int bystander = watch_own_mappings(false);
	op_auto(fd) int asker = watch_own_mappings(true);
	struct op_ring ring;

	/* Room for two records with the longest path. */
	if (op_failed(op_ring_map(asker, 4 * getpagesize(), &ring)))
		return false;
	if (!ioctl(bystander, PERF_EVENT_IOC_SET_OUTPUT, asker))
		map_own_program();
	unsigned int marks = count_marks(&ring);

	op_ring_unmap(&ring);
	return marks == 1;
}

#include "libop/perf/op_namespaces.h"

#include <string.h>

#include "libutil/op_file.h"
#include "libutil/op_time.h"

/* PROC_PID_INIT_INO, the same since Linux 3.8. */
static const ino_t first_pid_namespace = 0xeffffffc;

bool op_in_pid_namespace(void)
{
	struct stat status;

	return !stat("/proc/self/ns/pid", &status) &&
	       status.st_ino != first_pid_namespace;
}

int64_t op_monotonic_offset(void)
{
	char line[128]; /* "monotonic SECONDS NANOSECONDS" */

	if (!op_read_line("/proc/self/timens_offsets", line, sizeof(line)))
		return 0;
	char *at = line + strcspn(line, " ");
	int64_t seconds = strtoll(at, &at, 10);

	return seconds * OP_SECOND + strtoll(at, NULL, 10);
}

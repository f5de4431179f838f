#include "libutil/op_memory_limit.h"

#include <string.h>

#include "libutil/op_file.h"
#include "libutil/op_text.h"

/* Cuts @cgroup short. "max" is no number, and so no limit. */
static uint64_t least_up_from(const char *root, const char *mount, char *cgroup,
			      const char *file)
{
	uint64_t least = UINT64_MAX, limit;
	char line[32];

	for (char *end = strchrnul(cgroup, '\n'); end;
	     end = strrchr(cgroup, '/')) {
		*end = '\0';
		op_auto(free) char *path = op_format("%s/sys/fs/cgroup%s%s/%s",
						     root, mount, cgroup, file);

		if (path && op_read_line(path, line, sizeof(line)) &&
		    op_parse_number(line, 10, &limit))
			least = OP_MIN(least, limit);
	}
	return least;
}

static uint64_t limit_of(const char *root, char *line)
{
	char *rest = strchrnul(line, ':');

	if (op_starts_with(rest, "::"))
		return least_up_from(root, "", rest + strlen("::"),
				     "memory.max");
	if (op_starts_with(rest, ":memory:"))
		return least_up_from(root, "/memory", rest + strlen(":memory:"),
				     "memory.limit_in_bytes");
	return UINT64_MAX;
}

uint64_t op_cgroup_memory_limit(const char *root)
{
	op_auto(free) char *path = op_format("%s/proc/self/cgroup", root);
	op_auto(file) FILE *list = path ? fopen(path, "re") : NULL;
	op_auto(free) char *line = NULL;
	uint64_t least = UINT64_MAX;
	size_t size = 0;

	while (list && getline(&line, &size, list) > 0) {
		uint64_t limit = limit_of(root, line);

		least = OP_MIN(least, limit);
	}
	return least;
}

#include "libop/collect/op_future_cgroup.h"

#include <libgen.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

/* The absolute @path, or its nearest ancestor that exists. Caller frees. */
static char *nearest_existing(const char *path)
{
	char *nearest = strdup(path);
	struct stat status;

	while (nearest && stat(nearest, &status) < 0 &&
	       strrchr(nearest, '/') > nearest)
		dirname(nearest);
	return nearest;
}

struct op_error *op_check_future_cgroup(const char *path)
{
	op_auto(free) char *nearest = nearest_existing(path);
	struct stat status;
	struct statfs kind;

	if (!nearest)
		return op_error_nomem();
	if (!stat(nearest, &status) && S_ISDIR(status.st_mode) &&
	    !statfs(nearest, &kind) &&
	    (kind.f_type == CGROUP2_SUPER_MAGIC ||
	     kind.f_type == CGROUP_SUPER_MAGIC))
		return NULL;
	return op_error_hint(
		op_error_new(OP_ERROR_USAGE, "%s cannot be a cgroup", path),
		"give a directory of the cgroup file system, such as "
		"/sys/fs/cgroup/system.slice/NAME.service");
}

struct op_error *op_sampler_open_ahead(const struct op_sampler_options *options,
				       struct op_sampler *ret)
{
	op_auto(free) char *nearest =
		options->cgroup ? nearest_existing(options->cgroup) : NULL;
	struct op_sampler_options trial = *options;

	if (options->cgroup && !nearest)
		return op_error_nomem();
	/* An ancestor shows whether the events will open. They never run there.
	 */
	trial.cgroup = nearest;
	trial.is_reopening = false;
	OP_TRY(op_sampler_open(&trial, ret));
	if (!nearest || !strcmp(nearest, options->cgroup))
		return NULL;
	op_sampler_close(ret);
	*ret = (struct op_sampler){};
	trial.cgroup = options->cgroup;
	trial.is_reopening = true;
	return op_sampler_open(&trial, ret);
}

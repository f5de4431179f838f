#include "libop/query/op_task_filter.h"

#include <fnmatch.h>
#include <string.h>

#include "libop/query/op_cgroup_names.h"

enum {
	COMM_LENGTH = 15 /* all that the kernel keeps of a name */
};

bool op_allows_comm(const struct op_spec *spec, const char *comm)
{
	const struct op_texts *globs = &spec->texts[OP_TAG_COMM];

	op_for_each (glob, globs)
		if (!strncmp(*glob, comm, COMM_LENGTH) ||
		    !fnmatch(*glob, comm, 0))
			return true;
	return !globs->count;
}

/* "" stands for a name that is not there, which even "*" does not match. */
bool op_allows_name(const struct op_texts *globs, const char *name)
{
	op_for_each (glob, globs)
		if (!strcmp(*glob, name) || (*name && !fnmatch(*glob, name, 0)))
			return true;
	return !globs->count;
}

/* A backslash may be a glob's, or part of one of systemd's escapes. */
static bool matches(const char *glob, const char *text, int flags)
{
	return !strcmp(glob, text) || !fnmatch(glob, text, flags) ||
	       !fnmatch(glob, text, flags | FNM_NOESCAPE);
}

/* A relative glob may match any of the directories on the way. */
static bool matches_path(const char *glob, const char *path)
{
	if (matches(glob, path, 0))
		return true;
	if (*glob == '/' || *glob == '*')
		return false;
	while ((path = strchr(path, '/')))
		if (matches(glob, ++path, FNM_LEADING_DIR))
			return true;
	return false;
}

static struct op_error *allows_path(const struct op_texts *globs,
				    const char *cgroup, bool *ret)
{
	op_auto(free) char *readable =
		op_cgroup_readable(op_whole_path(cgroup));

	if (!readable)
		return op_error_nomem();
	*ret = false;
	op_for_each (glob, globs)
		*ret |= matches_path(*glob, cgroup) ||
			matches_path(*glob, readable);
	return NULL;
}

static struct op_error *allows_container(const struct op_texts *globs,
					 const char *cgroup, bool *ret)
{
	struct op_container container = op_cgroup_container(cgroup);
	op_auto(free) char *name = op_cgroup_readable(container.id);
	op_auto(free) char *label = op_container_label(container);
	op_auto(free) char *id =
		strndup(container.id.text, container.id.length);

	if (!name || !label || !id)
		return op_error_nomem();
	*ret = false;
	op_for_each (glob, globs)
		*ret |= *id &&
			(matches(*glob, name, 0) || matches(*glob, label, 0) ||
			 matches(*glob, id, 0));
	return NULL;
}

struct op_error *op_allows_cgroup(const struct op_spec *spec,
				  const char *cgroup, bool *ret)
{
	const struct op_texts *paths = &spec->texts[OP_TAG_CGROUP];
	const struct op_texts *containers = &spec->texts[OP_TAG_CONTAINER];

	*ret = true;
	if (paths->count)
		OP_TRY(allows_path(paths, cgroup, ret));
	if (*ret && containers->count)
		OP_TRY(allows_container(containers, cgroup, ret));
	return NULL;
}

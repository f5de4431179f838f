#include "libop/process/op_cgroups.h"

#include <mntent.h>
#include <sys/stat.h>

#include "libutil/op_text.h"

enum {
	MAX_CGROUPS = 8192
};

OP_DEFINE_DROP(mounts, FILE *, endmntent)

struct op_error *op_cgroups_add(struct op_cgroups *cgroups, uint64_t id,
				const char *path)
{
	op_auto(free) char *copy = strdup(path);
	uint32_t at;

	if (!copy)
		return op_error_nomem();
	if (cgroups->known.count >= MAX_CGROUPS)
		op_cgroups_clear(cgroups);
	OP_TRY(op_table_intern(&cgroups->known,
			       &(struct op_cgroup){ .key = id }, &at));
	free(cgroups->known.items[at].path);
	cgroups->known.items[at].path = op_take(&copy);
	return NULL;
}

/* perf_event belongs to version 2 unless a version 1 hierarchy has it. */
static char *find_mount(void)
{
	op_auto(mounts) FILE *mounts = setmntent("/proc/self/mounts", "re");
	op_auto(free) char *unified = NULL;

	for (struct mntent *entry; mounts && (entry = getmntent(mounts));) {
		if (!strcmp(entry->mnt_type, "cgroup") &&
		    hasmntopt(entry, "perf_event"))
			return strdup(entry->mnt_dir);
		if (!unified && !strcmp(entry->mnt_type, "cgroup2"))
			unified = strdup(entry->mnt_dir);
	}
	return unified ? op_take(&unified) : strdup("");
}

/* The thread may have moved since; a cgroup's id is its directory's inode. */
static bool has_id(struct op_cgroups *cgroups, const char *path, uint64_t id)
{
	struct stat status;

	if (!cgroups->mount)
		cgroups->mount = find_mount();
	op_auto(free) char *directory =
		cgroups->mount ? op_format("%s%s", cgroups->mount, path) : NULL;

	return directory && !stat(directory, &status) &&
	       (uint32_t)status.st_ino == (uint32_t)id;
}

static void learn_from_thread(struct op_cgroups *cgroups, uint64_t id,
			      uint32_t tid)
{
	op_auto(free) char *name = op_format("/proc/%u/cgroup", tid);
	op_auto(file) FILE *file = name ? fopen(name, "re") : NULL;
	op_auto(free) char *line = NULL;
	size_t size = 0;

	while (file && getline(&line, &size, file) > 0) {
		char *path = strstr(line, ":/");

		if (!path || !(op_starts_with(line, "0::") ||
			       strstr(line, "perf_event")))
			continue;
		path[strcspn(path, "\n")] = '\0';
		if (has_id(cgroups, path + 1, id))
			op_error_destroy(op_cgroups_add(cgroups, id, path + 1));
	}
}

const char *op_cgroups_path(struct op_cgroups *cgroups, uint64_t id,
			    uint32_t tid)
{
	if (id && !op_table_find(&cgroups->known, &id))
		learn_from_thread(cgroups, id, tid ? tid : 2 /* kthreadd */);
	const struct op_cgroup *found = op_table_find(&cgroups->known, &id);

	return found ? found->path : "";
}

void op_cgroups_clear(struct op_cgroups *cgroups)
{
	op_for_each (cgroup, &cgroups->known)
		free(cgroup->path);
	op_table_clear(&cgroups->known);
	free(op_take(&cgroups->mount));
}

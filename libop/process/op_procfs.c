#include "libop/process/op_procfs.h"

#include "libutil/op_file.h"
#include "libutil/op_time.h"

enum {
	PROC_PATH_SIZE = 64,
	USER_TIME_FIELD = 14, /* then system time, then the children's two */
	START_TIME_FIELD = 22
};

struct status {
	uint32_t parent;
	bool is_zombie;
	int64_t started; /* on CLOCK_BOOTTIME */
	struct op_cpu_time used;
	char comm[OP_COMM_SIZE];
};

/* @at lies in the second field. */
static void read_times(const char *at, struct status *ret)
{
	int64_t tick = OP_SECOND / sysconf(_SC_CLK_TCK);
	int64_t ticks[START_TIME_FIELD + 1] = {};
	const int64_t *used = &ticks[USER_TIME_FIELD];

	for (int field = 3;
	     field <= START_TIME_FIELD && (at = strchr(at + 1, ' ')); field++)
		ticks[field] = strtoll(at, NULL, 10);
	ret->used = (struct op_cpu_time){ (used[0] + used[2]) * tick,
					  (used[1] + used[3]) * tick };
	ret->started = ticks[START_TIME_FIELD] * tick;
}

static bool read_status(uint32_t pid, struct status *ret)
{
	char path[PROC_PATH_SIZE], text[512] = "";

	snprintf(path, sizeof(path), "/proc/%u/stat", pid);
	op_auto(fd) int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0 || read(fd, text, sizeof(text) - 1) < 0)
		return false;
	/* "pid (comm) state parent ...", where comm may hold any character. */
	const char *comm = strchr(text, '('), *after = strrchr(text, ')');

	if (!comm || !after || strlen(after) < sizeof(") S 1"))
		return false;
	snprintf(ret->comm, sizeof(ret->comm), "%.*s", (int)(after - comm - 1),
		 comm + 1);
	ret->is_zombie = after[2] == 'Z';
	ret->parent = strtoul(after + 4, NULL, 10);
	read_times(after, ret);
	return true;
}

bool op_procfs_cpu_time(uint32_t pid, struct op_cpu_time *ret)
{
	struct status status;

	if (!read_status(pid, &status))
		return false;
	*ret = status.used;
	return true;
}

bool op_procfs_credentials(uint32_t pid, struct op_credentials *ret)
{
	op_auto(free) char *path = op_format("/proc/%u/status", pid);
	op_auto(file) FILE *file = path ? fopen(path, "re") : NULL;
	struct op_credentials found = { .uid = UINT32_MAX, .inner_pid = pid };
	op_auto(free) char *line = NULL;
	struct status status;
	size_t size = 0;

	/* Of each line, the last number is the one. */
	while (file && getline(&line, &size, file) > 0) {
		if (op_starts_with(line, "Uid:\t"))
			found.uid = strtoul(strrchr(line, '\t'), NULL, 10);
		if (op_starts_with(line, "NSpid:\t"))
			found.inner_pid =
				strtoul(strrchr(line, '\t'), NULL, 10);
	}
	if (found.uid == UINT32_MAX || !read_status(pid, &status))
		return false;
	found.started = status.started + op_now(CLOCK_REALTIME) -
			op_now(CLOCK_BOOTTIME);
	*ret = found;
	return true;
}

static struct op_error *add_numbered_entries(const char *path,
					     struct op_numbers *numbers)
{
	op_auto(dir) DIR *dir = opendir(path);
	uint64_t number;

	for (const struct dirent *entry; dir && (entry = readdir(dir));)
		if (op_parse_number(entry->d_name, 10, &number))
			OP_TRY(op_vector_push(numbers, number));
	return NULL;
}

struct op_error *op_procfs_add_threads(uint32_t pid, struct op_numbers *tids)
{
	char path[PROC_PATH_SIZE];

	snprintf(path, sizeof(path), "/proc/%u/task", pid);
	return add_numbered_entries(path, tids);
}

struct op_error *op_procfs_no_process(uint32_t pid)
{
	struct op_error *err =
		op_error_new(OP_ERROR_MISSING, "there is no process %u", pid);
	struct status status;

	if (read_status(pid, &status))
		return op_error_hint(
			err,
			"that is a thread, whose process is the Tgid in /proc/%u/status",
			pid);
	return op_error_hint(err,
			     "'pgrep NAME' finds the id of a running program");
}

void op_procfs_comm(uint32_t pid, uint32_t tid, char comm[OP_COMM_SIZE])
{
	char path[PROC_PATH_SIZE];

	snprintf(path, sizeof(path), "/proc/%u/task/%u/comm", pid, tid);
	op_read_line(path, comm, OP_COMM_SIZE);
}

struct op_error *op_procfs_read(struct op_tasks *tasks, uint32_t pid,
				const struct op_proc_opener *opener)
{
	op_auto(vector) struct op_numbers tids = {};
	struct op_process *process;
	struct status status;

	if (!read_status(pid, &status))
		return NULL;
	OP_TRY(op_procfs_add_threads(pid, &tids));
	OP_TRY(op_tasks_add_process(tasks, pid, &process));
	process->parent = status.parent;
	op_for_each (tid, &tids) {
		/* A main thread that has ended shows no maps; the others do. */
		if (*tid == pid && status.is_zombie)
			continue;
		if (!process->live_threads)
			OP_TRY(op_procfs_read_maps(process, *tid, opener));
		OP_TRY(op_tasks_add_thread(tasks, process, *tid,
					   *tid == pid ? status.comm : ""));
	}
	process->known_since = process->ended = op_now(CLOCK_MONOTONIC);
	return NULL;
}

bool op_procfs_has_our_pids(void)
{
	char pid[PROC_PATH_SIZE] = "";

	return readlink("/proc/self", pid, sizeof(pid) - 1) > 0 &&
	       strtol(pid, NULL, 10) == getpid();
}

struct relative {
	uint32_t key; /* the pid */
	uint32_t parent;
	bool chosen;
};

struct family {
	OP_TABLE(struct relative) members;
};

static void op_drop_family(struct family *family)
{
	op_table_clear(&family->members);
}

static struct op_error *read_family(struct family *family)
{
	op_auto(vector) struct op_numbers pids = {};
	struct status status;

	OP_TRY(add_numbered_entries("/proc", &pids));
	op_for_each (pid, &pids)
		if (read_status(*pid, &status))
			OP_TRY(op_vector_push(&family->members,
					      (struct relative){ *pid,
								 status.parent,
								 false }));
	return NULL;
}

struct op_error *op_procfs_add_descendants(struct op_numbers *pids)
{
	op_auto(family) struct family family = {};

	OP_TRY(read_family(&family));
	op_for_each (pid, pids) {
		struct relative *root = op_table_find(&family.members, pid);

		if (root)
			root->chosen = true;
	}
	for (size_t before = 0; before < pids->count;) {
		before = pids->count;
		op_for_each (child, &family.members) {
			const struct relative *parent =
				op_table_find(&family.members, &child->parent);

			/* Not ourselves, though a shell of ours was asked for.
			 */
			if (child->chosen || !parent || !parent->chosen ||
			    child->key == (uint32_t)getpid())
				continue;
			child->chosen = true;
			OP_TRY(op_vector_push(pids, child->key));
		}
	}
	return NULL;
}

struct op_error *op_procfs_scan(struct op_tasks *tasks,
				const struct op_proc_opener *opener)
{
	op_auto(vector) struct op_numbers pids = {};

	op_for_each (process, &tasks->processes) {
		if (!tasks->follow_all && process->live_threads)
			OP_TRY(op_vector_push(&pids, process->key));
		if (process->known_since == INT64_MAX) {
			process->live_threads = 0;
			process->ended = op_now(CLOCK_MONOTONIC);
		}
	}
	OP_TRY(tasks->follow_all ? add_numbered_entries("/proc", &pids) :
				   op_procfs_add_descendants(&pids));
	op_for_each (pid, &pids) {
		const struct op_process *known = op_tasks_process(tasks, *pid);

		if (!known || known->known_since == INT64_MAX)
			OP_TRY(op_procfs_read(tasks, *pid, opener));
	}
	return NULL;
}

/* Making, finding and removing sessions. */
#include "trace/record/session.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "libutil/op_time.h"
#include "trace/record/steps.h"
#include "trace/record/top_level.h"

#define PREFIX "optrace_"
#define JOURNAL_SUFFIX ".top"

/* The files of a killed process close a moment after its socket. */
enum {
	REMOVAL_ATTEMPTS = 300,
	REMOVAL_PAUSE_US = 10000
};

struct folder_name {
	char text[TRACE_NAME_SIZE + sizeof(JOURNAL_SUFFIX)];
};

static struct folder_name folder_of(const char *name, bool at_top)
{
	struct folder_name folder;

	snprintf(folder.text, sizeof(folder.text), "%s%s", name,
		 at_top ? JOURNAL_SUFFIX : "");
	return folder;
}

/* The pid alone could be that of an optrace in another container. */
void trace_session_name(char name[TRACE_NAME_SIZE])
{
	snprintf(name, TRACE_NAME_SIZE, PREFIX "%d_%04x", getpid(),
		 (uint16_t)(op_now(CLOCK_MONOTONIC) >> 10));
}

/* Sessions are made and removed one at a time. @ret is the folder of all. */
static struct op_error *lock_instances(int *ret)
{
	op_auto(fd) int fd = tracefs_instance_file_open(NULL, "instances",
							O_RDONLY | O_DIRECTORY);

	if (fd < 0 || TEMP_FAILURE_RETRY(flock(fd, LOCK_EX)))
		return op_error_os(errno,
				   "cannot lock the instances of tracefs");
	*ret = op_take_fd(&fd);
	return NULL;
}

static int claim(int instances, const char *folder, int flags)
{
	op_auto(fd) int fd =
		openat(instances, folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return fd < 0 || flock(fd, LOCK_EX | flags) ? -1 : op_take_fd(&fd);
}

static struct op_error *remove_folder(int instances, const char *folder)
{
	if (!unlinkat(instances, folder, AT_REMOVEDIR) || errno == ENOENT)
		return NULL;
	return op_error_os(errno, "cannot remove instances/%s of tracefs",
			   folder);
}

static struct op_error *remove_probes(const char *name)
{
	op_auto(name_list) char **probes = tracefs_system_events(NULL, name);

	for (char **probe = probes; probe && *probe; probe++) {
		op_auto(free) char *order = op_format("-:%s/%s", name, *probe);

		OP_TRY(order ? trace_fs_add(NULL, TRACE_KPROBES, order) :
			       op_error_nomem());
	}
	return NULL;
}

static struct op_error *try_to_remove(int instances, const char *name)
{
	struct folder_name folder = folder_of(name, true);
	op_auto(instance) struct tracefs_instance *journal =
		tracefs_instance_alloc(NULL, folder.text);
	op_auto(instance) struct tracefs_instance *buffer =
		tracefs_instance_alloc(NULL, name);

	if (journal) {
		OP_TRY(trace_top_restore(journal));
		OP_TRY(remove_folder(instances, folder.text));
	}
	if (buffer) {
		/* Tracing ends even if some reader keeps the instance alive. */
		op_error_destroy(trace_fs_put(buffer, "tracing_on", "0"));
		OP_TRY(remove_folder(instances, name));
	}
	return remove_probes(name);
}

static struct op_error *remove_by_name(const char *name)
{
	for (int attempt = 1;; attempt++) {
		op_auto(fd) int instances = -1;

		OP_TRY(lock_instances(&instances));
		struct op_error *err = try_to_remove(instances, name);

		if (!err || err->os_code != EBUSY)
			return err;
		if (attempt == REMOVAL_ATTEMPTS)
			return op_error_hint(
				err,
				"end the program that has its files open, then run 'optrace stop'");
		op_error_destroy(err);
		op_drop_fd(&instances);
		usleep(REMOVAL_PAUSE_US);
	}
}

static bool sweep(int instances, const struct op_notifier *notifier)
{
	bool found = false;
	op_auto(name_list) char **folders = tracefs_instances(NULL);

	for (char **folder = folders; folder && *folder; folder++) {
		if (!op_starts_with(*folder, PREFIX) ||
		    !isdigit((unsigned char)(*folder)[strlen(PREFIX)]))
			continue;
		op_auto(fd) int abandoned = claim(instances, *folder, LOCK_NB);

		if (abandoned < 0)
			continue;
		*strchrnul(*folder, '.') = '\0';
		struct op_error *err = try_to_remove(instances, *folder);

		if (!err)
			op_notify(notifier,
				  "removed %s, which a killed optrace had left",
				  *folder);
		found |= !err;
		op_notify_error(notifier, err);
	}
	return found;
}

struct op_error *trace_session_sweep(const struct op_notifier *notifier,
				     bool *found)
{
	op_auto(fd) int instances = -1;

	OP_TRY(lock_instances(&instances));
	*found = sweep(instances, notifier);
	return NULL;
}

static bool exists(int instances, const char *name, bool at_top)
{
	return !faccessat(instances, folder_of(name, at_top).text, F_OK, 0);
}

static struct op_error *check_vacancy(int instances,
				      const struct trace_plan *plan)
{
	op_auto(name_list) char **folders = tracefs_instances(NULL);

	if (exists(instances, plan->name, false) ||
	    exists(instances, plan->name, true))
		return op_error_hint(
			op_error_new(OP_ERROR_BUSY,
				     "the flight recorder is running already"),
			"end it with 'optrace stop', or start another with -B NAME");
	if (!plan->at_top)
		return NULL;
	for (char **folder = folders; folder && *folder; folder++)
		if (op_starts_with(*folder, PREFIX) &&
		    strstr(*folder, JOURNAL_SUFFIX))
			return op_error_hint(
				op_error_new(
					OP_ERROR_BUSY,
					"this needs the top level of tracefs, and another optrace is tracing there (%s)",
					*folder),
				"wait for it, or end it");
	return trace_top_check_idle();
}

static struct op_error *attach(const char *name, bool at_top,
			       struct trace_session *session)
{
	struct tracefs_instance *instance =
		tracefs_instance_alloc(NULL, folder_of(name, at_top).text);

	if (!instance)
		return op_error_os(errno, "cannot open the instance %s", name);
	*(at_top ? &session->journal : &session->buffer) = instance;
	return NULL;
}

static struct op_error *make_folder(int instances,
				    const struct trace_plan *plan,
				    struct trace_session *session)
{
	struct folder_name folder = folder_of(plan->name, plan->at_top);

	if (mkdirat(instances, folder.text, 0700)) {
		struct op_error *err = op_error_os(
			errno, "cannot make an instance in tracefs");

		return geteuid() ? op_error_hint(err, "tracing needs root") :
				   err;
	}
	session->name = plan->name;
	session->claim = claim(instances, folder.text, 0);
	if (session->claim < 0)
		return op_error_os(errno, "cannot lock the instance %s",
				   folder.text);
	return attach(plan->name, plan->at_top, session);
}

struct op_error *trace_session_create(const struct trace_plan *plan,
				      const struct op_notifier *notifier,
				      struct trace_session *session)
{
	op_auto(fd) int instances = -1;

	OP_TRY(lock_instances(&instances));
	sweep(instances, notifier);
	OP_TRY(check_vacancy(instances, plan));
	OP_TRY(trace_guard_post(remove_by_name, plan->name, instances,
				&session->guard));
	OP_TRY(make_folder(instances, plan, session));
	op_drop_fd(&instances);
	if (plan->at_top)
		OP_TRY(trace_top_begin(session->journal));
	return trace_take_steps(session, plan, notifier);
}

struct op_error *trace_session_fit_fuse(struct trace_session *session)
{
	OP_TRY(trace_session_step(session, TRACE_STEP_TRY,
				  "options/disable_on_free", "1"));
	session->fuse = tracefs_instance_file_open(session->buffer,
						   "free_buffer", O_WRONLY);
	return NULL;
}

struct op_error *trace_session_find(const char *name,
				    struct trace_session *session)
{
	op_auto(fd) int instances = -1;

	OP_TRY(lock_instances(&instances));
	bool at_top = exists(instances, name, true);

	if (!at_top && !exists(instances, name, false))
		return op_error_hint(
			op_error_new(OP_ERROR_MISSING,
				     "that flight recorder is not running"),
			"'optrace start' starts one");
	session->claim =
		claim(instances, folder_of(name, at_top).text, LOCK_NB);
	if (session->claim < 0)
		return op_error_hint(
			op_error_new(
				OP_ERROR_BUSY,
				"another optrace is working on that flight recorder"),
			"try again in a moment");
	session->name = name;
	return attach(name, at_top, session);
}

void trace_session_leave(struct trace_session *session)
{
	trace_guard_dismiss(&session->guard);
	op_drop_fd(&session->fuse);
	op_drop_fd(&session->claim);
	op_drop_instance(&session->buffer);
	op_drop_instance(&session->journal);
	*session = TRACE_NO_SESSION;
}

struct op_error *trace_session_remove(struct trace_session *session)
{
	op_drop_fd(&session->fuse);
	struct op_error *err =
		session->name ? remove_by_name(session->name) : NULL;

	trace_session_leave(session);
	return err;
}

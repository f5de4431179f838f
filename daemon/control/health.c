#include "daemon/control/health.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>

#include "daemon/control/daemon.h"
#include "libop/collect/op_history_mark.h"
#include "libop/db/op_session.h"
#include "libop/process/op_procfs.h"
#include "libutil/op_file.h"
#include "libutil/op_units.h"

#define MIB(bytes) ((double)(bytes) / (1 << 20))

/* Names of profiled programs may be among the arguments. */
OP_PRINTF(2) static void print_line(const char *indent, const char *format, ...)
{
	char line[2 * PATH_MAX];
	va_list args;

	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	fputs(indent, stdout);
	op_write_printable(stdout, line);
	putchar('\n');
}

static struct op_short_text date_text(int64_t time)
{
	struct op_short_text date = { "?" };
	time_t seconds = time / OP_SECOND;
	struct tm local;

	if (localtime_r(&seconds, &local))
		strftime(date.text, sizeof(date.text), "%F %T %z", &local);
	return date;
}

static struct op_short_text time_since(int64_t time)
{
	int64_t seconds = op_now(CLOCK_REALTIME) / OP_SECOND - time / OP_SECOND;

	return op_duration_text(OP_MIN(OP_MAX(seconds, 0), INT32_MAX) *
				OP_SECOND);
}

struct usage {
	int64_t cpu_time;
	uint64_t resident; /* bytes */
};

/* A broker's time takes in that of its former collectors. */
static bool add_usage(uint32_t pid, struct usage *usage)
{
	char path[32], sizes[128];
	struct op_cpu_time used;

	snprintf(path, sizeof(path), "/proc/%u/statm", pid);
	if (!op_procfs_cpu_time(pid, &used) ||
	    !op_read_line(path, sizes, sizeof(sizes)))
		return false;
	usage->cpu_time += used.user + used.system;
	usage->resident +=
		strtoull(strchrnul(sizes, ' '), NULL, 10) * getpagesize();
	return true;
}

static void print_usage(const char *indent, const struct op_daemon_state *state)
{
	const struct op_health *health = &state->health;
	double age = (double)op_now(CLOCK_REALTIME) - (double)health->started;
	struct usage usage = {};

	if (!add_usage(state->pid, &usage))
		return;
	if (health->collector)
		add_usage(health->collector, &usage);
	print_line(indent, "CPU time: %.2f s in %s, %.2f%% of one CPU",
		   (double)usage.cpu_time / OP_SECOND,
		   time_since(health->started).text,
		   100 * (double)usage.cpu_time / OP_MAX(age, OP_MILLISECOND));
	print_line(indent, "Memory: %.1f MiB resident", MIB(usage.resident));
}

static void print_disk(const char *indent, const char *session_dir)
{
	op_auto(free) char *path =
		op_format("%s/samples/" OP_CURRENT_SESSION, session_dir);
	struct op_session_size size = {};
	op_auto(error) struct op_error *err =
		path ? op_session_size(path, &size) : op_error_nomem();
	bool is_small = MIB(size.bytes) < 1;

	if (err && err->kind != OP_ERROR_MISSING)
		print_line(indent, "Disk used: unknown: %s", err->message);
	else if (!size.segments)
		print_line(indent, "Disk used: none");
	else
		print_line(indent,
			   "Disk used: %.1f %s for %" PRIu64
			   " samples since %s",
			   is_small ? MIB(size.bytes) * 1024 : MIB(size.bytes),
			   is_small ? "KiB" : "MiB", size.samples,
			   date_text(size.held.begin).text);
}

void health_print(const char *indent, const char *session_dir,
		  const struct op_daemon_state *state)
{
	const struct op_health *health = &state->health;

	if (health->trouble[0])
		print_line(indent, "Trouble: %s", health->trouble);
	print_line(indent, "Recording: %s", health->target);
	print_line(indent, "Rate: %s; lately %.0f samples a second",
		   health->sampling, health->samples_a_second);
	print_line(indent,
		   "Samples: %" PRIu64 " stored, %" PRIu64 " lost, %" PRIu64
		   " dropped, %" PRIu64 " waiting for the disk",
		   health->stored, health->lost, health->dropped,
		   health->waiting);
	print_usage(indent, state);
	print_disk(indent, session_dir);
	if (health->last_flush)
		print_line(indent, "Last flush: %s, %s ago",
			   date_text(health->last_flush).text,
			   time_since(health->last_flush).text);
	else
		print_line(indent, "Last flush: none yet");
	print_line(indent, "Collector restarts: %u", health->restarts);
	if (health->images_left_out)
		print_line(indent, "Images left out: %u, last %s",
			   health->images_left_out, health->last_left_out);
	else
		print_line(indent, "Images left out: 0");
}

struct op_error *health_print_service(const char *session_dir, bool asked_for)
{
	const char *indent = "  ";
	struct op_daemon_state state = {};
	op_auto(error) struct op_error *err =
		daemon_ask(session_dir, OP_CONTROL_STATUS, "", &state);

	if (err && (err->os_code == EACCES || err->os_code == EPERM))
		err = op_error_hint(err, "use sudo");
	else if (err && err->os_code == ETIMEDOUT)
		err = op_error_hint(err, "see 'systemctl status oprofiled'");
	if (err && asked_for)
		return op_take(&err);
	if (err) {
		print_line("", "Service unknown: %s%s%s", err->message,
			   err->hint ? "; " : "", err->hint ? err->hint : "");
	} else if (state.health.is_service) {
		printf("Service %s: pid %u\n",
		       !state.health.collector ? "waiting" :
		       state.sampling	       ? "running" :
						 "paused",
		       state.pid);
		print_line(indent, "History: %s", session_dir);
		health_print(indent, session_dir, &state);
	} else if (asked_for || op_failed(op_check_not_history(session_dir))) {
		puts("Service not running");
		print_line(indent, "History: %s", session_dir);
		print_disk(indent, session_dir);
	}
	return NULL;
}

#include "libop/collect/op_log.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <sys/stat.h>

#include "libutil/op_file.h"
#include "libutil/op_time.h"

enum {
	MAX_LOG_SIZE = 1 << 20
};

static void write_line(const struct op_log *log, const char *message)
{
	time_t now = time(NULL);
	struct stat status;
	char date[32];
	struct tm utc;

	if (!fstat(fileno(log->file), &status) &&
	    status.st_size > MAX_LOG_SIZE &&
	    ftruncate(fileno(log->file), 0) < 0)
		return;
	strftime(date, sizeof(date), "%FT%TZ ", gmtime_r(&now, &utc));
	fputs(date, log->file);
	op_write_printable(log->file, message);
	fputc('\n', log->file);
	fflush(log->file);
}

static void tell_both(void *context, const char *message)
{
	const struct op_log *log = context;

	write_line(log, message);
	op_notify(&log->user, "%s", message);
}

struct op_error *op_log_open(struct op_log *log, struct op_session_dir *dir,
			     const char *name, struct op_notifier user)
{
	FILE *file = op_stream_of(op_session_dir_open_log(dir, name), "a");

	*log = (struct op_log){ .file = file,
				.user = user,
				.both = { tell_both, log } };
	if (!file)
		return op_error_os(errno, "cannot open the log samples/%s",
				   name);
	return NULL;
}

void op_log_open_bare(struct op_log *log, struct op_notifier routine,
		      struct op_notifier user)
{
	*log = (struct op_log){ .routine = routine,
				.user = user,
				.both = user };
}

void op_log_close(struct op_log *log)
{
	if (log->file)
		fclose(op_take(&log->file));
}

void op_log_write(const struct op_log *log, const char *format, ...)
{
	char message[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	if (log->file)
		write_line(log, message);
	else
		op_notify(&log->routine, "%s", message);
}

static uint64_t total(const struct op_flusher *flusher, enum op_counter counter)
{
	uint64_t sum = 0;

	for (int event = 0; event < OP_MAX_EVENTS; event++)
		sum += flusher->memory->totals[event][counter];
	return sum;
}

static void point_out_silent_events(const struct op_log *log,
				    const struct op_flusher *flusher)
{
	const struct op_events *events =
		&flusher->collector->setup->settings->events;

	for (size_t i = 0; i < events->count; i++) {
		const uint64_t *totals = flusher->memory->totals[i];

		if (totals[OP_TIME_ENABLED] && !totals[OP_EVENT_COUNT] &&
		    !totals[OP_RECEIVED])
			op_notify(&log->both, "%s %s", events->items[i].name,
				  op_event_silence(totals[OP_TIME_RUNNING]));
	}
}

void op_log_statistics(const struct op_log *log,
		       const struct op_flusher *flusher)
{
	uint64_t received = total(flusher, OP_RECEIVED);
	uint64_t lost = total(flusher, OP_LOST_SAMPLES);

	op_log_write(log, "Nr. samples received: %" PRIu64, received);
	op_log_write(log, "Nr. samples stored: %" PRIu64,
		     total(flusher, OP_STORED) -
			     op_backlog_samples(&flusher->memory->backlog));
	op_log_write(log, "Nr. kernel samples: %" PRIu64,
		     flusher->memory->kernel_samples);
	op_log_write(log, "Nr. samples lost: %" PRIu64, lost);
	point_out_silent_events(log, flusher);
	/* Some kernels count a few losses although no buffer was full. */
	if (lost)
		op_notify(&log->both,
			  "the kernel lost %" PRIu64 " of %" PRIu64
			  " samples; if that is many, sample less often",
			  lost, lost + received);
}

void op_log_missed_cgroup(const struct op_log *log,
			  const struct op_flusher *flusher, const char *cgroup)
{
	if (!total(flusher, OP_STORED))
		op_notify(
			&log->both,
			"no samples: only what runs inside the cgroup %s is "
			"recorded; move the process there, or give --cgroup alone",
			cgroup);
}

void op_log_shortfall(const struct op_log *log,
		      const struct op_flusher *flusher, int64_t user,
		      int64_t system)
{
	const struct op_event *event =
		&flusher->collector->setup->settings->events.items[0];
	double used = (double)(event->attr.exclude_user ? 0 : user) +
		      (double)(event->attr.exclude_kernel ? 0 : system);
	double period = (double)event->attr.sample_period;
	double seen =
		(double)flusher->memory->totals[0][OP_RECEIVED_WEIGHT] +
		(double)flusher->memory->totals[0][OP_LOST_SAMPLES] * period;
	/* Four deviations of sampling, and the tick that splits user and
	 * system. */
	double noise = 4 * sqrt(used * period) + 20 * OP_MILLISECOND;

	if (flusher->sampler->per_task && event->is_clock &&
	    seen < 0.8 * used - noise)
		op_notify(
			&log->both,
			"the samples cover %.2f s of the %.2f s of CPU time "
			"used, since a task's own timer misses short "
			"processes; raise --frequency, or record as root and without call stacks",
			seen / OP_SECOND, used / OP_SECOND);
}

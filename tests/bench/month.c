/*
 * Writes a made-up history of a busy server, through the service's own writer
 * and retention, and prints what was put in. See month.py.
 *
 * usage: month SESSION_DIR HOURS STACKS_AN_HOUR FUNCTIONS RECORDED_SESSION...
 *
 * FUNCTIONS lists those that it runs besides; see month_names.h.
 *
 * A month is too many samples to draw one by one. So the last hour comes as a
 * service flushes it, the time that is kept by the minute as counts for each
 * minute, and the rest as counts for each hour.
 */
#include <errno.h>
#include <inttypes.h>
#include <malloc.h>
#include <math.h>

#include "libop/db/op_period.h"
#include "libop/db/op_session.h"
#include "tests/bench/month_stacks.h"

enum {
	CPUS = 64,
	HERTZ = 97,
	FLUSH_SECONDS = 5,
	THREADS = 16, /* of each process */
	NEW_PERCENT = 5,
	PROBES = 4,
};

static const struct op_retention retention = OP_DEFAULT_RETENTION;

/** A period whose samples we add up, to compare reports with. */
struct probe {
	const char *name;
	struct op_period period;
	uint64_t *samples; /* by frame */
};

struct month {
	struct pool pool;
	struct op_session_writer *writer;
	struct op_period period;
	double *shares; /* of each rank and those before it, by Zipf's law */
	struct probe probes[PROBES];
	/* What the writer took for the flushes of the last hour. */
	int64_t writer_time;
	long writer_kilobytes;
};

static void op_drop_month(struct month *month)
{
	op_drop_pool(&month->pool);
	op_session_writer_close(month->writer);
	free(month->shares);
	for (int i = 0; i < PROBES; i++)
		free(month->probes[i].samples);
}

static double draw_fraction(struct pool *pool)
{
	return (draw_below(pool, UINT32_MAX) + 0.5) / UINT32_MAX;
}

/* Poisson's distribution, or for a large @mean nearly a normal one. */
static uint64_t draw_samples(struct pool *pool, double mean)
{
	uint64_t samples = 0;

	if (mean > 30) {
		double noise = draw_fraction(pool) + draw_fraction(pool) +
			       draw_fraction(pool) - 1.5;

		return lround(mean + 2 * sqrt(mean) * noise);
	}
	double chance = exp(-mean), left = draw_fraction(pool) - chance;

	while (left > 0 && chance > 0) {
		chance *= mean / (double)++samples;
		left -= chance;
	}
	return samples;
}

static size_t draw_rank(struct month *month)
{
	double share = draw_fraction(&month->pool);
	size_t low = 0, high = month->pool.live.counts.count - 1;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (month->shares[middle] < share)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static struct op_error *add_count(struct month *month, struct op_profile *flush,
				  struct op_count count)
{
	uint32_t frame = flush->stacks.items[count.key.stack].key.frame;
	uint64_t *counters = flush->accounts.items[0].counters;

	for (struct probe *probe = month->probes;
	     probe < month->probes + PROBES; probe++)
		if (op_periods_overlap(probe->period,
				       op_period_at(count.key.time, 1)))
			probe->samples[frame] += count.samples;
	counters[OP_RECEIVED] += count.samples;
	counters[OP_STORED] += count.samples;
	count.weight = count.samples * (OP_SECOND / HERTZ);
	count.key.event = 0;
	return op_vector_push(&flush->counts, count);
}

/* Each stack gets at least @least. */
static struct op_error *draw_counts(struct month *month,
				    struct op_profile *flush, int64_t time,
				    uint64_t least)
{
	double total = (double)flush->resolution / OP_SECOND * CPUS * HERTZ;

	for (size_t rank = 0; rank < month->pool.live.counts.count; rank++) {
		struct op_count count = month->pool.live.counts.items[rank];
		double share = month->shares[rank] -
			       (rank ? month->shares[rank - 1] : 0);
		uint64_t samples = draw_samples(&month->pool, total * share);

		count.key.time = time;
		count.samples = OP_MAX(samples, least);
		if (count.samples)
			OP_TRY(add_count(month, flush, count));
	}
	return NULL;
}

static struct op_error *draw_second(struct month *month,
				    struct op_profile *flush, int64_t time)
{
	for (int i = 0; i < CPUS * HERTZ; i++) {
		struct op_count count =
			month->pool.live.counts.items[draw_rank(month)];

		count.key.time = time;
		count.key.cpu = i / HERTZ;
		count.key.task += (1 + count.key.cpu % THREADS) *
				  (flush->tasks.count / (THREADS + 1));
		count.samples = 1;
		OP_TRY(add_count(month, flush, count));
	}
	return NULL;
}

static long kilobytes_in_status(const char *field)
{
	op_auto(file) FILE *status = fopen("/proc/self/status", "re");
	char line[256];

	while (status && fgets(line, sizeof(line), status))
		if (!strncmp(line, field, strlen(field)))
			return strtol(line + strlen(field), NULL, 10);
	return 0;
}

static struct op_error *append_and_measure(struct month *month,
					   const struct op_profile *flush)
{
	/* The first also packs a flush of a whole hour, which no service makes.
	 */
	if (!(flush->runs.items[0].begin % OP_HOUR))
		return op_session_append(month->writer, flush, false);
	op_auto(file) FILE *peak = fopen("/proc/self/clear_refs", "we");

	malloc_trim(0);
	if (!peak || fputs("5", peak) < 0 || fflush(peak))
		return op_error_os(errno, "cannot reset the peak of memory");
	long before = kilobytes_in_status("VmRSS:");

	month->writer_time -= op_now(CLOCK_THREAD_CPUTIME_ID);
	OP_TRY(op_session_append(month->writer, flush, false));
	month->writer_time += op_now(CLOCK_THREAD_CPUTIME_ID);
	long growth = kilobytes_in_status("VmHWM:") - before;

	month->writer_kilobytes = OP_MAX(month->writer_kilobytes, growth);
	return NULL;
}

static struct op_error *write_flush(struct month *month, int64_t begin,
				    int64_t length, int64_t resolution)
{
	struct op_profile flush = month->pool.live;
	struct op_run *run = &flush.runs.items[0];
	op_auto(profile) struct op_profile trimmed = {};
	struct op_error *err = NULL;

	memset(&flush.counts, 0, sizeof(flush.counts));
	flush.accounts.items[0] = (struct op_account){};
	flush.resolution = resolution;
	run->begin = begin;
	run->end = begin + length;
	run->monotonic_begin = begin - month->period.begin + OP_SECOND;
	run->finished = run->end == month->period.end;
	for (int64_t time = begin; !err && time < run->end; time += resolution)
		err = resolution == OP_SECOND ?
			      draw_second(month, &flush, time) :
			      draw_counts(month, &flush, time,
					  resolution == OP_HOUR);
	if (!err && resolution == OP_SECOND)
		err = op_profile_merge(&trimmed, &flush, 0) ?:
			      append_and_measure(month, &trimmed);
	else if (!err)
		err = op_session_append(month->writer, &flush, false);
	op_table_clear(&flush.counts);
	return err;
}

static struct op_error *write_hour(struct month *month, int64_t begin)
{
	int64_t age = month->period.end - begin;

	if (age > retention.minutes)
		return write_flush(month, begin, OP_HOUR, OP_HOUR);
	if (age > retention.detail)
		return write_flush(month, begin, OP_HOUR, OP_MINUTE);
	for (int64_t at = 0; at < OP_HOUR; at += FLUSH_SECONDS * OP_SECOND)
		OP_TRY(write_flush(month, begin + at, FLUSH_SECONDS * OP_SECOND,
				   OP_SECOND));
	return NULL;
}

/* One run of one event, and after the processes, rounds of their threads. */
static struct op_error *become_a_service(struct op_profile *live)
{
	size_t processes = live->tasks.count;

	live->merged_away = 0;
	live->runs.count = live->events.count = live->accounts.count = 1;
	live->stretches.count = 0;
	live->events.items[0].key.period = 0;
	live->events.items[0].key.frequency = HERTZ;
	for (size_t i = 0; i < processes; i++)
		live->tasks.items[i].key.run = 0;
	for (size_t i = 0; i < processes * THREADS; i++) {
		struct op_task thread = live->tasks.items[i % processes];

		thread.key.tid = thread.key.tgid + i / processes;
		OP_TRY(op_vector_push(&live->tasks, thread));
	}
	return NULL;
}

static struct op_error *prepare(struct month *month)
{
	size_t stacks = month->pool.live.counts.count;
	int64_t end = month->period.end;
	int64_t middle =
		op_time_floor(month->period.begin / 2 + end / 2, OP_HOUR);
	const struct probe probes[PROBES] = {
		{ .name = "month", .period = month->period },
		{ .name = "hour", .period = op_period_at(middle, OP_HOUR) },
		{ .name = "minutes",
		  .period =
			  op_period_at(end - 95 * OP_MINUTE, 10 * OP_MINUTE) },
		{ .name = "seconds",
		  .period = op_period_at(end - 1230 * OP_SECOND,
					 10 * OP_MINUTE) },
	};
	double sum = 0;

	for (int i = 0; i < PROBES; i++) {
		month->probes[i] = probes[i];
		month->probes[i].samples =
			calloc(month->pool.live.frames.count, sizeof(uint64_t));
		if (!month->probes[i].samples)
			return op_error_nomem();
	}
	month->shares = calloc(stacks, sizeof(*month->shares));
	if (!month->shares)
		return op_error_nomem();
	for (size_t i = 0; i < stacks; i++)
		month->shares[i] = sum += 1 / (double)(i + 1);
	for (size_t i = 0; i < stacks; i++)
		month->shares[i] /= sum;
	return become_a_service(&month->pool.live);
}

static void print_probe(const struct op_profile *live,
			const struct probe *probe)
{
	printf("period\t%s\t%" PRId64 "\t%" PRId64 "\n", probe->name,
	       probe->period.begin / OP_SECOND, probe->period.end / OP_SECOND);
	for (size_t i = 0; i < live->frames.count; i++) {
		uint32_t function = live->frames.items[i].key.function;
		op_string name =
			function == OP_NONE ?
				0 :
				live->functions.items[function].key.name;

		if (probe->samples[i])
			printf("samples\t%s\t%" PRIu64 "\t%s\n", probe->name,
			       probe->samples[i], op_profile_text(live, name));
	}
}

static struct op_error *write_month(const char *path, long hours, size_t stacks,
				    const char *functions, char **recordings)
{
	int64_t end = op_time_floor(op_now(CLOCK_REALTIME), OP_HOUR);
	op_auto(session_dir) struct op_session_dir *dir = NULL;
	op_auto(month) struct month month = { .period = { end - hours * OP_HOUR,
							  end } };

	OP_TRY(pool_fill(&month.pool, recordings, stacks));
	OP_TRY(pool_add_names(&month.pool, functions));
	OP_TRY(prepare(&month));
	OP_TRY(op_session_dir_lock(path, &dir));
	OP_TRY(op_session_writer_open(dir, &month.writer));
	op_session_writer_retain(month.writer, &retention);
	for (int64_t time = month.period.begin; time < end; time += OP_HOUR) {
		OP_TRY(write_hour(&month, time));
		OP_TRY(pool_renew(&month.pool, stacks * NEW_PERCENT / 100));
	}
	printf("pool\t%zu\t%zu\t%zu\n", month.pool.real.count,
	       month.pool.live.stacks.count, month.pool.live.functions.count);
	printf("writer\t%" PRId64 "\t%ld\n", month.writer_time,
	       month.writer_kilobytes);
	for (int i = 0; i < PROBES; i++)
		print_probe(&month.pool.live, &month.probes[i]);
	return NULL;
}

int main(int argc, char **argv)
{
	long hours = argc > 5 ? strtol(argv[2], NULL, 10) : 0;
	long stacks = argc > 5 ? strtol(argv[3], NULL, 10) : 0;

	if (hours < 2 || stacks < 100) {
		fputs("usage: month SESSION_DIR HOURS STACKS_AN_HOUR FUNCTIONS RECORDED_SESSION...\n",
		      stderr);
		return EXIT_FAILURE;
	}
	op_auto(error) struct op_error *err =
		write_month(argv[1], hours, stacks, argv[4], argv + 5);

	if (err)
		fprintf(stderr, "month: %s\n", err->message);
	return err ? EXIT_FAILURE : EXIT_SUCCESS;
}

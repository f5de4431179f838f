#include "tests/ledger/ledger.h"

#include <inttypes.h>
#include <stdarg.h>
#include <sys/mman.h>

#include "libop/collect/op_location.h"
#include "libutil/op_text.h"
#include "tests/ledger/phase.h"

enum {
	ROWS_A_FLUSH = 6,
	MOST_FLUSHES_HELD = 4096
};

/* Flushes are long, so that a few hundred pass through every stage. */
static const int64_t flush_length = 50 * OP_SECOND;
static const int64_t first_time = 1700000000 * OP_SECOND;
static const struct op_retention retention = { .detail = 10 * OP_MINUTE,
					       .minutes = OP_HOUR,
					       .age = 3 * OP_HOUR };

void fail(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vfprintf(stderr, format, arguments);
	va_end(arguments);
	fputc('\n', stderr);
	_exit(EXIT_FAILURE);
}

void must(struct op_error *err)
{
	if (err)
		fail("%s", err->message);
}

void *shared_memory(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		fail("out of memory");
	return memory;
}

struct op_error *ledger_open(struct ledger *ledger, const char *path)
{
	if (!ledger->dir)
		OP_TRY(op_session_dir_lock(path, &ledger->dir));
	if (!ledger->writer)
		OP_TRY(op_session_writer_open(ledger->dir, &ledger->writer));
	op_session_writer_retain(ledger->writer, &retention);
	return NULL;
}

void op_drop_ledger(struct ledger *ledger)
{
	op_session_writer_close(op_take(&ledger->writer));
	op_session_dir_unlock(op_take(&ledger->dir));
}

static int64_t start_of(int number)
{
	return first_time + number * flush_length;
}

static uint64_t samples_in_row(int number, int row)
{
	return 1 + (number + 3 * row) % 11;
}

static uint64_t weight_in_row(int number, int row)
{
	return 1000 * (uint64_t)number + row;
}

static uint32_t add_call(struct op_profile *profile, uint32_t caller,
			 uint64_t function, int offset)
{
	op_auto(free) char *name = op_format("f%" PRIu64, function);
	const struct op_location location = {
		.image = { .path = "/ledger", .names = OP_NAMES_COMPLETE },
		.address = 16 * function + offset,
		.function = { 16 * function, 16, name },
	};
	struct op_stack stack = { .key.caller = caller };
	uint32_t position = 0;

	must(op_location_add(profile, &location, &stack.key.frame));
	must(op_table_intern(&profile->stacks, &stack, &position));
	return position;
}

static uint64_t add_row(struct op_profile *profile, int number, int row)
{
	const struct op_task task = {
		{ .application = OP_NONE, .tgid = 1, .tid = 1 + row % 3 }
	};
	struct op_count count = {
		.key = { .time = start_of(number) + row * (9 * OP_SECOND),
			 .cpu = row % 2 },
		.samples = samples_in_row(number, row),
		.weight = weight_in_row(number, row),
	};

	count.key.stack = add_call(profile, add_call(profile, OP_NONE, 0, row),
				   number, row / 2);
	must(op_table_intern(&profile->tasks, &task, &count.key.task));
	must(op_profile_count(profile, &count));
	return count.samples;
}

static void make_flush(int number, struct op_profile *profile)
{
	struct op_run run = { .key.id = { 1 + number / 100 },
			      .begin = start_of(number),
			      .end = start_of(number + 1),
			      .monotonic_begin = number * flush_length };
	const struct op_event_info event = { .key.frequency = 97 };
	struct op_account account = {};

	profile->resolution = OP_SECOND;
	must(op_strings_intern(&profile->strings, "boot", &run.boot_id));
	must(op_vector_push(&profile->runs, run));
	must(op_vector_push(&profile->events, event));
	for (int row = 0; row < ROWS_A_FLUSH; row++)
		account.counters[OP_STORED] += add_row(profile, number, row);
	must(op_vector_push(&profile->accounts, account));
}

struct op_error *ledger_append(struct ledger *ledger, int number)
{
	op_auto(profile) struct op_profile profile = {};

	make_flush(number, &profile);
	enum phase outer = phase_enter(PHASE_FLUSH);
	struct op_error *err =
		op_session_append(ledger->writer, &profile, false);

	phase_leave(outer);
	return err;
}

struct sum {
	uint64_t samples, weight;
};

struct audit {
	bool has_times;
	int first, last;
	uint64_t counted, accounted;
	struct sum sums[MOST_FLUSHES_HELD]; /* by number, wrapping around */
};

static int flush_of(const struct op_profile *segment,
		    const struct op_count *count)
{
	uint32_t frame = segment->stacks.items[count->key.stack].key.frame;
	uint32_t function = segment->frames.items[frame].key.function;

	return (int)(segment->functions.items[function].key.start / 16);
}

static struct op_error *add_segment(void *context, struct op_profile *segment)
{
	struct audit *audit = context;

	op_for_each (count, &segment->counts) {
		int number = flush_of(segment, count);
		struct sum *sum = &audit->sums[number % MOST_FLUSHES_HELD];

		if (audit->has_times &&
		    (count->key.time >= start_of(number + 1) ||
		     count->key.time + segment->resolution <= start_of(number)))
			fail("flush %d has moved in time", number);
		sum->samples += count->samples;
		sum->weight += count->weight;
		audit->counted += count->samples;
		audit->first = OP_MIN(audit->first, number);
		audit->last = OP_MAX(audit->last, number);
	}
	op_for_each (account, &segment->accounts)
		audit->accounted += account->counters[OP_STORED];
	return NULL;
}

static void refuse_message(void *context, const char *message)
{
	(void)context;
	fail("a reader was told: %s", message);
}

static void check_flush(const struct audit *audit, int number)
{
	const struct sum *found = &audit->sums[number % MOST_FLUSHES_HELD];
	struct sum due = {};

	for (int row = 0; row < ROWS_A_FLUSH; row++) {
		due.samples += samples_in_row(number, row);
		due.weight += weight_in_row(number, row);
	}
	if (found->samples != due.samples || found->weight != due.weight)
		fail("flush %d has %" PRIu64 " samples of weight %" PRIu64
		     ", not %" PRIu64 " of %" PRIu64,
		     number, found->samples, found->weight, due.samples,
		     due.weight);
}

static int audit_without(const char *path, int committed, uint32_t unwanted)
{
	op_auto(free) char *session = op_format("%s/samples/current", path);
	struct audit audit = { .has_times = !(unwanted & OP_DIMENSION_TIME),
			       .first = INT32_MAX };
	const struct op_session_reader reader = { .unwanted = unwanted,
						  .visit = add_segment,
						  .context = &audit,
						  .notifier = { refuse_message,
								NULL } };
	struct op_session_summary summary;

	must(op_session_read(session, &reader, &summary));
	if (audit.last < committed)
		fail("flush %d is lost: the last is %d", committed, audit.last);
	if (audit.first > 1 &&
	    start_of(audit.last + 1) - start_of(audit.first) < retention.age)
		fail("flush %d is lost: it was not yet due", audit.first - 1);
	for (int number = audit.first; number <= audit.last; number++)
		check_flush(&audit, number);
	if (audit.accounted != audit.counted)
		fail("%" PRIu64 " samples are accounted for, of %" PRIu64,
		     audit.accounted, audit.counted);
	return audit.last;
}

/* Flat reports may be served from other data than those with stacks. */
int ledger_audit(const char *path, int committed)
{
	int last = audit_without(path, committed, 0);

	return audit_without(path, last,
			     OP_DIMENSION_CALLERS | OP_DIMENSION_TIME |
				     OP_DIMENSION_CPU | OP_DIMENSION_TID);
}

int ledger_recover(const char *path, int committed)
{
	op_auto(ledger) struct ledger ledger = {};
	int next = ledger_audit(path, committed) + 1;

	must(ledger_open(&ledger, path));
	must(ledger_append(&ledger, next));
	return ledger_audit(path, next);
}

int ledger_begin(const char *path)
{
	op_auto(ledger) struct ledger ledger = {};

	must(ledger_open(&ledger, path));
	must(ledger_append(&ledger, 1));
	return 1;
}

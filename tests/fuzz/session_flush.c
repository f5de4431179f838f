/* A small session that is sound, for seeds and for damage to lie among. */
#include "libop/db/op_session_private.h"
#include "tests/fuzz/session.h"

static const int64_t epoch = 1798848000 * OP_SECOND;

static op_string text(struct op_profile *profile, const char *words)
{
	op_string string = 0;

	fuzz_must(op_strings_intern(&profile->strings, words, &string));
	return string;
}

#define ADD(table, ...)                                               \
	({                                                            \
		typeof(*(table)->items) row_ = { __VA_ARGS__ };       \
		uint32_t position_ = 0;                               \
		fuzz_must(op_table_intern(table, &row_, &position_)); \
		position_;                                            \
	})

static void add_run(struct op_profile *profile, int64_t begin)
{
	static const uint32_t kinds[] = { 0, OP_EVENT_BLOCKED };

	ADD(&profile->runs, .key.id = { 1 }, .host = text(profile, "host"),
	    .machine = text(profile, "x86_64"), .cpu_mhz = 1000,
	    .unwinder = text(profile, "copy"), .separation = OP_SEPARATE_LIB,
	    .begin = begin, .end = begin + 4 * OP_SECOND,
	    .monotonic_begin = begin - epoch + OP_SECOND);
	for (uint32_t i = 0; i < OP_COUNT_OF(kinds); i++) {
		ADD(&profile->events, .key.period = OP_MILLISECOND,
		    .key.name = text(profile, i ? "blocked" : "cpu-clock"),
		    .key.flags = OP_EVENT_USER | OP_EVENT_CLOCK | kinds[i]);
		ADD(&profile->accounts, .key.event = i,
		    .counters = { [OP_RECEIVED] = 9,
				  [OP_STORED] = 9,
				  [OP_LOST_SAMPLES] = 1,
				  [OP_STACKS_WHOLE] = 9 });
	}
}

/* One stack, with a frame in each image. */
static void add_code(struct op_profile *profile)
{
	static const struct {
		enum op_image_kind kind;
		const char *path, *function;
	} places[] = { { OP_IMAGE_FILE, "/bin/a", "main" },
		       { OP_IMAGE_FILE, "/lib/b.so", NULL },
		       { OP_IMAGE_JIT, "[jit]", "" },
		       { OP_IMAGE_MODULE, "ext4", "_Z1fi" },
		       { OP_IMAGE_KERNEL, OP_PATH_KALLSYMS, "schedule" } };
	uint32_t stack = OP_NONE;

	for (uint32_t i = 0; i < OP_COUNT_OF(places); i++) {
		const char *name = places[i].function;
		uint32_t function = OP_NONE;

		ADD(&profile->images, .key.kind = places[i].kind,
		    .key.path = text(profile, places[i].path),
		    .key.id = text(profile, "abcd"));
		if (name)
			function = ADD(&profile->functions,
				       .key = { i, text(profile, name), 0x100,
						0x40, !*name });
		uint32_t frame =
			ADD(&profile->frames, .key = { i, function, 0x108 });

		stack = ADD(&profile->stacks, .key = { stack, frame });
	}
}

static void fill_flush(struct op_profile *profile, int minute)
{
	int64_t begin = epoch + minute * OP_MINUTE;

	profile->resolution = OP_SECOND;
	add_run(profile, begin);
	add_code(profile);
	for (uint32_t i = 0; i < 2; i++)
		ADD(&profile->tasks,
		    .key = { 0, 0, 7, 7 + i, text(profile, "a"),
			     text(profile, "/system.slice/a.service") });
	for (uint32_t i = 0; i < 6; i++)
		ADD(&profile->counts,
		    .key = { begin + i / 2 * OP_SECOND, i % 2, i / 3, i / 4,
			     i % profile->stacks.count },
		    .samples = 3, .weight = 3 * OP_MILLISECOND + i);
}

static struct op_error *append(struct op_session_writer *writer, int minute)
{
	op_auto(profile) struct op_profile profile = {};

	fill_flush(&profile, minute);
	return op_session_append(writer, &profile, false);
}

void fuzz_record(void)
{
	op_auto(session_dir) struct op_session_dir *dir = NULL;
	op_auto(session_writer) struct op_session_writer *writer = NULL;

	fuzz_must(op_session_dir_lock("oprofile_data", &dir));
	fuzz_must(op_session_writer_open(dir, &writer));
	op_session_writer_retain(writer,
				 &(struct op_retention)OP_DEFAULT_RETENTION);
	for (int i = 0; i < OP_LEVELS; i++)
		fuzz_must(append(writer, i));
	for (int i = 0; i < OP_LEVELS - 1; i++)
		fuzz_must(op_session_roll_up(writer, i, i + 1,
					     OP_LEVEL_HOURS - i));
}

void fuzz_record_on(void)
{
	const struct op_retention retention = { OP_MINUTE, OP_HOUR, OP_DAY,
						1 << 20 };
	op_auto(session_dir) struct op_session_dir *dir = NULL;
	op_auto(session_writer) struct op_session_writer *writer = NULL;

	fuzz_must(op_session_dir_lock("oprofile_data", &dir));
	if (!fuzz_accepts(op_session_writer_open(dir, &writer)))
		return;
	op_session_writer_retain(writer, &retention);
	fuzz_accepts(append(writer, 10));
	fuzz_accepts(append(writer, 100));
}

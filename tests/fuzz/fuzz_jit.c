/*
 * Names that a profiled program chooses: JIT maps and dumps, which are read as
 * they grow, and mangled names.
 */
#include "libop/image/op_demangle.h"
#include "libop/image/op_jit_file.h"
#include "libutil/op_file.h"
#include "tests/fuzz/fuzz.h"

enum {
	LOOKUPS = 32
};

static void look_up(struct op_jit_code *code)
{
	for (size_t i = 0; i < OP_MIN(code->functions.count, LOOKUPS); i++) {
		struct op_jit_function asked = code->functions.items[i];
		uint64_t address = asked.start + asked.size / 2;
		const struct op_jit_function *found;
		enum op_jit_answer answer =
			op_jit_code_find(code, address, asked.appeared, &found);

		if (answer != OP_JIT_CERTAIN && answer != OP_JIT_LISTED_LATER)
			continue;
		fuzz_assert(address - found->start < found->size);
		fuzz_use(op_jit_name(code, found));
	}
}

/* Each piece is added to the file, or after an odd byte takes its place. */
static bool follow(struct op_reader in, bool is_dump)
{
	op_auto(fd) int fd = fuzz_file(op_reader_of(in.at, 0));
	op_auto(jit_code) struct op_jit_code code = {};
	struct op_jit_file file = op_jit_file_of(fd, is_dump);

	while (op_reader_left(&in)) {
		if (op_read_uint(&in, 1) & 1)
			fuzz_assert(!ftruncate(fd, lseek(fd, 0, SEEK_SET)));
		struct op_reader piece = fuzz_take(&in);

		fuzz_assert(op_write_all(fd, piece.at, op_reader_left(&piece)));
		fuzz_must(op_jit_file_read(&file, !op_reader_left(&in), &code));
	}
	bool accepted = code.functions.count && !file.problem;

	look_up(&code);
	fuzz_must(op_jit_code_shrink(&code, 64 << 10));
	look_up(&code);
	return accepted;
}

static bool feed_map(struct op_reader in)
{
	return follow(in, false);
}

static bool feed_dump(struct op_reader in)
{
	return follow(in, true);
}

static bool feed_mangled(struct op_reader in)
{
	op_auto(free) char *name = fuzz_text(in);
	op_auto(vector) struct op_buffer scratch = {};
	const char *readable = op_demangle(name, OP_DEMANGLE_SMART, &scratch);

	op_write_printable(fuzz_sink(), readable);
	return readable != name;
}

FUZZ_TARGET(jit)
{
	return fuzz_pick(in, feed_map, feed_dump, feed_mangled);
}

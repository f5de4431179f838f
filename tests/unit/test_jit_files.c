#include "libop/image/op_jit_file.h"
#include "libutil/op_bytes.h"
#include "libutil/op_file.h"
#include "libutil/op_time.h"
#include "tests/unit/unit.h"

static struct op_jit_code code;
static struct op_jit_file file;

static void read_file(const void *bytes, size_t size, bool is_dump)
{
	unit_write_file("jit", bytes, size);
	if (!file.fd)
		file = op_jit_file_of(op_open_regular(AT_FDCWD, "jit"),
				      is_dump);
	file.modified = 0; /* writes this close may share a time */
	assert_ok(op_jit_file_read(&file, true, &code));
}

static void read_map(const char *text)
{
	read_file(text, strlen(text), false);
}

static const char *name_in(uint64_t address, int64_t first, int64_t last)
{
	const struct op_jit_function *function;

	switch (op_jit_code_find(&code, address,
				 (struct op_span){ first, last }, &function)) {
	case OP_JIT_UNLISTED:
		return "unlisted";
	case OP_JIT_AMBIGUOUS:
		return "ambiguous";
	default:
		return op_jit_name(&code, function);
	}
}

static const char *name_now(uint64_t address)
{
	return name_in(address, op_now(CLOCK_MONOTONIC),
		       op_now(CLOCK_MONOTONIC));
}

TEST(a_map_reads_alike_however_it_was_saved)
{
	read_map("1000 10 plain\n\n0x00002000  0x1A\tint Main.run(int, int)\r\n"
		 "no entry\n3000 0 empty\n4000 10 unended");
	ck_assert_str_eq(name_now(0x100f), "plain");
	ck_assert_str_eq(name_now(0x1010), "unlisted");
	ck_assert_str_eq(name_now(0x2019), "int Main.run(int, int)");
	ck_assert_str_eq(name_now(0x3000), "unlisted");
	ck_assert_str_eq(name_now(0x4000), "unended");
}

TEST(a_jvms_map_is_a_snapshot_that_replaces_the_last)
{
	read_map("0x0000000000001000 0x0000000000000010 void Old.gone()\n");
	ck_assert(file.is_snapshot);
	read_map("0x0000000000002000 0x0000000000000010 void New.come()\n");
	ck_assert_str_eq(name_now(0x1000), "unlisted");
	ck_assert_str_eq(name_now(0x2000), "void New.come()");
}

TEST(a_map_with_only_its_addresses_padded_is_no_snapshot)
{
	read_map("0x0000000000001000 0x10 streamed\n");
	ck_assert(!file.is_snapshot);
}

TEST(reuse_in_a_map_is_told_by_when_its_lines_came)
{
	read_map("1000 10 old\n");
	int64_t before = op_now(CLOCK_MONOTONIC);

	read_map("1000 10 old\n");
	int64_t between = op_now(CLOCK_MONOTONIC);

	read_map("1000 10 old\n1008 10 new\n");
	ck_assert_str_eq(name_in(0x100a, before, before), "old");
	ck_assert_str_eq(name_in(0x100a, between, between), "ambiguous");
	ck_assert_str_eq(name_now(0x100a), "new");
}

TEST(a_map_that_is_written_anew_is_read_anew)
{
	read_map("1000 10 one\n");
	read_map("1000 10 two\n2000 10 more\n");
	ck_assert_str_eq(name_now(0x1000), "two");
}

static void write_record(struct op_writer *dump, uint32_t kind, int64_t time,
			 const uint64_t fields[3], const char *name)
{
	op_write_uint(dump, kind, 4);
	op_write_uint(dump, 56 + strlen(name) + 1, 4);
	op_write_uint(dump, time, 8);
	op_write_bytes(dump, (char[16]){}, 16);
	op_write_bytes(dump, fields, 24);
	op_write_bytes(dump, name, strlen(name) + 1);
}

static struct op_buffer make_dump(void)
{
	struct op_writer dump = {};

	op_write_bytes(&dump, (uint32_t[10]){ 0x4a695444, 1, 40 }, 40);
	write_record(&dump, 0, 100, (uint64_t[]){ 0x1000, 0x20, 0 }, "old");
	write_record(&dump, 2, 150, (uint64_t[]){ 0x1000, 0x20, 0 }, "lines");
	write_record(&dump, 1, 200, (uint64_t[]){ 0x1000, 0x5000, 0x20 }, "");
	write_record(&dump, 0, 300, (uint64_t[]){ 0x1000, 0x20, 1 }, "new");
	return dump.buffer;
}

TEST(a_dump_follows_loads_and_moves_by_their_times)
{
	op_auto(vector) struct op_buffer dump = make_dump();

	read_file(dump.items, dump.count - 1, true);
	ck_assert_int_eq(file.complete_until, 200);
	read_file(dump.items, dump.count, true);
	ck_assert_str_eq(name_in(0x1010, 100, 299), "old");
	ck_assert_str_eq(name_in(0x1010, 299, 300), "ambiguous");
	ck_assert_str_eq(name_in(0x1010, 300, 900), "new");
	ck_assert_str_eq(name_in(0x501f, 200, 900), "old");
}

TEST(a_damaged_dump_is_read_to_an_end)
{
	uint64_t seed = 9;
	int refused = 0;

	for (int round = 0; round < 1000; round++) {
		op_auto(vector) struct op_buffer dump = make_dump();

		for (int i = 0; i < 4; i++)
			dump.items[unit_random(&seed) % dump.count] =
				unit_random(&seed) % 3 ? unit_random(&seed) : 0;
		read_file(dump.items, dump.count, true);
		refused += file.problem != NULL;
		ck_assert_uint_le(code.functions.count, 4);
		close(file.fd);
		file.fd = 0;
		op_jit_code_clear(&code);
	}
	ck_assert_int_gt(refused, 0);
}

TEST(large_functions_take_little_memory_and_keep_their_order)
{
	read_map("1000 10 under\n1000 1000000 large\n2000 10 over\n");
	ck_assert_str_eq(name_now(0x1000), "large");
	ck_assert_str_eq(name_now(0x2000), "over");
	ck_assert_str_eq(name_now(0x1000fff), "large");
	ck_assert_str_eq(name_now(0x1001000), "unlisted");
	ck_assert_uint_lt(op_jit_code_bytes(&code), 2048);
}

TEST(a_long_map_keeps_what_stands_and_does_not_guess_at_the_rest)
{
	op_auto(file) FILE *out = fopen("jit", "w");
	int64_t before = op_now(CLOCK_MONOTONIC);

	fputs("10 10 early\n20 10 replaced\n20 10 successor\n", out);
	for (int i = 0; i < 200000; i++)
		fprintf(out, "%x 40 %0200d\n", 0x1000 + i % 1000 * 0x40, i);
	fflush(out);
	file = op_jit_file_of(op_open_regular(AT_FDCWD, "jit"), false);
	assert_ok(op_jit_file_read(&file, true, &code));
	ck_assert_uint_lt(op_jit_code_bytes(&code), 33 << 20);
	ck_assert_str_eq(name_now(0x10), "early");
	ck_assert_str_eq(name_now(0x20), "successor");
	ck_assert_str_eq(name_in(0x20, before, before), "ambiguous");
}

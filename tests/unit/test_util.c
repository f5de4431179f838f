#include <errno.h>

#include "libutil/op_bytes.h"
#include "libutil/op_file.h"
#include "libutil/op_sort.h"
#include "libutil/op_strings.h"
#include "libutil/op_text.h"
#include "libutil/op_units.h"
#include "tests/unit/unit.h"

struct entry {
	uint32_t key;
	uint32_t value;
};

TEST(table_agrees_with_an_array_through_random_changes)
{
	OP_TABLE(struct entry) table = {};
	uint32_t expected[500] = {};
	uint64_t seed = 1;

	for (uint32_t step = 1; step < 50000; step++) {
		uint32_t key = unit_random(&seed) % OP_COUNT_OF(expected), at;
		struct entry *found = op_table_find(&table, &key);
		struct entry entry = { key, step };

		if ((found ? found->value : 0) != expected[key])
			ck_abort_msg("wrong value at step %u", step);
		if (found)
			op_table_remove(&table, found);
		else if (step % 7)
			assert_ok(op_table_intern(&table, &entry, &at));
		else
			assert_ok(op_vector_push(&table, entry));
		expected[key] = found ? 0 : step;
	}
	op_table_clear(&table);
}

TEST(equal_texts_share_a_number)
{
	struct op_strings pool = {};
	op_string first, second, again, empty;

	assert_ok(op_strings_append(&pool, "grinder", 5, &first));
	assert_ok(op_strings_intern(&pool, "sieve", &second));
	assert_ok(op_strings_intern(&pool, "grind", &again));
	assert_ok(op_strings_intern(&pool, "", &empty));
	ck_assert_uint_eq(first, again);
	ck_assert_uint_eq(empty, 0);
	ck_assert_str_eq(op_strings_get(&pool, second), "sieve");
	op_strings_clear(&pool);
}

TEST(sort_orders_by_key_and_keeps_ties_in_order)
{
	struct op_sort_entry entries[3000];
	uint64_t seed = 2, sum = 0;

	for (uint32_t i = 0; i < OP_COUNT_OF(entries); i++)
		entries[i] = (struct op_sort_entry){
			unit_random(&seed) & 0x8003000000700f01, i
		};
	assert_ok(op_sort(entries, OP_COUNT_OF(entries)));
	for (size_t i = 1; i < OP_COUNT_OF(entries); i++) {
		ck_assert(entries[i - 1].key < entries[i].key ||
			  (entries[i - 1].key == entries[i].key &&
			   entries[i - 1].item < entries[i].item));
		sum += entries[i].item;
	}
	ck_assert_uint_eq(sum + entries[0].item, 2999 * 3000 / 2);
}

TEST(leb128_matches_the_dwarf_standard)
{
	struct op_writer writer = {};

	op_write_uleb(&writer, 12857); /* the standard's example: b9 64 */
	op_write_uint(&writer, 0x0102, 2);
	ck_assert_mem_eq(writer.buffer.items, "\xb9\x64\x02\x01", 4);
	struct op_reader reader = op_reader_of(writer.buffer.items, 4);

	ck_assert_uint_eq(op_read_uleb(&reader), 12857);
	ck_assert_uint_eq(op_read_uint(&reader, 4), 0);
	ck_assert(reader.failed);
	op_vector_clear(&writer.buffer);
}

TEST(an_empty_reader_gives_no_bytes_without_failing)
{
	struct op_reader in = op_reader_of(NULL, 0);

	op_read_bytes(&in, 0);
	ck_assert(!in.failed);
	ck_assert_ptr_null(op_read_bytes(&in, 1));
	ck_assert(in.failed);
}

TEST(lists_split_at_unescaped_commas)
{
	op_auto(texts) struct op_texts texts = {};

	assert_ok(op_texts_split(&texts, "f(a\\, b),,g,"));
	ck_assert_uint_eq(texts.count, 2);
	ck_assert_str_eq(texts.items[0], "f(a, b)");
	ck_assert_str_eq(texts.items[1], "g");
}

TEST(ranges_and_durations_parse)
{
	op_auto(vector) struct op_numbers numbers = {};
	int64_t duration;

	assert_ok(op_parse_ranges("0,2-4,3", 8, &numbers));
	ck_assert_uint_eq(numbers.count, 4);
	ck_assert_uint_eq(numbers.items[3], 4);
	assert_fails(op_parse_ranges("4-2", 8, &numbers), OP_ERROR_USAGE,
		     "2-5");
	assert_fails(op_parse_ranges("8", 8, &numbers), OP_ERROR_USAGE,
		     "below");
	assert_fails(op_parse_ranges("0-4000000", 1 << 22, &numbers),
		     OP_ERROR_USAGE, "at most 16384");
	assert_ok(op_parse_duration("1.5m", &duration));
	ck_assert_int_eq(duration, 90000000000);
	assert_fails(op_parse_duration("nan", &duration), OP_ERROR_USAGE, "2h");
}

TEST(control_characters_are_escaped_and_utf8_is_kept)
{
	op_auto(free) char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	op_write_printable(out, "a\033[2J\n\xc3\xa9\xc2\x9b\xff");
	fclose(out);
	ck_assert_str_eq(text, "a\\x1b[2J\\x0a\xc3\xa9\\xc2\\x9b\\xff");
}

TEST(a_fifo_is_refused_without_blocking)
{
	ck_assert_int_eq(mkfifo("pipe", 0600), 0);
	ck_assert_int_eq(op_open_regular(AT_FDCWD, "pipe"), -1);
	ck_assert_int_eq(errno, EINVAL);
}

TEST(publishing_replaces_a_link_without_following_it)
{
	op_auto(vector) struct op_buffer content = {};

	unit_write_text("other", "kept");
	ck_assert_int_eq(symlink("other", "name"), 0);
	ck_assert_int_eq(symlink("other", "name.tmp"), 0);
	assert_ok(op_publish_file(AT_FDCWD, "name", 0600, "fresh", 5));
	assert_ok(op_read_file(AT_FDCWD, "other", 100, &content));
	ck_assert_str_eq((char *)content.items, "kept");
	assert_ok(op_read_file(AT_FDCWD, "name", 100, &content));
	ck_assert_str_eq((char *)content.items, "fresh");
	assert_fails(op_read_file(AT_FDCWD, "name", 4, &content), OP_ERROR_DATA,
		     "limit");
}

#include "libutil/op_bytes.h"
#include "tests/unit/unit.h"
#include "trace/report/dat_input.h"
#include "trace/report/printer.h"

/* Only clang's UBSan objects to arithmetic on NULL. */
TEST(a_list_of_clocks_that_marks_none_is_passed_over)
{
	char unmarked[] = "local global", marked[] = "local [global] mono";
	struct dat_file file = { .clock = "earlier" };

	dat_choose_clock(&file, NULL);
	dat_choose_clock(&file, unmarked);
	ck_assert_str_eq(file.clock, "earlier");
	dat_choose_clock(&file, marked);
	ck_assert_str_eq(file.clock, "global");
}

static void write_sized(struct op_writer *out, size_t width, const char *text)
{
	op_write_uint(out, strlen(text), width);
	op_write_bytes(out, text, strlen(text));
}

/* Of version 6, with one kind of event and no CPU that has any. */
static void write_trace(const char *format, const char *strings)
{
	static const char start[] = "\x17\x08\x44tracing6\0\0\x08\0\x10\0";
	op_auto(vector) struct op_writer out = {};

	op_write_bytes(&out, start, sizeof(start));
	op_write_bytes(&out, "header_page", sizeof("header_page"));
	write_sized(&out, 8, "");
	op_write_bytes(&out, "header_event", sizeof("header_event"));
	write_sized(&out, 8, "");
	op_write_uint(&out, 1, 4);
	write_sized(&out, 8, format);
	op_write_uint(&out, 0, 4); /* other systems */
	write_sized(&out, 4, ""); /* symbols */
	write_sized(&out, 4, strings);
	write_sized(&out, 8, ""); /* tasks */
	op_write_uint(&out, 1, 4); /* CPUs */
	op_write_bytes(&out, "flyrecord", sizeof("flyrecord"));
	op_write_bytes(&out, (char[16]){}, 16);
	unit_write_file("trace.dat", out.buffer.items, out.buffer.count);
}

TEST(a_damaged_line_of_constant_strings_costs_only_itself)
{
	static const char format[] =
		"name: said\nID: 1\nformat:\n"
		"\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n"
		"\tfield:long text;\toffset:8;\tsize:8;\tsigned:0;\n\n"
		"print fmt: \"is %s\", REC->text\n";
	const uint64_t fields[] = { htole64(1), htole64(0x1000) };
	op_auto(trace_stream) struct trace_stream *stream = NULL;

	write_trace(format, ":\n0x8 :\n0x10 : \"\n0x1000 : \"kept\"\nno colon");
	assert_ok(trace_stream_open("trace.dat", &stream));
	op_auto(trace_printer) struct trace_printer *printer = NULL;
	const struct trace_event event = {
		.type = trace_types_find(&stream->types, 1),
		.data = (const void *)fields,
		.size = sizeof(fields),
	};

	ck_assert_ptr_nonnull(event.type);
	assert_ok(trace_printer_create(stream, &(struct trace_style){},
				       &printer));
	struct trace_bytes text = trace_printer_message(printer, &event);
	op_auto(free) char *message =
		strndup((const char *)text.data, text.size);

	ck_assert_str_eq(message, "is kept");
}

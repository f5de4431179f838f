#include "libop/image/op_demangle.h"
#include "libop/image/op_shorten.h"
#include "tests/unit/image_support.h"

#define RUST_LEGACY "_ZN4core3fmt5write17h0123456789abcdefE"

static void check(const char *name, enum op_demangling style,
		  const char *expected)
{
	op_auto(vector) struct op_buffer scratch = {};

	ck_assert_msg(!strcmp(op_demangle(name, style, &scratch), expected),
		      "%.200s gave %.900s", name,
		      op_demangle(name, style, &scratch));
}

TEST(cxx_and_rust_names_are_demangled)
{
	check("_ZN3foo3barEPKci", OP_DEMANGLE_NORMAL,
	      "foo::bar(char const*, int)");
	check("_Z1fv.cold", OP_DEMANGLE_NORMAL, "f() [clone .cold]");
	check("_Z1fv.llvm.1234", OP_DEMANGLE_NORMAL, "f()");
	check("_Z1fv@plt", OP_DEMANGLE_NORMAL, "f()@plt");
	check(RUST_LEGACY ".llvm.99", OP_DEMANGLE_NORMAL, "core::fmt::write");
	check(RUST_LEGACY, OP_DEMANGLE_VERBOSE,
	      "core::fmt::write::h0123456789abcdef");
	check("_RNvNtCs1234_7mycrate3foo3bar", OP_DEMANGLE_NORMAL,
	      "mycrate::foo::bar");
}

TEST(other_names_stay_as_they_are)
{
	static const char *const names[] = { "",   "i",	  "main",
					     "_Z", "_Rx", "_Z9a" };

	for (size_t i = 0; i < OP_COUNT_OF(names); i++)
		check(names[i], OP_DEMANGLE_SMART, names[i]);
	check("_Z1fv", OP_DEMANGLE_NONE, "_Z1fv");
}

static void check_smart(const char *parameters)
{
	op_auto(free) char *source = op_format(
		"#include <map>\n#include <memory>\n#include <string>\n"
		"#include <unordered_map>\n#include <vector>\nvoid f(%s) {}\n",
		parameters);
	op_auto(free) char *expected = op_format("f(%s)", parameters);

	unit_write_text("f.cc", source);
	check(image_ask("g++ -c f.cc && nm -j f.o | grep ^_Z1f"),
	      OP_DEMANGLE_SMART, expected);
}

TEST(smart_names_read_like_their_source)
{
	check_smart("std::map<std::string, std::vector<std::wstring> >&, "
		    "std::unordered_map<int, std::unique_ptr<long> >*, "
		    "std::map<int, int, std::greater<int> >*, "
		    "std::map<int, int, std::less<long> >*, "
		    "std::vector<std::vector<int> >*");
}

static void add(struct op_buffer *name, const char *text, int times)
{
	while (times--)
		assert_ok(op_buffer_append(name, text, strlen(text)));
}

static const char *finish(struct op_buffer *name)
{
	assert_ok(op_buffer_append(name, "", 1));
	name->count = 0;
	return (const char *)name->items;
}

TEST(long_name_agrees_with_cxxfilt)
{
	op_auto(vector) struct op_buffer name = {};

	add(&name, "_Z1f", 1);
	add(&name, "N9namespace4typeE", 300);
	const char *text = finish(&name);

	check(text, OP_DEMANGLE_NORMAL, image_ask("c++filt -r %s", text));
}

/* Each type holds the one before it twice. */
static void add_doubling_types(struct op_buffer *name)
{
	static const char digits[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";

	add(name, "1aIiiE", 1);
	for (int i = 0; i < 60; i++) {
		char type[32], id[3] = { digits[i / 36], digits[i % 36] };

		snprintf(type, sizeof(type), "S_IS%s_S%s_E", id, id);
		add(name, type, 1);
	}
}

static void check_left_alone(struct op_buffer *name)
{
	const char *text = finish(name);

	check(text, OP_DEMANGLE_NORMAL, text);
}

TEST(names_that_explode_are_left_mangled)
{
	op_auto(vector) struct op_buffer name = {};

	add(&name, "_Z1f", 1);
	add_doubling_types(&name);
	check_left_alone(&name);

	add(&name, "_Z1fDpFv", 1);
	add_doubling_types(&name);
	add(&name, "E", 1);
	check_left_alone(&name);

	add(&name, "_Z1fIiEv", 1);
	add(&name, "1aIRT_E", 1100);
	check_left_alone(&name);
}

TEST(names_that_nest_deeply_are_left_mangled)
{
	static const char *const parts[][2] = {
		{ "_Z1f", "P" },       { "_Z1f", "F" },	   { "_Z1fI", "J" },
		{ "_Z", "Z" },	       { "_Z1fDT", "ng" }, { "_R", "I" },
		{ "_RINvC1a1f", "R" },
	};
	op_auto(vector) struct op_buffer name = {};

	for (size_t i = 0; i < OP_COUNT_OF(parts); i++)
		for (int size = 8180; size < 200000; size *= 4) {
			add(&name, parts[i][0], 1);
			add(&name, parts[i][1], size / strlen(parts[i][1]));
			add(&name, "i", 1);
			check_left_alone(&name);
		}
}

TEST(shortening_any_text_never_lengthens_it)
{
	static const char *const parts[] = {
		"<",	      ">",
		" >",	      ", ",
		" ",	      "char",
		"wchar_t",    "std::basic_",
		"std::less<", "std::allocator<char>",
		"std::__1::", "operator",
	};
	op_auto(vector) struct op_buffer name = {};
	uint64_t seed = 1;

	for (int round = 0; round < 5000; round++) {
		for (int i = 0; i < round % 24; i++)
			add(&name,
			    parts[unit_random(&seed) % OP_COUNT_OF(parts)], 1);
		op_auto(free) char *text = strdup(finish(&name));

		op_shorten_templates(text);
		ck_assert_uint_le(strlen(text), strlen((char *)name.items));
	}
}

/* What a stripped file tells of itself is compared with its unstripped twin. */
#include "libop/image/op_vdso.h"
#include "libutil/op_file.h"
#include "tests/unit/image_support.h"

#define STRIP "llvm-strip full -o bare"
#define ASM_FRAMED(name, code)                                        \
	".type " #name ",%function\n" #name ": .cfi_startproc\n" code \
	"\n.cfi_endproc\n.size " #name ",.-" #name "\n"

/* Both ends of @name in "full" lead to its bounds, as nm gives them. */
static void assert_function(struct op_symbols *symbols, const char *name,
			    const char *shown)
{
	char *rest;
	uint64_t start = strtoull(
		image_ask("llvm-nm -S full | grep ' %s$'", name), &rest, 16);
	uint64_t size = strtoull(rest, NULL, 16);
	struct op_symbol symbol;

	for (uint64_t at = start; at < start + size; at += size - 1) {
		ck_assert(op_symbols_find(symbols, at, &symbol));
		ck_assert_str_eq(symbol.name, shown);
		ck_assert_uint_eq(symbol.start, start);
		ck_assert_uint_eq(symbol.size, size);
	}
	ck_assert_uint_gt(size, 1);
}

static void write_program(void)
{
	unit_write_text("code.c",
			"static int one(int x) { return x * 7 + 1; }\n"
			"static int two(int x) { return one(x) * 3; }\n"
			"int main(int x, char **y) { return two(x); }\n");
}

static void check_bounds(const char *compile, const char *strip)
{
	write_program();
	unit_shell("%s code.c -o full && %s", compile, strip);
	op_auto(symbols) struct op_symbols *symbols = image_open("bare", NULL);

	assert_function(symbols, "one", "");
	assert_function(symbols, "two", "");
}

TEST(frames_bound_stripped_functions)
{
	check_bounds("gcc", STRIP);
	check_bounds("gcc -no-pie", STRIP);
	check_bounds(
		"gcc -fuse-ld=lld",
		"strip full -o bare && llvm-objcopy --strip-sections bare");
}

TEST(frames_need_no_index_and_no_section_headers)
{
	check_bounds("gcc -static", "strip full -o bare");
	check_bounds(
		"gcc -static",
		"strip full -o bare && llvm-objcopy --strip-sections bare");
	check_bounds("gcc -Wl,--no-eh-frame-hdr", STRIP);
}

#define CROSS "clang -funwind-tables -nostdlib -static -fuse-ld=lld -Wl,-emain "

TEST(frames_of_other_machines_are_read)
{
	check_bounds(CROSS "--target=i386-linux-gnu", STRIP);
	check_bounds(CROSS "--target=aarch64-linux-gnu", STRIP);
	check_bounds(CROSS "--target=aarch64_be-linux-gnu", STRIP);
	check_bounds(CROSS
		     "--target=armv7-linux-gnueabihf -mthumb -Wl,--defsym="
		     "__aeabi_unwind_cpp_pr0=0,--no-merge-exidx-entries",
		     STRIP);
}

static void make_library_of(const char *assembly)
{
	unit_write_text("code.s", assembly);
	unit_shell(
		"gcc -nostdlib -shared code.s -o full && strip full -o bare");
}

TEST(code_between_frames_is_in_no_function)
{
	make_library_of(ASM_FRAMED(one, ".fill 9") ".fill 7\n" ASM_FRAMED(
		two, ".fill 5"));
	op_auto(symbols) struct op_symbols *symbols = image_open("bare", NULL);
	uint64_t one = image_address("full", "one");
	struct op_symbol symbol;

	assert_function(symbols, "one", "");
	ck_assert(!op_symbols_find(symbols, one + 9, &symbol));
	ck_assert(!op_symbols_find(symbols, one + 21, &symbol));
}

TEST(oversized_symbol_does_not_name_the_stripped_function_after_it)
{
	make_library_of(
		".globl big\n.type big,%function\n"
		"big: .cfi_startproc\n.fill 8\n.cfi_endproc\n" ASM_FRAMED(
			two, ".fill 8") ".size big,.-big\n");
	op_auto(symbols) struct op_symbols *symbols = image_open("bare", NULL);

	assert_name(symbols, image_address("full", "big") + 7, "big");
	assert_function(symbols, "two", "");
}

TEST(function_with_two_frames_keeps_its_name)
{
	make_library_of(".globl both\n" ASM_FRAMED(
		both, ".fill 8\n.cfi_endproc\n"
		      ".cfi_startproc\n.cfi_undefined 1\n.fill 8"));
	op_auto(symbols) struct op_symbols *symbols = image_open("bare", NULL);

	assert_function(symbols, "both", "both");
}

TEST(exported_names_survive_the_removal_of_a_section)
{
	image_make_library("full", "-Wl,--build-id");
	unit_shell("strip -R .note.gnu.build-id full -o bare");
	op_auto(symbols) struct op_symbols *symbols = image_open("bare", NULL);

	assert_function(symbols, "shown", "shown");
}

#ifdef __x86_64__
TEST(cold_part_of_a_function_has_its_own_row)
{
	unit_write_text(
		"code.c",
		"__attribute__((cold)) int rare(int);\n"
		"int shown(int x) { return x == 9 ? rare(x) * 3 : x; }\n");
	unit_shell(
		"gcc -O2 -shared -fPIC code.c -o full && strip full -o bare");
	op_auto(symbols) struct op_symbols *full = image_open("full", NULL);
	op_auto(symbols) struct op_symbols *bare = image_open("bare", NULL);

	assert_function(full, "shown.cold", "shown.cold");
	assert_function(bare, "shown.cold", "");
}
#endif

static void overwrite_in_place(const char *path)
{
	unit_shell("head -c \"$(stat -c %%s %s)\" /dev/zero | tr '\\0' '\\1' | "
		   "dd of=%s conv=notrunc status=none",
		   path, path);
}

TEST(small_tables_outlive_their_file)
{
	unit_write_text("code.c", "void far(void);\n"
				  "static void one(void) { far(); }\n"
				  "void shown(void) { one(); }\n");
	unit_shell("gcc -shared -fPIC code.c -o full && strip full -o bare");
	op_auto(symbols) struct op_symbols *symbols = image_open("bare", NULL);

	overwrite_in_place("bare");
	assert_function(symbols, "one", "");
	assert_name(symbols,
		    strtoull(image_ask("objdump -d full | grep '<far@plt>:'"),
			     NULL, 16),
		    "far@plt");
}

TEST(large_table_gives_nothing_from_changed_bytes)
{
	static const char many[] = ".rept 60000\n.cfi_startproc\n.fill %d\n"
				   ".cfi_endproc\n.fill %d\n.endr\n";
	op_auto(free) char *other = op_format(many, 12, 4);
	op_auto(free) char *code = op_format(many, 8, 8);
	struct op_symbol symbol;

	make_library_of(other);
	unit_shell("mv bare other");
	make_library_of(code);
	uint64_t text = strtoull(
		image_ask(
			"readelf -SW bare | sed -n 's/.* [.]text  *[A-Z]*//p'"),
		NULL, 16);
	op_auto(symbols) struct op_symbols *symbols = image_open("bare", NULL);

	ck_assert(op_symbols_find(symbols, text + 16000, &symbol));
	ck_assert_uint_eq(symbol.size, 8);
	unit_shell("dd if=other of=bare conv=notrunc status=none");
	ck_assert(!op_symbols_find(symbols, text + 32000, &symbol));
}

TEST(debug_file_follows_a_binary_that_was_moved)
{
	image_make_library("old.so", "-Wl,--build-id=0x11223344");
	image_make_library("full", "-Wl,--build-id=0x11223344,"
				   "--section-start=.text=0x5010");
	unit_shell("objcopy --only-keep-debug old.so names && "
		   "objcopy -S --add-gnu-debuglink=names full bare");
	op_auto(symbols) struct op_symbols *symbols =
		image_open("./bare", NULL);

	assert_function(symbols, "hidden", "hidden");
	assert_name(symbols, image_address("old.so", "hidden"), "?");
}

TEST(debug_file_of_rewritten_code_gives_no_names)
{
	image_make_library("old.so", "-Wl,--build-id=0x11223344");
	image_make_library(
		"full",
		"-Wl,--build-id=0x11223344 -falign-functions=64 -fstack-protector-all");
	unit_shell("objcopy --only-keep-debug old.so names && "
		   "objcopy -S --add-gnu-debuglink=names full bare");
	op_auto(symbols) struct op_symbols *symbols =
		image_open("./bare", NULL);

	assert_function(symbols, "hidden", "");
	assert_function(symbols, "shown", "shown");
}

#ifdef __x86_64__
TEST(vdso_body_is_named_only_if_one_entry_alone_leads_to_it)
{
	make_library_of(
		".globl only, left, right, busy\n" ASM_FRAMED(
			own, ".fill 200,1,0x90") ASM_FRAMED(shared,
							    ".fill 200,1,0x90")
			ASM_FRAMED(tail, ".fill 200,1,0x90") ASM_FRAMED(
				only, "jmp own") ASM_FRAMED(left, "jmp shared")
				ASM_FRAMED(right, "jmp shared")
					ASM_FRAMED(busy, "inc %eax\njmp tail"));
	op_auto(elf) struct op_elf *elf = NULL;
	op_auto(symbols) struct op_symbols *vdso = NULL;
	op_auto(symbols) struct op_symbols *library = image_open("bare", NULL);

	assert_ok(op_elf_open_path("bare", &elf));
	assert_ok(op_symbols_open(&(struct op_build){ .path = OP_VDSO_PATH },
				  elf, NULL, &vdso));
	assert_function(vdso, "own", "only");
	assert_function(vdso, "shared", "");
	assert_function(vdso, "tail", "");
	assert_function(library, "own", "");
}
#endif

/* As Fedora's build does it. @damage is a filter for the packed bytes. */
static void add_minidebug(const char *from, const char *damage)
{
	unit_shell("objcopy --only-keep-debug %s names && "
		   "objcopy -S -K hidden -K private_alias names mini && "
		   "xz <mini | %s >mini.xz && "
		   "objcopy -S --add-section .gnu_debugdata=mini.xz full bare",
		   from, damage);
}

#ifdef HAVE_LZMA
TEST(minidebuginfo_adds_to_the_exported_names)
{
	unit_write_text("alias.c",
			"int shown(int);\n"
			"static int private_alias(int) "
			"__attribute__((alias(\"shown\"), used));\n");
	image_make_library("full", "-include alias.c");
	add_minidebug("full", "cat");
	op_auto(free) char *id =
		strdup(image_ask("readelf -n bare | sed -n 's/.*ID: //p'"));
	op_auto(symbols) struct op_symbols *symbols = image_search(
		(struct op_build){
			.path = "./bare", .id = id, .has_exported = true },
		NULL);

	assert_function(symbols, "hidden", "hidden");
	assert_function(symbols, "shown", "shown");
	ck_assert_int_eq(op_symbols_source(symbols), OP_SOURCE_RUNTIME);
}

static void assert_minidebug_refused(const char *reason)
{
	op_auto(symbols) struct op_symbols *symbols = image_open("bare", NULL);

	assert_function(symbols, "hidden", "");
	assert_function(symbols, "shown", "shown");
	assert_explains(symbols, reason);
}

TEST(bad_minidebuginfo_is_refused_with_its_reason)
{
	image_make_library("full", "");
	image_make_library("other", "-Wl,--build-id=0x11223344");
	add_minidebug("full", "head -c -20");
	assert_minidebug_refused("cut short");
	add_minidebug("full", "tr '\\1' '\\2'");
	assert_minidebug_refused("damaged");
	add_minidebug("other", "cat");
	assert_minidebug_refused("build-id 11223344");
}
#endif

/* A Go table of two functions, spelt out. */
struct go_format {
	const char *header;
	const char *field; /* the directive for a start */
	const char *text, *records, *names; /* what each is relative to */
};

#define GO_HEADER(magic) ".long " #magic "\n.byte 0,0,1,8\n.quad 2"
#define GO_PARTS "names - table, end - table, 0, 0, list - table"

static const struct go_format go_formats[] = {
	{ GO_HEADER(0xfffffffb), ".quad", "0", "table", "table" },
	{ GO_HEADER(0xfffffffa) ", 0, " GO_PARTS, ".quad", "0", "list",
	  "names" },
	{ GO_HEADER(0xfffffff1) ", 0, one, " GO_PARTS, ".long", "one", "list",
	  "names" },
};

static void make_go_program(const struct go_format *format)
{
	op_auto(free) char *assembly = op_format(
		"%1$s.section .gopclntab,\"a\"\ntable: %2$s\n"
		"list: %3$s one - %4$s, r1 - %5$s, two - %4$s, r2 - %5$s\n"
		"%3$s two + 32 - %4$s\n"
		"r1: %3$s one - %4$s\n.long n1 - %6$s, 0\n"
		"r2: %3$s two - %4$s\n.long n2 - %6$s, 0\n"
		"names: n1: .asciz \"main.one\"\nn2: .asciz \"main.two\"\nend:\n",
		ASM_FUNCTION(one, 16) ASM_FUNCTION(two, 32), format->header,
		format->field, format->text, format->records, format->names);

	unit_write_text("code.s", assembly);
	unit_shell("llvm-mc -triple=x86_64 -filetype=obj code.s -o code.o && "
		   "ld.lld -e0 -N code.o -o full && llvm-strip full -o bare");
}

static void assert_go_names(void)
{
	op_auto(symbols) struct op_symbols *symbols = image_open("bare", NULL);

	assert_function(symbols, "one", "main.one");
	assert_function(symbols, "two", "main.two");
	assert_name(symbols, image_address("full", "two") + 32, "?");
	ck_assert_int_eq(op_symbols_source(symbols), OP_SOURCE_RUNTIME);
}

TEST(go_tables_of_every_layout_are_read)
{
	for (size_t i = 0; i < OP_COUNT_OF(go_formats); i++) {
		make_go_program(&go_formats[i]);
		assert_go_names();
	}
}

static void look_up_around(const char *path, uint64_t first)
{
	op_auto(elf) struct op_elf *elf = NULL;
	op_auto(symbols) struct op_symbols *symbols = NULL;
	struct op_symbol symbol;

	if (op_failed(op_elf_open_path(path, &elf)))
		return;
	assert_ok(op_symbols_open(&(struct op_build){ .path = OP_VDSO_PATH },
				  elf, NULL, &symbols));
	for (uint64_t address = first; address < first + 0x400; address += 7)
		if (op_symbols_find(symbols, address, &symbol) &&
		    (address - symbol.start >= symbol.size ||
		     strlen(symbol.name) > 1 << 16))
			ck_abort_msg("%s does not hold its address",
				     symbol.name);
}

static void mutate_bare(const char *function, uint64_t seed)
{
	op_auto(vector) struct op_buffer bytes = {};
	uint64_t first = image_address("full", function);

	for (int round = 0; round < 400; round++) {
		assert_ok(op_read_file(AT_FDCWD, "bare", 1 << 24, &bytes));
		for (int edits = 1 + round % 20; edits--;) {
			uint64_t random = unit_random(&seed);

			bytes.items[unit_random(&seed) % bytes.count] =
				random & 8 ? 0xff : random >> 8;
		}
		unlink("mutant");
		unit_write_file("mutant", bytes.items, bytes.count);
		look_up_around("mutant", first - OP_MIN(first, 0x200));
	}
}

TEST(mutated_frames_and_stubs_do_no_harm)
{
	static const char *const targets[] = {
		"x86_64-linux-gnu", "i386-linux-gnu -Wl,--no-eh-frame-hdr",
		"aarch64-linux-gnu", "armv7-linux-gnueabihf"
	};

	unit_write_text("code.c", "void far(void);\n"
				  "static void one(void) { far(); }\n"
				  "void shown(void) { one(); }\n");
	for (size_t i = 0; i < OP_COUNT_OF(targets); i++) {
		unit_shell(
			"clang --target=%s -funwind-tables -nostdlib -shared "
			"-fPIC -fuse-ld=lld code.c -o full && "
			"llvm-strip full -o bare",
			targets[i]);
		mutate_bare("one", i + 1);
	}
}

TEST(mutated_go_tables_and_minidebuginfo_do_no_harm)
{
	for (size_t i = 0; i < OP_COUNT_OF(go_formats); i++) {
		make_go_program(&go_formats[i]);
		mutate_bare("one", i + 10);
	}
	image_make_library("full", "-Wl,-z,noseparate-code,-z,norelro");
	add_minidebug("full", "cat");
	mutate_bare("hidden", 6);
}

#include "tests/unit/image_support.h"

#include <stdarg.h>

void image_make_library(const char *path, const char *flags)
{
	unit_write_text("library.c",
			"static int hidden(int x) { return x * 7 + 1; }\n"
			"int shown(int x) { return hidden(x) + 2; }\n");
	unit_shell("gcc -g -O0 -shared -fPIC %s library.c -o %s", flags, path);
}

const char *image_ask(const char *format, ...)
{
	static char line[1 << 16];
	op_auto(free) char *command = NULL;
	va_list arguments;

	va_start(arguments, format);
	ck_assert_int_ge(vasprintf(&command, format, arguments), 0);
	va_end(arguments);
	unit_shell("%s >answer", command);
	op_auto(file) FILE *answer = fopen("answer", "re");

	ck_assert_msg(answer && fgets(line, sizeof(line), answer),
		      "no answer from: %s", command);
	line[strcspn(line, "\n")] = '\0';
	return line;
}

uint64_t image_address(const char *path, const char *name)
{
	return strtoull(image_ask("nm %s | grep ' %s$'", path, name), NULL, 16);
}

static struct op_symbols *open_build(struct op_build build,
				     struct op_elf *binary,
				     const struct op_search *search)
{
	const struct op_search nowhere = {};
	struct op_symbols *symbols = NULL;

	build.debuglink = build.debuglink ?: "";
	build.kernel_release = build.kernel_release ?: "";
	assert_ok(
		op_symbols_open(&build, binary, search ?: &nowhere, &symbols));
	return symbols;
}

struct op_symbols *image_open(const char *path, const struct op_search *search)
{
	op_auto(elf) struct op_elf *elf = NULL;
	struct op_build build = { .path = path };

	assert_ok(op_elf_open_path(path, &elf));
	assert_ok(op_elf_id(elf, &build.id));
	build.debuglink = op_elf_debuglink(elf, &build.debuglink_crc);
	return open_build(build, elf, search);
}

struct op_symbols *image_search(struct op_build build,
				const struct op_search *search)
{
	return open_build(build, NULL, search);
}

const char *image_name(struct op_symbols *symbols, uint64_t address)
{
	struct op_symbol symbol;

	return op_symbols_find(symbols, address, &symbol) && *symbol.name ?
		       symbol.name :
		       "?";
}

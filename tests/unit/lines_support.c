#include "tests/unit/lines_support.h"

#include <limits.h>

void lines_write_sources(void)
{
	unit_write_text(
		"include/inner.h",
		"static inline __attribute__((always_inline)) void inner(void)\n"
		"{\n"
		"	__asm__ volatile(\"nop\\n.globl spot\\nspot: nop\");\n"
		"}\n");
	unit_write_text(
		"lib.c",
		"#include \"include/inner.h\"\n"
		"static inline __attribute__((always_inline)) void middle(void)\n"
		"{\n"
		"	inner();\n"
		"}\n"
		"void outer(void)\n"
		"{\n"
		"	middle();\n"
		"}\n");
	unit_write_text("other.c", "int other(int x) { return x + 1; }\n");
}

void lines_build(const char *compiler)
{
	lines_write_sources();
	unit_shell("%s -w -fPIC -c other.c lib.c && %s -w -shared -nostdlib "
		   "-Wl,--build-id other.o lib.o -o lib.so",
		   compiler, compiler);
}

struct lines_image lines_open(const char *path, enum op_code code)
{
	op_auto(elf) struct op_elf *elf = NULL;
	struct lines_image image;

	assert_ok(op_elf_open_path(path, &elf));
	struct op_build build = { .code = code,
				  .path = path,
				  .id = op_elf_build_id(elf),
				  .debuglink = "",
				  .kernel_release = "" };

	build.debuglink = op_elf_debuglink(elf, &build.debuglink_crc) ?: "";
	assert_ok(op_symbols_open(&build, elf, NULL, &image.symbols));
	assert_ok(op_lines_open(image.symbols, NULL, &image.lines));
	return image;
}

void op_drop_lines_image(struct lines_image *image)
{
	op_lines_close(image->lines);
	op_symbols_close(image->symbols);
}

static const char *relative_path(const struct op_source_file *file)
{
	op_auto(free) char *here = getcwd(NULL, 0);

	if (!file)
		return "?";
	return op_starts_with(file->path, here) ?
		       file->path + strlen(here) + 1 :
		       "(elsewhere)";
}

const char *lines_at(const struct lines_image *image, uint64_t address,
		     enum op_lines_detail detail)
{
	static char text[PATH_MAX];
	op_auto(file) FILE *out = fmemopen(text, sizeof(text), "w");
	struct op_source_chain chain;

	*text = '\0';
	assert_ok(op_lines_find(image->lines, &address, 1, detail, &chain));
	for (uint32_t i = 0; i < chain.count; i++)
		fprintf(out, "%s%s %s:%u", i ? ", " : "",
			chain.places[i].function ?: "?",
			relative_path(chain.places[i].file),
			chain.places[i].line);
	return text;
}

void assert_spot(const char *path)
{
	op_auto(lines_image) struct lines_image image =
		lines_open(path, OP_CODE_USER);
	uint64_t spot = image_address(path, "spot");

	assert_line(&image, spot, SPOT_LINE);
	assert_chain(&image, spot, SPOT_CHAIN);
	assert_ok(op_lines_explain(image.lines));
}

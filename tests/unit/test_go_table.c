/* Stripped programs from the go in PATH, against "go tool nm" of their twins.
 */
#include "tests/unit/image_support.h"

/* The table leaves out what the linker adds to a symbol's name. */
static bool same_name(const char *ours, const char *symbol)
{
	size_t length = strcspn(ours, "[\302"); /* generics, or a middle dot */

	return *ours && !strncmp(ours, symbol, length) &&
	       (ours[length] || !symbol[length] ||
		!strcmp(symbol + length, ".abi0"));
}

static void assert_all_named(const char *path)
{
	op_auto(symbols) struct op_symbols *symbols = image_open(path, NULL);
	op_auto(file) FILE *list = fopen("functions", "re");
	char line[4096], *name;
	int count = 0;

	for (; fgets(line, sizeof(line), list); count++) {
		line[strcspn(line, "\n")] = '\0';
		uint64_t start = strtoull(line, &name, 16);
		uint64_t last = start + strtoull(name, &name, 10) - 1;

		if (!same_name(image_name(symbols, start), name + 1) ||
		    !same_name(image_name(symbols, last), name + 1))
			ck_abort_msg("%s is named %s", line,
				     image_name(symbols, start));
	}
	ck_assert_int_gt(count, 500);
	ck_assert_int_eq(op_symbols_source(symbols), OP_SOURCE_RUNTIME);
}

static bool check_build(const char *environment, const char *options)
{
	if (!*image_ask("{ command -v go || echo; }")) {
		unit_skip("needs go");
		return false;
	}
	unit_write_text("main.go",
			"package main\nfunc main() { println(1) }\n");
	unit_shell(
		"export HOME=$PWD GOCACHE=$PWD/cache && "
		"%s go build %s -o full main.go && llvm-strip full -o bare && "
		"go tool nm -size full | awk '$3 ~ /[Tt]/ && $2 && "
		"$4 ~ /^(runtime|main)[.]/ && $4 !~ /[.]e?text$/ && NF == 4 "
		"{ print $1, $2, $4 }' >functions",
		environment, options);
	assert_all_named("bare");
	return true;
}

TEST(go_program_is_named_with_and_without_section_headers)
{
	if (!check_build("", ""))
		return;
	unit_shell("llvm-objcopy --strip-sections full barer");
	assert_all_named("barer");
}

#include <libgen.h>
#include <stdarg.h>
#include <string.h>

#include "libutil/op_file.h"
#include "tests/unit/unit.h"

void unit_assert_ok(struct op_error *err, const char *file, int line)
{
	if (err)
		ck_abort_msg("%s:%d: %s", file, line, err->message);
}

void unit_assert_fails(struct op_error *err, enum op_error_kind kind,
		       const char *text, const char *file, int line)
{
	ck_assert_msg(err, "%s:%d: no error", file, line);
	ck_assert_msg(err->kind == kind, "%s:%d: error of kind %d: %s", file,
		      line, err->kind, err->message);
	ck_assert_msg(strstr(err->message, text) ||
			      (err->hint && strstr(err->hint, text)),
		      "%s:%d: \"%s\" lacks \"%s\"", file, line, err->message,
		      text);
	op_error_destroy(err);
}

uint64_t unit_random(uint64_t *state)
{
	uint64_t value = *state += 0x9e3779b97f4a7c15ULL;

	value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9ULL;
	value = (value ^ (value >> 27)) * 0x94d049bb133111ebULL;
	return value ^ (value >> 31);
}

void unit_write_file(const char *path, const void *data, size_t size)
{
	op_auto(free) char *copy = strdup(path);

	assert_ok(op_make_directories(dirname(copy), 0700));
	FILE *file = fopen(path, "we");
	ck_assert_msg(file, "cannot create %s", path);
	ck_assert_uint_eq(fwrite(data, 1, size, file), size);
	ck_assert_int_eq(fclose(file), 0);
}

void unit_write_text(const char *path, const char *text)
{
	unit_write_file(path, text, strlen(text));
}

void unit_shell(const char *format, ...)
{
	op_auto(free) char *command = NULL;
	va_list args;

	va_start(args, format);
	ck_assert_int_ge(vasprintf(&command, format, args), 0);
	va_end(args);
	ck_assert_msg(!system(command), "failed: %s", command);
}

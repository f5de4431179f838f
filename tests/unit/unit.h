/* unit.h: what every unit test uses. */
#ifndef UNIT_H
#define UNIT_H
#include <check.h>
#include <stdint.h>

#include "libutil/op_error.h"

void unit_register(const TTest *test);

/**
 * A Check test that registers itself. Its file is its test case, so
 * CK_RUN_CASE=test_maps.c runs one file. It starts in an empty temporary
 * directory, which is removed afterwards.
 */
#define TEST(name)                                                     \
	static void name##_body(void);                                 \
	START_TEST(name)                                               \
	{                                                              \
		name##_body();                                         \
	}                                                              \
	END_TEST                                                       \
	__attribute__((constructor)) static void name##_register(void) \
	{                                                              \
		unit_register(name);                                   \
	}                                                              \
	static void name##_body(void)

#define assert_ok(call) unit_assert_ok((call), __FILE__, __LINE__)
/** @call must fail with @kind, and its cause or cure must contain @text. */
#define assert_fails(call, kind, text) \
	unit_assert_fails((call), kind, text, __FILE__, __LINE__)

void unit_assert_ok(struct op_error *err, const char *file, int line);
void unit_assert_fails(struct op_error *err, enum op_error_kind kind,
		       const char *text, const char *file, int line);

/** Count the test as skipped; it should then return. */
void unit_skip(const char *reason);

/** Seeded pseudo-random numbers, the same on every run and machine. */
uint64_t unit_random(uint64_t *state);
/** Create @path, and its directories, with @size bytes. */
void unit_write_file(const char *path, const void *data, size_t size);
void unit_write_text(const char *path, const char *text);
/** Run a shell command, which must succeed. */
OP_PRINTF(1) void unit_shell(const char *format, ...);
#endif

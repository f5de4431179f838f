#include <fcntl.h>

#include "libop/collect/op_confine.h"
#include "libop/collect/op_reader.h"
#include "tests/unit/unit.h"

static struct op_error *describe(int fd, const void *context,
				 struct op_buffer *answer)
{
	char facts[] = { 0, op_has_privilege() ? 'P' : '-',
			 fcntl(*(const int *)context, F_GETFD) < 0 ? '-' :
								     'D' };

	if (read(fd, facts, 1) != 1)
		return op_error_new(OP_ERROR_DATA, "it is empty");
	return op_buffer_append(answer, facts, sizeof(facts));
}

static struct op_error *die(int fd, const void *context,
			    struct op_buffer *answer)
{
	(void)fd, (void)context, (void)answer;
	_exit(1);
}

TEST(a_reader_has_its_file_but_no_privilege_or_other_descriptor)
{
	op_auto(vector) struct op_buffer answer = {};

	if (!op_has_privilege()) {
		unit_skip("needs root");
		return;
	}
	unit_write_text("file", "x");
	op_auto(fd) int fd = open("file", O_RDONLY);
	op_auto(fd) int other = fcntl(fd, F_DUPFD, 100);

	assert_ok(op_read_confined(fd, "file", describe, &other, &answer));
	ck_assert_uint_eq(answer.count, 3);
	ck_assert_mem_eq(answer.items, "x--", 3);
	assert_fails(op_read_confined(fd, "file", describe, &other, &answer),
		     OP_ERROR_DATA, "it is empty");
	assert_fails(op_read_confined(fd, "file", die, NULL, &answer),
		     OP_ERROR_DATA, "read file crashed");
}

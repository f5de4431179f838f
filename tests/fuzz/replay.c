/*
 * replay TARGET FILE...: feed each file to a target, without libFuzzer, and
 * name those that it refuses. Without arguments, list the targets.
 */
#include "libutil/op_file.h"
#include "tests/fuzz/fuzz.h"

int main(int argc, char **argv)
{
	fuzz_feed *feed = fuzz_find(argv[1]);
	int refused = 0;

	for (int i = 2; i < argc; i++) {
		op_auto(vector) struct op_buffer file = {};

		fuzz_must(op_read_file(AT_FDCWD, argv[i], 1 << 30, &file));
		if (feed(op_reader_of(file.items, file.count)))
			continue;
		fprintf(stderr, "%s: refused\n", argv[i]);
		refused = 1;
	}
	return refused;
}

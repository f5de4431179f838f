/* Lets libFuzzer drive the target that $FUZZ_TARGET names. */
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static fuzz_feed *feed;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!feed)
		feed = fuzz_find(getenv("FUZZ_TARGET"));
	feed(op_reader_of(data, size));
	return 0;
}

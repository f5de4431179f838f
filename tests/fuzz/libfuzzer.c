/* Lets libFuzzer drive the target that $FUZZ_TARGET names. */
#include <sanitizer/lsan_interface.h>

#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* libtraceevent loses a few bytes with each format that it cannot parse. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
const char *__lsan_default_suppressions(void)
{
	return "leak:libtraceevent.so";
}

static fuzz_feed *feed;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!feed)
		feed = fuzz_find(getenv("FUZZ_TARGET"));
	feed(op_reader_of(data, size));
	return 0;
}

/* Lets libFuzzer drive the target that $FUZZ_TARGET names. */
#include <sanitizer/asan_interface.h>
#include <sanitizer/lsan_interface.h>

#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* NOLINTBEGIN(bugprone-reserved-identifier) */
/* An input takes little memory, and a longer quarantine only page faults. */
const char *__asan_default_options(void)
{
	return "quarantine_size_mb=32:malloc_context_size=12";
}

/* libtraceevent loses a few bytes with each format that it cannot parse. */
const char *__lsan_default_suppressions(void)
{
	return "leak:libtraceevent.so";
}
/* NOLINTEND(bugprone-reserved-identifier) */

static fuzz_feed *feed;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!feed)
		feed = fuzz_find(getenv("FUZZ_TARGET"));
	feed(op_reader_of(data, size));
	return 0;
}

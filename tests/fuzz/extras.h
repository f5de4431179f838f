/* extras.h: the parts of the target "extras", each a fuzz_feed. */
#ifndef FUZZ_EXTRAS_H
#define FUZZ_EXTRAS_H
#include "tests/fuzz/fuzz.h"

fuzz_feed fuzz_module, fuzz_packed_here, fuzz_boot_image;
fuzz_feed fuzz_rings;
fuzz_feed fuzz_http;

/** Copies of @in, one after another, up to @size bytes. The caller clears it.
 */
struct op_buffer fuzz_repeat(struct op_reader in, size_t size);
/** The caller clears it. */
struct op_buffer fuzz_gzip(const struct op_buffer *plain, int level);
#endif

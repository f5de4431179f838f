/*
 * text_in_memory MILLISECONDS: works in code that it has put in anonymous
 * memory at the same address, as huge-page loaders do.
 */
#include <sys/mman.h>

#include "workload.h"

enum {
	SPAN = 65536 /* whole pages on every machine */
};

#define MOVED __attribute__((section("moved"), aligned(SPAN)))

MOVED DEFINE_BURNER(in_moved_text)
MOVED DEFINE_BURNER(padding)

int main(int argc, char **argv)
{
	static char copy[SPAN];
	void *text = (void *)in_moved_text;

	require((uintptr_t)padding > (uintptr_t)text, "layout");
	memcpy(copy, text, SPAN);
	require(mmap(text, SPAN, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == text,
		"mmap");
	memcpy(text, copy, SPAN);
	require(!mprotect(text, SPAN, PROT_READ | PROT_EXEC), "mprotect");
	in_moved_text(amount(argc, argv) * MILLISECOND);
	return 0;
}

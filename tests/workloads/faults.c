/* faults PAGES [wait]: takes one page fault for each, and few others. */
#include <sys/mman.h>

#include "workload.h"

int main(int argc, char **argv)
{
	size_t page = getpagesize(), size = amount(argc, argv) * page;
	volatile char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
				     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		return 1;
	madvise((void *)memory, size, MADV_NOHUGEPAGE);
	wait_if_asked(argc, argv);
	for (size_t at = 0; at < size; at += page)
		memory[at] = 1;
	return 0;
}

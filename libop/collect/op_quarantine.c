#include "libop/collect/op_quarantine.h"

#include <string.h>
#include <xxhash.h>

bool op_quarantine_enter(struct op_quarantine *quarantine, const char *path)
{
	uint64_t hash = XXH3_64bits(path, strlen(path));

	for (uint32_t i = 0; i < quarantine->count && i < OP_QUARANTINE_SIZE;
	     i++)
		if (quarantine->barred[i] == hash)
			return false;
	quarantine->being_read = hash;
	return true;
}

void op_quarantine_leave(struct op_quarantine *quarantine)
{
	quarantine->being_read = 0;
}

bool op_quarantine_bar(struct op_quarantine *quarantine)
{
	if (!quarantine->being_read)
		return false;
	quarantine->barred[quarantine->count++ % OP_QUARANTINE_SIZE] =
		quarantine->being_read;
	quarantine->being_read = 0;
	return true;
}

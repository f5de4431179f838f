#include "libop/collect/op_quarantine.h"

#include <string.h>
#include <xxhash.h>

bool op_quarantine_enter(struct op_quarantine *quarantine, const char *path)
{
	size_t length = strlen(path);
	size_t kept =
		length < OP_QUARANTINE_PATH ? length : OP_QUARANTINE_PATH - 1;
	uint64_t hash = XXH3_64bits(path, length);

	for (uint32_t i = 0; i < quarantine->count && i < OP_QUARANTINE_SIZE;
	     i++)
		if (quarantine->barred[i] == hash)
			return false;
	memcpy(quarantine->path, path + length - kept, kept + 1);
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
	memcpy(quarantine->last_barred, quarantine->path, OP_QUARANTINE_PATH);
	quarantine->being_read = 0;
	return true;
}

bool op_quarantine_suspect(struct op_quarantine *quarantine)
{
	if (quarantine->being_read == quarantine->suspect)
		return op_quarantine_bar(quarantine);
	quarantine->suspect = quarantine->being_read;
	quarantine->being_read = 0;
	return false;
}

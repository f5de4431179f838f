/* Whether a file may give names to the build that ran. */
#include <inttypes.h>
#include <string.h>

#include "libop/image/op_elf_parts.h"
#include "libop/image/op_symbols_private.h"

bool op_build_has_build_id(const struct op_build *build)
{
	size_t digits = strspn(build->id, "0123456789abcdef");

	return digits >= 2 && !build->id[digits];
}

static struct op_error *match_crc(const struct op_build *build,
				  const struct op_elf *elf)
{
	uint32_t crc;

	OP_TRY(op_elf_crc(elf, &crc));
	if (crc == build->debuglink_crc)
		return NULL;
	return op_error_new(OP_ERROR_DATA,
			    "refused %s, which is of another build: its CRC is "
			    "%08" PRIx32 ", not %08" PRIx32,
			    op_elf_path(elf), crc, build->debuglink_crc);
}

struct op_error *op_build_match(const struct op_build *build,
				struct op_elf *elf)
{
	bool has_build_id = *op_elf_build_id(elf);
	const char *id = "none";

	if (has_build_id || !op_build_has_build_id(build))
		OP_TRY(op_elf_id(elf, &id));
	if (!strcmp(id, build->id))
		return NULL;
	if (!has_build_id && *build->debuglink &&
	    (op_elf_is_debug_file(elf) ||
	     !strcmp(basename(op_elf_path(elf)), build->debuglink)))
		return match_crc(build, elf);
	if (!*build->id)
		return op_error_new(OP_ERROR_DATA,
				    "refused %s: nothing shows that it is the "
				    "build that ran",
				    op_elf_path(elf));
	return op_error_new(
		OP_ERROR_DATA,
		"refused %s, which is of another build: its %s is %s, not %s",
		op_elf_path(elf),
		op_starts_with(id, "xxh3:") ? "hash" : "build-id", id,
		build->id);
}

struct op_error *op_build_trust(const struct op_build *build,
				const struct op_elf *elf)
{
	uid_t owner = op_elf_status(elf)->st_uid;

	if (!owner || owner == build->owner || owner == geteuid())
		return NULL;
	return op_error_new(
		OP_ERROR_DATA,
		"refused %s: it belongs to user %u, who is not you, "
		"root or the image's owner",
		op_elf_path(elf), owner);
}

#include "libop/image/op_archive.h"

#include <inttypes.h>
#include <string.h>
#include <sys/auxv.h>
#include <xxhash.h>

#include "libop/image/op_symbols_private.h"
#include "libop/image/op_vdso.h"

char *op_archive_place(const char *id, uint32_t owner, const char *suffix)
{
	char user[16] = "";

	if (owner)
		snprintf(user, sizeof(user), "-%" PRIu32, owner);
	if (strchr(id, ':')) /* a hash, after its name */
		id = strchr(id, ':') + 1;
	return op_format(OP_ARCHIVE_BUILDS "/%.2s/%s%s%s", id,
			 id + strnlen(id, 2), user, suffix);
}

char *op_archive_path(const struct op_search *search,
		      const struct op_build *build, const char *suffix)
{
	op_auto(free) char *place =
		op_archive_place(build->id, build->owner, suffix);

	return place ? op_format("%s%s", search->root ?: "", place) : NULL;
}

/* A package is named after the program's path, which the archive changes. */
char *op_archive_linked_place(const struct op_build *build,
			      const char *directory, const char *name)
{
	const char *ending = strrchr(name, '.') ?: "";
	char suffix[32] = ".dwp";

	directory = directory ?: "";
	if (strcmp(ending, suffix) != 0)
		snprintf(suffix, sizeof(suffix), ".%016" PRIx64 ".dwo",
			 (uint64_t)XXH64(
				 name, strlen(name),
				 XXH64(directory, strlen(directory), 0)));
	return op_archive_place(build->id, build->owner, suffix);
}

struct op_error *op_archive_visit(const struct op_archive_visitor *visitor,
				  char *place, struct op_elf *elf)
{
	op_auto(free) char *taken = place;

	if (!visitor->visit)
		return NULL;
	return taken ? visitor->visit(visitor->context, taken, elf) :
		       op_error_nomem();
}

struct op_error *op_symbols_open_names(const struct op_symbols *symbols,
				       struct op_elf **ret)
{
	const char *path = op_symbols_path(symbols);
	op_auto(elf) struct op_elf *elf = NULL;

	if (symbols->binary && !strcmp(path, op_elf_path(symbols->binary))) {
		*ret = op_elf_hold(symbols->binary);
		return NULL;
	}
	OP_TRY(op_elf_open_path(path, &elf));
	OP_TRY(op_build_match(&symbols->build, elf));
	*ret = op_take(&elf);
	return NULL;
}

static struct op_error *visit(const struct op_symbols *symbols,
			      const struct op_search *search,
			      const char *suffix, struct op_elf *elf)
{
	const struct op_build *build = &symbols->build;

	return op_archive_visit(
		&search->visitor,
		op_archive_place(build->id, build->owner, suffix), elf);
}

struct op_error *op_symbols_open_vdso(const struct op_symbols *symbols,
				      const struct op_search *search,
				      struct op_elf **ret)
{
	const struct op_build *build = &symbols->build;
	op_auto(elf) struct op_elf *ours = NULL;
	op_auto(elf) struct op_elf *archived = NULL;
	op_auto(free) char *path =
		op_archive_path(search, build, OP_ARCHIVE_VDSO);

	if (search->root_is_archive && path &&
	    !op_failed(op_elf_open_path(path, &archived)) &&
	    !op_failed(op_build_match(build, archived)))
		*ret = op_take(&archived);
	else if (getauxval(AT_SYSINFO_EHDR) &&
		 !op_failed(op_vdso_open_ours(&ours)) &&
		 !op_failed(op_build_match(build, ours)))
		*ret = op_take(&ours);
	else
		return op_error_hint(
			op_error_new(
				OP_ERROR_MISSING,
				"the vdso that ran (%s) is not this kernel's",
				build->id),
			"annotate it under the kernel that was recorded");
	return NULL;
}

static struct op_error *visit_vdso(const struct op_symbols *symbols,
				   const struct op_search *search)
{
	op_auto(elf) struct op_elf *vdso = NULL;

	if (strcmp(symbols->build.path, OP_VDSO_PATH) != 0 ||
	    op_failed(op_symbols_open_vdso(symbols, search, &vdso)))
		return NULL;
	return visit(symbols, search, OP_ARCHIVE_VDSO, vdso);
}

struct op_error *op_archive_visit_build(struct op_symbols *symbols,
					const struct op_search *search)
{
	op_auto(elf) struct op_elf *debug = NULL;

	OP_TRY(visit_vdso(symbols, search));
	OP_TRY(op_symbols_need_binary(symbols, search));
	OP_TRY(op_symbols_dwarf_file(symbols, search, &debug));
	if (symbols->binary)
		OP_TRY(visit(symbols, search, OP_ARCHIVE_BINARY,
			     symbols->binary));
	/* A debug file may hold only symbols. */
	if ((!debug || debug == symbols->binary) &&
	    op_symbols_complete(symbols)) {
		op_elf_close(op_take(&debug));
		OP_TRY(op_symbols_note(symbols,
				       op_symbols_open_names(symbols, &debug)));
	}
	if (!debug || debug == symbols->binary)
		return NULL;
	return visit(symbols, search, OP_ARCHIVE_DEBUG_FILE, debug);
}

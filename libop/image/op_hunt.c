#include "libop/image/op_hunt.h"

#include <errno.h>
#include <string.h>

#include "libop/image/op_debuginfod.h"
#include "libop/image/op_elf_parts.h"
#include "libop/image/op_tree.h"

#define SYSTEM_DEBUG_DIR "/usr/lib/debug"

static bool has_dwarf(const struct op_elf *elf)
{
	GElf_Shdr header;

	return (op_elf_find_section(elf, ".debug_info", &header) ||
		op_elf_find_section(elf, ".zdebug_info", &header)) &&
	       header.sh_type != SHT_NOBITS;
}

static struct op_error *list_directories(struct op_hunt *hunt)
{
	const struct op_search *search = hunt->search;

	if (search->root && *search->root)
		OP_TRY(op_texts_add(&hunt->roots, "%s", search->root));
	OP_TRY(op_texts_add(&hunt->roots, "%s", ""));
	op_for_each (dir, &search->debug_dirs)
		OP_TRY(op_texts_add(&hunt->debug_dirs, "%s", *dir));
	op_for_each (root, &hunt->roots)
		OP_TRY(op_texts_add(&hunt->debug_dirs, "%s" SYSTEM_DEBUG_DIR,
				    *root));
	return NULL;
}

/* The message may be asked for when the search is gone. */
static struct op_error *keep_for_message(const struct op_hunt *hunt)
{
	struct op_symbols *symbols = hunt->symbols;
	struct op_texts *texts = &symbols->build_texts;

	symbols->has_servers = hunt->search->debuginfod;
	if (!hunt->search->names_packages || symbols->package_root)
		return NULL;
	OP_TRY(op_texts_add(texts, "%s", hunt->roots.items[0]));
	symbols->package_root = texts->items[texts->count - 1];
	return NULL;
}

struct op_error *op_hunt_begin(struct op_hunt *hunt, enum op_goal goal,
			       struct op_symbols *symbols,
			       const struct op_search *search)
{
	static const struct op_search usual_places = {};

	*hunt = (struct op_hunt){ .goal = goal,
				  .symbols = symbols,
				  .build = &symbols->build,
				  .search = search ?: &usual_places };
	if (goal == OP_GOAL_DWARF && symbols->binary &&
	    has_dwarf(symbols->binary))
		hunt->dwarf_file = op_elf_hold(symbols->binary);
	OP_TRY(list_directories(hunt));
	return keep_for_message(hunt);
}

void op_hunt_clear(struct op_hunt *hunt)
{
	op_elf_close(op_take(&hunt->dwarf_file));
	op_texts_clear(&hunt->tried);
	op_texts_clear(&hunt->roots);
	op_texts_clear(&hunt->debug_dirs);
}

bool op_hunt_is_done(const struct op_hunt *hunt)
{
	if (hunt->goal == OP_GOAL_NAMES)
		return op_symbols_complete(hunt->symbols) &&
		       (hunt->symbols->binary || !hunt->wants_binary);
	if (hunt->goal == OP_GOAL_BINARY)
		return hunt->symbols->binary;
	return hunt->dwarf_file;
}

static bool is_the_binary(const struct op_hunt *hunt, const struct op_elf *elf)
{
	if (!hunt->symbols->binary)
		return false;
	const struct stat *a = op_elf_status(hunt->symbols->binary);
	const struct stat *b = op_elf_status(elf);

	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* @elf is of the right build. */
static struct op_error *take(struct op_hunt *hunt, struct op_elf *elf)
{
	bool is_alt = hunt->goal == OP_GOAL_ALT_FILE;

	if (is_alt || (hunt->goal == OP_GOAL_DWARF && has_dwarf(elf)))
		hunt->dwarf_file = op_elf_hold(elf);
	return is_alt ? NULL : op_symbols_take(hunt->symbols, elf);
}

struct op_error *op_hunt_examine(struct op_hunt *hunt, const char *path,
				 bool named_by_user)
{
	const struct op_search *search = hunt->search;
	const char *root = named_by_user ? "" : hunt->roots.items[0];
	op_auto(elf) struct op_elf *elf = NULL;

	op_notify(&search->verbose, "trying %s", path);
	int fd = search->open ? search->open(search->opener, path) :
				op_tree_open(root, path);

	OP_TRY(op_elf_open_result(fd, path, &elf));
	if (is_the_binary(hunt, elf))
		return NULL;
	if (!named_by_user)
		OP_TRY(op_build_trust(hunt->build, elf));
	OP_TRY(op_build_match(hunt->build, elf));
	return take(hunt, elf);
}

struct op_error *op_hunt_try(struct op_hunt *hunt, const char *path,
			     bool named_by_user)
{
	if (op_hunt_is_done(hunt) || op_texts_contain(&hunt->tried, path))
		return NULL;
	OP_TRY(op_texts_add(&hunt->tried, "%s", path));
	struct op_error *err = op_hunt_examine(hunt, path, named_by_user);

	if (err && (err->os_code == ENOENT || err->os_code == ENOTDIR)) {
		op_error_destroy(err);
		return NULL;
	}
	return op_symbols_note(hunt->symbols, err);
}

struct op_error *op_hunt_note_place(struct op_hunt *hunt, const char *place,
				    size_t length)
{
	struct op_texts *places = &hunt->symbols->places;
	op_auto(free) char *text = length ? strndup(place, length) :
					    strdup(*place == '/' ? "/" : ".");

	if (!text)
		return op_error_nomem();
	if (op_hunt_is_done(hunt) || op_texts_contain(places, text))
		return NULL;
	return op_texts_add(places, "%s", text);
}

static struct op_error *open_download(const char *path, const char *id,
				      struct op_elf **ret)
{
	if (op_failed(op_elf_open_path(path, ret)))
		return op_error_new(OP_ERROR_DATA,
				    "refused what debuginfod sent, which is "
				    "not an ELF file");
	const char *sent = op_elf_build_id(*ret);

	if (!strcmp(sent, id))
		return NULL;
	return op_error_new(OP_ERROR_DATA,
			    "refused what debuginfod sent, which is of another "
			    "build: its build-id is %s, not %s",
			    *sent ? sent : "none", id);
}

static struct op_error *download(struct op_hunt *hunt)
{
	const struct op_remote_file file = {
		hunt->goal == OP_GOAL_BINARY ? OP_REMOTE_BINARY :
					       OP_REMOTE_DEBUG_FILE,
		hunt->build->id,
		hunt->build->code == OP_CODE_KERNEL ? "vmlinux" :
						      hunt->build->path
	};
	op_auto(free) char *path = NULL;
	op_auto(elf) struct op_elf *elf = NULL;

	OP_TRY(op_debuginfod_fetch(hunt->search->debuginfod, &file, &path));
	struct op_error *err = open_download(path, file.build_id, &elf);

	/* In the cache it would hide the right file for a week. */
	if (err)
		unlink(path);
	return err ?: take(hunt, elf);
}

struct op_error *op_hunt_download(struct op_hunt *hunt)
{
	if (op_hunt_is_done(hunt) || !hunt->search->debuginfod ||
	    !op_build_has_build_id(hunt->build))
		return NULL;
	if (hunt->build->minor)
		return op_symbols_note(
			hunt->symbols,
			op_error_new(
				OP_ERROR_MISSING,
				"debuginfod is not asked for so few samples"));
	bool had_binary = hunt->symbols->binary;

	OP_TRY(op_symbols_note(hunt->symbols, download(hunt)));
	return had_binary ? NULL :
			    op_symbols_add_own_tables(hunt->symbols, false);
}

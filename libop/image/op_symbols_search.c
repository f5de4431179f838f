/* The places where the files of a build may be, in the order of trying them. */
#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <string.h>

#include "libop/image/op_elf_parts.h"
#include "libop/image/op_kernel_file.h"
#include "libop/image/op_symbols_private.h"
#include "libop/image/op_tree.h"

#define SYSTEM_DEBUG_DIR "/usr/lib/debug"

enum goal {
	GOAL_NAMES, /* a complete symbol table */
	GOAL_BINARY,
	GOAL_DWARF,
};

struct hunt {
	enum goal goal;
	struct op_elf *dwarf_file;
	struct op_texts tried;
	struct op_symbols *symbols;
	const struct op_build *build;
	const struct op_search *search;
	struct op_texts roots; /* the user's, if any, and "" */
	struct op_texts debug_dirs;
	bool wants_binary; /* goes on looking when the names are complete */
};

static void op_drop_hunt(struct hunt *hunt)
{
	op_elf_close(hunt->dwarf_file);
	op_texts_clear(&hunt->tried);
	op_texts_clear(&hunt->roots);
	op_texts_clear(&hunt->debug_dirs);
}

static bool is_done(const struct hunt *hunt)
{
	if (hunt->goal == GOAL_DWARF)
		return hunt->dwarf_file;
	if (hunt->goal == GOAL_BINARY)
		return hunt->symbols->binary;
	return op_symbols_complete(hunt->symbols) &&
	       (hunt->symbols->binary || !hunt->wants_binary);
}

static bool is_the_binary(const struct hunt *hunt, const struct op_elf *elf)
{
	if (!hunt->symbols->binary)
		return false;
	const struct stat *a = op_elf_status(hunt->symbols->binary);
	const struct stat *b = op_elf_status(elf);

	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool has_dwarf(const struct op_elf *elf)
{
	GElf_Shdr header;

	return (op_elf_find_section(elf, ".debug_info", &header) ||
		op_elf_find_section(elf, ".zdebug_info", &header) ||
		/* A dwz file may hold nothing else. */
		(!op_elf_find_section(elf, ".text", &header) &&
		 op_elf_find_section(elf, ".debug_str", &header))) &&
	       header.sh_type != SHT_NOBITS;
}

static struct op_error *accept_file(struct hunt *hunt, struct op_elf *elf)
{
	OP_TRY(op_build_match(hunt->build, elf));
	if (hunt->goal != GOAL_DWARF)
		return op_symbols_take(hunt->symbols, elf);
	if (has_dwarf(elf))
		hunt->dwarf_file = op_elf_hold(elf);
	return NULL;
}

static struct op_error *examine(struct hunt *hunt, const char *path,
				bool named_by_user)
{
	op_auto(elf) struct op_elf *elf = NULL;

	OP_TRY(op_elf_open_path(path, &elf));
	if (is_the_binary(hunt, elf))
		return NULL;
	if (!named_by_user)
		OP_TRY(op_build_trust(hunt->build, elf));
	return accept_file(hunt, elf);
}

static struct op_error *note_place(struct hunt *hunt, const char *place)
{
	if (op_texts_contain(&hunt->symbols->places, place))
		return NULL;
	return op_texts_add(&hunt->symbols->places, "%s", place);
}

static struct op_error *try_path(struct hunt *hunt, const char *path,
				 bool named_by_user)
{
	if (is_done(hunt) || op_texts_contain(&hunt->tried, path))
		return NULL;
	OP_TRY(op_texts_add(&hunt->tried, "%s", path));
	OP_TRY(note_place(hunt, path));
	struct op_error *err = examine(hunt, path, named_by_user);

	if (err && (err->os_code == ENOENT || err->os_code == ENOTDIR)) {
		op_error_destroy(err);
		return NULL;
	}
	return op_symbols_note(hunt->symbols, err);
}

/* Try the path that @format gives under each of @dirs. */
OP_PRINTF(3)
static struct op_error *try_under(struct hunt *hunt,
				  const struct op_texts *dirs,
				  const char *format, ...)
{
	char tail[PATH_MAX];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(tail, sizeof(tail), format, arguments);
	va_end(arguments);
	op_for_each (dir, dirs) {
		op_auto(free) char *path = op_format(
			"%s%s%s", *dir, **dir && *tail != '/' ? "/" : "", tail);

		OP_TRY(path ? try_path(hunt, path, false) : op_error_nomem());
	}
	return NULL;
}

static struct op_error *try_tree(struct hunt *hunt, const char *root,
				 const char *name)
{
	op_auto(texts) struct op_texts paths = {};

	if (is_done(hunt) || !*name)
		return NULL;
	OP_TRY(op_tree_find(root, name, &paths));
	op_for_each (path, &paths)
		OP_TRY(try_path(hunt, *path, false));
	if (paths.count)
		return NULL;
	op_auto(free) char *place = op_format("%s/**/%s", root, name);

	return place ? note_place(hunt, place) : op_error_nomem();
}

static struct op_error *try_image_paths(struct hunt *hunt, const char *name)
{
	op_for_each (root, &hunt->search->image_paths)
		OP_TRY(try_tree(hunt, *root, name));
	return NULL;
}

static struct op_error *try_build_id(struct hunt *hunt)
{
	const char *id = hunt->build->id;

	if (!op_build_has_build_id(hunt->build))
		return NULL;
	return try_under(hunt, &hunt->debug_dirs, ".build-id/%.2s/%s.debug", id,
			 id + 2);
}

/* A file that the user names is offered to every image, but meant for one. */
static struct op_error *try_named_file(struct hunt *hunt, const char *path,
				       const char *name)
{
	if (is_done(hunt))
		return NULL;
	if (op_same_file_name(path, name) ||
	    op_same_file_name(path, hunt->build->debuglink) ||
	    (hunt->build->code == OP_CODE_KERNEL && op_is_kernel_file(path)))
		return try_path(hunt, path, true);
	struct op_error *err = examine(hunt, path, true);

	if (err && err->kind == OP_ERROR_NOMEM)
		return err;
	op_error_destroy(err);
	return NULL;
}

static struct op_error *try_named_files(struct hunt *hunt, const char *name)
{
	op_for_each (path, &hunt->search->files)
		OP_TRY(try_named_file(hunt, *path, name));
	return NULL;
}

static struct op_error *try_debuglink(struct hunt *hunt)
{
	const char *path = hunt->build->path, *link = hunt->build->debuglink;
	int dir = (int)(basename(path) - path);

	if (!*link || strchr(link, '/'))
		return NULL;
	OP_TRY(try_under(hunt, &hunt->roots, "%.*s%s", dir, path, link));
	OP_TRY(try_under(hunt, &hunt->roots, "%.*s.debug/%s", dir, path, link));
	OP_TRY(try_under(hunt, &hunt->debug_dirs, "%.*s%s", dir, path, link));
	return try_under(hunt, &hunt->search->debug_dirs, "%s", link);
}

/* The caller need not know the link if the binary is at hand. */
static void learn_debuglink(struct op_symbols *symbols)
{
	struct op_build *build = &symbols->build;

	if (!*build->debuglink && symbols->binary)
		build->debuglink =
			op_elf_debuglink(symbols->binary, &build->debuglink_crc) ?:
				"";
}

static struct op_error *find_user_files(struct hunt *hunt)
{
	const char *path = hunt->build->path, *name = basename(path);

	hunt->wants_binary = true;
	/* [vdso] and its like are no files. */
	if (!hunt->symbols->binary && *path && *path != '[')
		OP_TRY(try_under(hunt, &hunt->roots, "%s", path));
	learn_debuglink(hunt->symbols);
	OP_TRY(try_named_files(hunt, name));
	if (!hunt->symbols->binary)
		OP_TRY(try_image_paths(hunt, name));
	learn_debuglink(hunt->symbols);

	hunt->wants_binary = false;
	OP_TRY(try_build_id(hunt));
	OP_TRY(try_debuglink(hunt));
	OP_TRY(try_image_paths(hunt, name));
	return try_image_paths(hunt, hunt->build->debuglink);
}

static struct op_error *try_kernel_release(struct hunt *hunt,
					   const char *release)
{
	static const struct {
		bool in_debug_dir;
		const char *before, *after; /* the release */
	} places[] = {
		{ true, "/boot/vmlinux-", "" }, /* Debian, Ubuntu */
		{ true, "/lib/modules/", "/vmlinux" }, /* Fedora */
		{ true, "/usr/lib/modules/", "/vmlinux.debug" }, /* SUSE */
		{ true, "/boot/vmlinux-", ".debug" },
		{ false, "/boot/vmlinux-", "" },
		{ false, "/lib/modules/", "/build/vmlinux" }, /* self-built */
	};
	op_auto(free) char *name = op_format("vmlinux-%s", release);

	for (size_t i = 0; i < OP_COUNT_OF(places); i++)
		OP_TRY(try_under(hunt,
				 places[i].in_debug_dir ? &hunt->debug_dirs :
							  &hunt->roots,
				 "%s%s%s", places[i].before, release,
				 places[i].after));
	return name ? try_image_paths(hunt, name) : op_error_nomem();
}

static struct op_error *find_kernel_files(struct hunt *hunt)
{
	const char *path = hunt->build->path;

	OP_TRY(try_named_files(hunt, "vmlinux"));
	/* Any other path is the one that the user gave when recording. */
	if (*path && strcmp(path, "/proc/kallsyms") != 0 &&
	    strcmp(path, "/no-vmlinux") != 0)
		OP_TRY(try_path(hunt, path, true));
	OP_TRY(try_build_id(hunt));
	if (*hunt->build->kernel_release)
		OP_TRY(try_kernel_release(hunt, hunt->build->kernel_release));
	return try_image_paths(hunt, "vmlinux");
}

static struct op_error *try_module_trees(struct hunt *hunt,
					 const struct op_texts *dirs,
					 const char *prefix, const char *name)
{
	op_for_each (dir, dirs) {
		op_auto(free) char *root =
			op_format("%s%s/lib/modules/%s", *dir, prefix,
				  hunt->build->kernel_release);

		OP_TRY(root ? try_tree(hunt, root, name) : op_error_nomem());
	}
	return NULL;
}

static struct op_error *find_module_files(struct hunt *hunt)
{
	op_auto(free) char *name = op_format("%s.ko", hunt->build->path);

	if (!name)
		return op_error_nomem();
	OP_TRY(try_named_files(hunt, name));
	OP_TRY(try_build_id(hunt));
	if (*hunt->build->kernel_release) {
		OP_TRY(try_module_trees(hunt, &hunt->debug_dirs, "", name));
		OP_TRY(try_module_trees(hunt, &hunt->debug_dirs, "/usr", name));
		OP_TRY(try_module_trees(hunt, &hunt->roots, "", name));
	}
	return try_image_paths(hunt, name);
}

static struct op_error *list_directories(struct hunt *hunt)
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

static struct op_error *find_files(struct hunt *hunt)
{
	if (is_done(hunt))
		return NULL;
	OP_TRY(list_directories(hunt));
	if (hunt->build->code == OP_CODE_KERNEL)
		return find_kernel_files(hunt);
	if (hunt->build->code == OP_CODE_MODULE)
		return find_module_files(hunt);
	return find_user_files(hunt);
}

static struct hunt hunt_for(enum goal goal, struct op_symbols *symbols,
			    const struct op_search *search)
{
	static const struct op_search usual_places = {};

	return (struct hunt){ .goal = goal,
			      .symbols = symbols,
			      .build = &symbols->build,
			      .search = search ?: &usual_places };
}

struct op_error *op_symbols_search(struct op_symbols *symbols,
				   const struct op_search *search)
{
	op_auto(hunt) struct hunt hunt = hunt_for(GOAL_NAMES, symbols, search);

	return find_files(&hunt);
}

struct op_error *op_symbols_need_binary(struct op_symbols *symbols,
					const struct op_search *search)
{
	op_auto(hunt) struct hunt hunt = hunt_for(GOAL_BINARY, symbols, search);

	return find_files(&hunt);
}

struct op_error *op_symbols_dwarf_file(struct op_symbols *symbols,
				       const struct op_search *search,
				       struct op_elf **ret)
{
	op_auto(hunt) struct hunt hunt = hunt_for(GOAL_DWARF, symbols, search);

	if (symbols->binary && has_dwarf(symbols->binary))
		hunt.dwarf_file = op_elf_hold(symbols->binary);
	OP_TRY(find_files(&hunt));
	*ret = op_take(&hunt.dwarf_file);
	return NULL;
}

/* A relative link starts from the file itself, which .build-id may link to. */
static struct op_error *try_beside(struct hunt *hunt, const char *file,
				   const char *link)
{
	op_auto(free) char *real = realpath(file, NULL);
	const char *from = real ?: file;
	op_auto(free) char *path =
		op_format("%.*s%s", (int)(basename(from) - from), from, link);

	return path ? try_path(hunt, path, false) : op_error_nomem();
}

static struct op_error *find_alt_file(struct hunt *hunt, const char *file,
				      const char *link)
{
	const char *below = strstr(link, ".dwz/");

	OP_TRY(list_directories(hunt));
	OP_TRY(*link == '/' ? try_under(hunt, &hunt->roots, "%s", link) :
			      try_beside(hunt, file, link));
	OP_TRY(try_build_id(hunt));
	OP_TRY(try_under(hunt, &hunt->debug_dirs, "%s",
			 below ?: basename(link)));
	OP_TRY(try_beside(hunt, file, basename(link)));
	return try_image_paths(hunt, basename(link));
}

struct op_error *op_symbols_alt_file(struct op_symbols *symbols,
				     const struct op_search *search,
				     const struct op_elf *dwarf_file,
				     const char *link, const char *id,
				     struct op_elf **ret)
{
	op_auto(hunt) struct hunt hunt = hunt_for(GOAL_DWARF, symbols, search);
	struct op_build alt = symbols->build;

	alt.id = id;
	alt.debuglink = "";
	hunt.build = &alt;
	if (op_build_has_build_id(&alt))
		OP_TRY(find_alt_file(&hunt, op_elf_path(dwarf_file), link));
	*ret = op_take(&hunt.dwarf_file);
	return NULL;
}

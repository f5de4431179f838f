/* The places where the files of a build may be, in the order of trying them. */
#include <limits.h>
#include <stdarg.h>
#include <string.h>

#include "libop/image/op_archive.h"
#include "libop/image/op_debuginfod.h"
#include "libop/image/op_hunt.h"
#include "libop/image/op_kernel_file.h"
#include "libop/image/op_perf_cache.h"
#include "libop/image/op_tree.h"

static struct op_error *note_directory_of(struct op_hunt *hunt,
					  const char *path)
{
	const char *end = strstr(path, "/.debug/") ?: strrchr(path, '/');

	return op_hunt_note_place(hunt, path, end ? end - path : 0);
}

/* Try the path that @format gives under each of @dirs. */
OP_PRINTF(3)
static struct op_error *try_under(struct op_hunt *hunt,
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

		if (!path)
			return op_error_nomem();
		OP_TRY(dirs == &hunt->roots ?
			       note_directory_of(hunt, path) :
			       op_hunt_note_place(hunt, *dir, strlen(*dir)));
		OP_TRY(op_hunt_try(hunt, path, false));
	}
	return NULL;
}

static struct op_error *try_tree(struct op_hunt *hunt, const char *root,
				 const char *name)
{
	op_auto(texts) struct op_texts paths = {};

	if (op_hunt_is_done(hunt) || !*name)
		return NULL;
	OP_TRY(op_tree_find(root, name, &paths));
	op_for_each (path, &paths)
		OP_TRY(op_hunt_try(hunt, *path, false));
	return op_hunt_note_place(hunt, root, strlen(root));
}

static struct op_error *try_image_paths(struct op_hunt *hunt, const char *name)
{
	op_for_each (root, &hunt->search->image_paths)
		OP_TRY(try_tree(hunt, *root, name));
	return NULL;
}

static struct op_error *try_build_id(struct op_hunt *hunt)
{
	const char *id = hunt->build->id;

	if (!op_build_has_build_id(hunt->build))
		return NULL;
	return try_under(hunt, &hunt->debug_dirs, ".build-id/%.2s/%s.debug", id,
			 id + 2);
}

static struct op_error *try_perf_cache(struct op_hunt *hunt, const char *name)
{
	if (!hunt->search->tries_perf_cache ||
	    !op_build_has_build_id(hunt->build))
		return NULL;
	op_auto(free) char *path = op_perf_cache_path(hunt->build->id, name);

	return path ? op_hunt_try(hunt, path, false) : NULL;
}

/* A file that the user names is offered to every image, but meant for one. */
static struct op_error *try_named_file(struct op_hunt *hunt, const char *path,
				       const char *name)
{
	if (op_hunt_is_done(hunt))
		return NULL;
	if (op_same_file_name(path, name) ||
	    op_same_file_name(path, hunt->build->debuglink) ||
	    (hunt->build->code == OP_CODE_KERNEL && op_is_kernel_file(path)))
		return op_hunt_try(hunt, path, true);
	struct op_error *err = op_hunt_examine(hunt, path, true);

	if (err && err->kind == OP_ERROR_NOMEM)
		return err;
	op_error_destroy(err);
	return NULL;
}

static struct op_error *try_named_files(struct op_hunt *hunt, const char *name)
{
	op_for_each (path, &hunt->search->files)
		OP_TRY(try_named_file(hunt, *path, name));
	return NULL;
}

static struct op_error *try_debuglink(struct op_hunt *hunt)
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

static struct op_error *find_user_files(struct op_hunt *hunt)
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
	if (!hunt->symbols->binary)
		OP_TRY(try_perf_cache(hunt, *path == '[' ? "vdso" : "elf"));
	learn_debuglink(hunt->symbols);

	hunt->wants_binary = false;
	OP_TRY(try_build_id(hunt));
	OP_TRY(try_debuglink(hunt));
	OP_TRY(try_perf_cache(hunt, "debug"));
	OP_TRY(try_image_paths(hunt, name));
	return try_image_paths(hunt, hunt->build->debuglink);
}

static struct op_error *try_kernel_release(struct op_hunt *hunt,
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

static struct op_error *find_kernel_files(struct op_hunt *hunt)
{
	const char *path = hunt->build->path;

	OP_TRY(try_named_files(hunt, "vmlinux"));
	/* Any other path is the one that the user gave when recording. */
	if (*path && strcmp(path, "/proc/kallsyms") != 0 &&
	    strcmp(path, "/no-vmlinux") != 0)
		OP_TRY(op_hunt_try(hunt, path, true));
	OP_TRY(try_build_id(hunt));
	if (*hunt->build->kernel_release)
		OP_TRY(try_kernel_release(hunt, hunt->build->kernel_release));
	OP_TRY(try_perf_cache(hunt, "elf"));
	return try_image_paths(hunt, "vmlinux");
}

static struct op_error *try_module_trees(struct op_hunt *hunt,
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

static struct op_error *find_module_files(struct op_hunt *hunt)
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
	OP_TRY(try_perf_cache(hunt, "elf"));
	return try_image_paths(hunt, name);
}

static struct op_error *try_archived(struct op_hunt *hunt, const char *suffix)
{
	if (!hunt->search->root_is_archive)
		return NULL;
	op_auto(free) char *path =
		op_archive_path(hunt->search, hunt->build, suffix);

	return path ? op_hunt_try(hunt, path, true) : op_error_nomem();
}

static struct op_error *find_files(struct op_hunt *hunt)
{
	OP_TRY(try_archived(hunt, OP_ARCHIVE_BINARY));
	OP_TRY(try_archived(hunt, OP_ARCHIVE_DEBUG_FILE));
	if (op_hunt_is_done(hunt))
		return NULL;
	if (hunt->build->code == OP_CODE_KERNEL)
		return find_kernel_files(hunt);
	if (hunt->build->code == OP_CODE_MODULE)
		return find_module_files(hunt);
	return find_user_files(hunt);
}

struct op_error *op_symbols_search(struct op_symbols *symbols,
				   const struct op_search *search)
{
	op_auto(hunt) struct op_hunt hunt = {};

	OP_TRY(op_hunt_begin(&hunt, OP_GOAL_NAMES, symbols, search));
	return find_files(&hunt);
}

struct op_error *op_symbols_download_names(struct op_symbols *symbols,
					   const struct op_search *search)
{
	op_auto(hunt) struct op_hunt hunt = {};

	OP_TRY(op_hunt_begin(&hunt, OP_GOAL_NAMES, symbols, search));
	return op_hunt_download(&hunt);
}

struct op_error *op_symbols_need_binary(struct op_symbols *symbols,
					const struct op_search *search)
{
	op_auto(hunt) struct op_hunt hunt = {};

	/* A kernel's code cannot be placed without the symbol _stext. */
	if (symbols->build.code == OP_CODE_KERNEL)
		OP_TRY(op_symbols_download_names(symbols, search));
	OP_TRY(op_hunt_begin(&hunt, OP_GOAL_BINARY, symbols, search));
	OP_TRY(find_files(&hunt));
	return op_hunt_download(&hunt);
}

struct op_error *op_symbols_dwarf_file(struct op_symbols *symbols,
				       const struct op_search *search,
				       struct op_elf **ret)
{
	op_auto(hunt) struct op_hunt hunt = {};

	OP_TRY(op_hunt_begin(&hunt, OP_GOAL_DWARF, symbols, search));
	OP_TRY(find_files(&hunt));
	OP_TRY(op_hunt_download(&hunt));
	*ret = op_take(&hunt.dwarf_file);
	return NULL;
}

struct op_error *op_symbols_download_source(const struct op_symbols *symbols,
					    const struct op_search *search,
					    const char *path, char **ret)
{
	const struct op_remote_file file = { OP_REMOTE_SOURCE,
					     symbols->build.id, path };

	if (!search->debuginfod || !op_build_has_build_id(&symbols->build) ||
	    symbols->build.minor || *path != '/')
		return op_error_new(OP_ERROR_MISSING,
				    "debuginfod was not asked for %s", path);
	return op_debuginfod_fetch(search->debuginfod, &file, ret);
}

/* A relative link starts from the file itself, which .build-id may link to. */
static struct op_error *try_beside(struct op_hunt *hunt, const char *file,
				   const char *link)
{
	op_auto(free) char *real =
		op_tree_real_path(hunt->roots.items[0], file);
	const char *from = real ?: file;
	op_auto(free) char *path =
		op_format("%.*s%s", (int)(basename(from) - from), from, link);

	return path ? op_hunt_try(hunt, path, false) : op_error_nomem();
}

static struct op_error *find_alt_file(struct op_hunt *hunt, const char *file,
				      const char *link)
{
	const char *below = strstr(link, ".dwz/");

	OP_TRY(try_archived(hunt, OP_ARCHIVE_DEBUG_FILE));
	OP_TRY(*link == '/' ? try_under(hunt, &hunt->roots, "%s", link) :
			      try_beside(hunt, file, link));
	OP_TRY(try_build_id(hunt));
	OP_TRY(try_under(hunt, &hunt->debug_dirs, "%s",
			 below ?: basename(link)));
	OP_TRY(try_beside(hunt, file, basename(link)));
	OP_TRY(try_image_paths(hunt, basename(link)));
	return op_hunt_download(hunt);
}

struct op_error *op_symbols_alt_file(struct op_symbols *symbols,
				     const struct op_search *search,
				     const struct op_elf *dwarf_file,
				     const char *link, const char *id,
				     struct op_elf **ret)
{
	op_auto(hunt) struct op_hunt hunt = {};
	struct op_build alt = symbols->build;

	OP_TRY(op_hunt_begin(&hunt, OP_GOAL_ALT_FILE, symbols, search));
	alt.id = id;
	alt.debuglink = "";
	hunt.build = &alt;
	if (op_build_has_build_id(&alt))
		OP_TRY(find_alt_file(&hunt, op_elf_path(dwarf_file), link));
	if (hunt.dwarf_file)
		OP_TRY(op_archive_visit(
			&hunt.search->visitor,
			op_archive_place(id, alt.owner, OP_ARCHIVE_DEBUG_FILE),
			hunt.dwarf_file));
	*ret = op_take(&hunt.dwarf_file);
	return NULL;
}

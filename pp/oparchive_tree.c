/* The archive's directory, and the files that go into it. */
#include <errno.h>
#include <ftw.h>

#include "libop/image/op_elf_parts.h"
#include "libop/image/op_vdso.h"
#include "libutil/op_copy.h"
#include "libutil/op_file.h"
#include "pp/oparchive.h"

enum {
	OPEN_DIRECTORIES = 16
};

static bool is_empty(int top)
{
	op_auto(dir) DIR *listing = fdopendir(dup(top));
	const struct dirent *entry;

	if (listing)
		rewinddir(listing);
	while (listing && (entry = readdir(listing)))
		if (strcmp(entry->d_name, ".") != 0 &&
		    strcmp(entry->d_name, "..") != 0)
			return false;
	return listing != NULL;
}

static struct op_error *refuse(const char *path, const char *reason)
{
	return op_error_hint(op_error_new(OP_ERROR_USAGE,
					  "--output-directory %s %s", path,
					  reason),
			     "name a directory that does not exist yet");
}

struct op_error *archive_create(struct archive *archive, const char *path)
{
	bool is_new = access(path, F_OK) != 0;
	struct stat status;

	OP_TRY(op_make_directories(path, 0777));
	op_auto(fd) int top = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (top < 0 || fstat(top, &status))
		return op_error_os(errno, "--output-directory %s", path);
	/* Its owner could open it again, and move its parts while we write. */
	if (status.st_uid != geteuid())
		return refuse(path, "belongs to another user");
	if (!is_empty(top))
		return refuse(path, "is not empty");
	if (fchmod(top, 0700))
		return op_error_os(errno, "cannot make %s private", path);
	if (!is_empty(top))
		return refuse(path, "is being used");
	archive->path = path;
	archive->is_new = is_new;
	archive->top = op_take_fd(&top);
	return NULL;
}

static int remove_below(const char *path, const struct stat *status, int type,
			struct FTW *position)
{
	(void)status;
	(void)type;
	return position->level ? remove(path) : 0;
}

void op_drop_archive(struct archive *archive)
{
	char top[32];

	if (archive->top >= 0 && !archive->is_complete) {
		snprintf(top, sizeof(top), "/proc/self/fd/%d/.", archive->top);
		nftw(top, remove_below, OPEN_DIRECTORIES, FTW_DEPTH | FTW_PHYS);
		if (archive->is_new)
			rmdir(archive->path);
	}
	op_drop_fd(&archive->top);
	op_strings_clear(&archive->places);
}

static struct op_error *note_place(struct archive *archive, const char *place,
				   bool *was_taken)
{
	size_t taken = archive->places.starts.count;
	op_string number = 0;

	OP_TRY(op_strings_intern(&archive->places, place, &number));
	*was_taken = number <= taken;
	return NULL;
}

/* Set *@dir to where the file @origin is to be written, if it is to be. */
static struct op_error *claim(struct archive *archive, const char *place,
			      const char *origin, uint64_t size, int *dir)
{
	bool was_taken = false;

	OP_TRY(note_place(archive, place, &was_taken));
	if (was_taken)
		return NULL;
	archive->files++;
	archive->bytes += size;
	if (archive->top >= 0)
		return op_tree_make_parent(archive->top, place, dir);
	if (!strcmp(origin, OP_VDSO_PATH)) /* scripts expect paths */
		return NULL;
	op_write_printable(stdout, origin);
	putchar('\n');
	return NULL;
}

struct op_error *archive_add_elf(struct archive *archive, const char *place,
				 struct op_elf *elf)
{
	op_auto(fd) int dir = -1;

	OP_TRY(claim(archive, place, op_elf_path(elf),
		     op_elf_status(elf)->st_size, &dir));
	if (dir < 0)
		return NULL;
	struct op_error *err =
		op_copy_file(op_elf_fd(elf), dir, basename(place));

	if (err)
		return op_error_wrap(err, "copying %s", op_elf_path(elf));
	if (!op_elf_changed(elf))
		return NULL;
	unlinkat(dir, basename(place), 0);
	op_notify(&op_cli_stderr,
		  "left out %s, which changed while it was read",
		  op_elf_path(elf));
	return NULL;
}

/* A profiled program must not plant a session, or a file of another's build. */
static bool is_ours(const char *path)
{
	return (strstr(path, "/oprofile/") && strstr(path, "/samples/")) ||
	       strstr(path, ".build-id");
}

static bool is_bad_name(const struct op_error *err)
{
	return err->os_code == ENOTDIR || err->os_code == ENAMETOOLONG ||
	       err->os_code == EISDIR || err->os_code == ENOENT ||
	       err->os_code == EINVAL;
}

static struct op_error *add_source_at(struct archive *archive,
				      const char *place,
				      const struct op_source_text *text)
{
	op_auto(fd) int dir = -1;
	op_auto(error) struct op_error *err = NULL;

	if (is_ours(place))
		return op_error_new(
			OP_ERROR_DATA,
			"%s would lie among the archive's own files", place);
	err = claim(archive, place, text->path, text->content.count, &dir);
	if (dir >= 0)
		err = op_create_file(dir, basename(place), text->content.items,
				     text->content.count, &text->modified);
	if (!err || err->os_code == EEXIST) /* under another spelling */
		return NULL;
	if (is_bad_name(err))
		err->kind = OP_ERROR_DATA;
	return op_take(&err);
}

/* Two builds may have had different texts at one path. The first gets it. */
struct op_error *archive_add_source(struct archive *archive,
				    const struct op_source_file *file,
				    const struct op_source_text *text)
{
	size_t files = archive->files;
	bool was_taken = false;

	OP_TRY(add_source_at(archive, file->path, text));
	if (!file->has_md5)
		return NULL;
	op_auto(free) char *place = op_source_version_path("", file);

	if (!place)
		return op_error_nomem();
	return archive->files == files ? add_source_at(archive, place, text) :
					 note_place(archive, place, &was_taken);
}

void archive_add_link(struct archive *archive, const char *place,
		      const char *path)
{
	op_auto(fd) int dir = -1;

	if (archive->top >= 0 && !is_ours(path) && !strstr(place, "..") &&
	    !faccessat(archive->top, place + 1, F_OK, 0) &&
	    !op_failed(op_tree_make_parent(archive->top, path, &dir)))
		linkat(archive->top, place + 1, dir, basename(path), 0);
}

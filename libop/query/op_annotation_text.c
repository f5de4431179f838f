#include "libop/query/op_annotation_text.h"

#include <errno.h>
#include <grp.h>
#include <md5.h>
#include <pwd.h>
#include <string.h>

#include "libop/image/op_note.h"
#include "libop/image/op_tree.h"
#include "libutil/op_file.h"
#include "libutil/op_time.h"

enum {
	MAX_SOURCE_MIB = 256,
	NO_GROUP = 65534
};

/* What root puts aside while it reads on behalf of another user. */
struct rights {
	bool lowered;
	gid_t group, *groups;
	int group_count;
};

static void op_drop_rights(struct rights *saved)
{
	/* Going on as someone else would write files in their name. */
	if (saved->lowered && (seteuid(0) || setegid(saved->group) ||
			       setgroups(saved->group_count, saved->groups)))
		abort();
	free(saved->groups);
}

static struct op_error *act_as(uid_t user, struct rights *saved)
{
	if (geteuid() != 0 || user == 0)
		return NULL;
	const struct passwd *entry = getpwuid(user);
	gid_t group = entry ? entry->pw_gid : NO_GROUP;

	saved->group = getegid();
	saved->group_count = getgroups(0, NULL);
	saved->groups = calloc(saved->group_count + 1, sizeof(gid_t));
	if (!saved->groups)
		return op_error_nomem();
	saved->lowered = getgroups(saved->group_count, saved->groups) >= 0 &&
			 !(entry ? initgroups(entry->pw_name, group) :
				   setgroups(0, NULL));
	if (!saved->lowered || setegid(group) || seteuid(user))
		return op_error_os(errno, "cannot take the rights of user %u",
				   user);
	return NULL;
}

static struct op_error *add_byte(struct op_source_text *text, uint8_t byte)
{
	return op_vector_push(&text->text, byte);
}

/* Add the character at *@at. What is not UTF-8 is taken for Latin-1. */
static struct op_error *add_character(struct op_source_text *text,
				      const uint8_t **at)
{
	uint8_t first = **at;
	size_t length = first < 0x80 ? 1 : op_utf8_length((const char *)*at);
	const uint8_t *start = *at;

	*at += length ?: 1;
	if (first == '\f')
		return NULL;
	if (!first)
		return op_buffer_append(&text->text, "\\x00", 4);
	if (length == 1)
		return add_byte(text, first);
	if (length)
		return op_buffer_append(&text->text, start, length);
	OP_TRY(add_byte(text, 0xc0 | first >> 6));
	return add_byte(text, 0x80 | (first & 0x3f));
}

/* Compilers end a line at LF, CRLF or CR. @content ends with an extra NUL. */
static struct op_error *split_lines(struct op_source_text *text,
				    const struct op_buffer *content)
{
	const uint8_t *at = content->items, *end = at + content->count;

	if (op_starts_with((const char *)at, "\xef\xbb\xbf"))
		at += 3;
	OP_TRY(op_vector_reserve(&text->text, content->count + 1));
	while (at < end) {
		OP_TRY(op_vector_push(&text->starts, text->text.count));
		while (at < end && *at != '\n' && *at != '\r')
			OP_TRY(add_character(text, &at));
		OP_TRY(add_byte(text, '\0'));
		if (at < end)
			at += at[0] == '\r' && at[1] == '\n' ? 2 : 1;
	}
	return NULL;
}

static const char *find_change(const struct op_source_claim *claim,
			       const struct op_buffer *content,
			       const struct stat *status)
{
	uint8_t digest[MD5_DIGEST_LENGTH];
	MD5_CTX md5;

	if (!claim->file->has_md5)
		return op_nanoseconds(status->st_mtim) > claim->built ?
			       "is newer than the binary" :
			       NULL;
	MD5Init(&md5);
	MD5Update(&md5, content->items, content->count);
	MD5Final(digest, &md5);
	return memcmp(digest, claim->file->md5, sizeof(digest)) != 0 ?
		       "is not the file that was compiled (its MD5 differs)" :
		       NULL;
}

/*
 * Links under /proc/self lead past directories that the author may not enter,
 * so the file's real path must be within reach as well.
 */
static struct op_error *find_real_path(int fd, const char *path, char **ret)
{
	char link[32];

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	*ret = realpath(link, NULL);
	return *ret ? NULL : op_error_os(errno, "cannot read %s", path);
}

static struct op_error *read_at(const struct op_source_claim *claim,
				const char *root, const char *path,
				struct op_source_text *text)
{
	op_auto(vector) struct op_buffer content = {};
	op_auto(fd) int fd = op_tree_open(root, path);
	struct stat status;

	if (fd < 0 && errno == EINVAL)
		return op_error_new(OP_ERROR_DATA, "%s is not a regular file",
				    path);
	if (fd < 0 || fstat(fd, &status))
		return op_error_os(errno, "cannot read %s", path);
	if (status.st_size > MAX_SOURCE_MIB << 20)
		return op_error_new(OP_ERROR_DATA, "%s is larger than %d MiB",
				    path, MAX_SOURCE_MIB);
	OP_TRY(find_real_path(fd, path, &text->path));
	/* No more than its size: files in /proc have none, and some block. */
	content.count = status.st_size;
	content.items = calloc(content.count + 1, 1);
	if (!content.items)
		return op_error_nomem();
	if (!op_read_at(fd, content.items, content.count, 0))
		return op_error_os(errno, "cannot read %s", path);
	text->mode = status.st_mode;
	text->change = find_change(claim, &content, &status);
	text->modified = status.st_mtim;
	OP_TRY(split_lines(text, &content));
	text->content = content;
	content = (struct op_buffer){};
	return NULL;
}

/* What follows the directory @base in @path, or NULL. */
static const char *below(const char *path, const char *base)
{
	size_t length = strlen(base);

	while (length && base[length - 1] == '/')
		length--;
	return !strncmp(path, base, length) && path[length] == '/' ?
		       path + length + 1 :
		       NULL;
}

static struct op_error *
add_under_search_dirs(const struct op_source_search *search, const char *tail,
		      struct op_texts *paths)
{
	op_for_each (dir, &search->search_dirs)
		OP_TRY(op_texts_add(paths, "%s/%s", *dir,
				    tail + (*tail == '/')));
	return NULL;
}

static struct op_error *list_candidates(const char *path,
					const struct op_source_search *search,
					struct op_texts *paths)
{
	op_for_each (base, &search->base_dirs) {
		const char *tail = below(path, *base);

		if (tail)
			OP_TRY(add_under_search_dirs(search, tail, paths));
	}
	if (search->root)
		OP_TRY(op_texts_add(paths, "%s/%s", search->root, path));
	OP_TRY(op_texts_add(paths, "%s", path));
	OP_TRY(add_under_search_dirs(search, path, paths));
	return add_under_search_dirs(search, basename(path), paths);
}

static struct op_error *explain(const struct op_source_claim *claim,
				struct op_error *refusal, bool lowered)
{
	if (refusal && refusal->os_code == EACCES && lowered)
		return op_error_hint(
			refusal,
			"the program belongs to user %u, so its sources must be "
			"readable by that user",
			claim->author);
	return op_error_hint(
		refusal ?:
			  op_error_new(OP_ERROR_MISSING, "cannot find %s",
				       claim->file->path),
		"say where the sources are with --search-dirs, and where they "
		"were with --base-dirs");
}

char *op_source_version_path(const char *root,
			     const struct op_source_file *file)
{
	op_auto(free) char *md5 =
		op_build_id_text(file->md5, sizeof(file->md5));

	return md5 ? op_format("%s/%s.%s", root, file->path, md5) : NULL;
}

static bool read_if_right(const struct op_source_claim *claim, const char *root,
			  const char *path, struct op_source_text *text)
{
	if (path && !op_failed(read_at(claim, root, path, text)) &&
	    !(text->change && claim->file->has_md5))
		return true;
	op_source_text_clear(text);
	return false;
}

/* With our own rights: an archive is private, and no path leads out of it. */
static bool read_archived(const struct op_source_claim *claim,
			  const struct op_source_search *search,
			  struct op_source_text *text)
{
	const struct op_source_file *file = claim->file;

	if (!search->root_is_archive || search->search_dirs.count)
		return false;
	op_auto(free) char *path = op_format("%s/%s", search->root, file->path);
	op_auto(free) char *version =
		file->has_md5 ? op_source_version_path(search->root, file) :
				NULL;

	return read_if_right(claim, search->root, path, text) ||
	       read_if_right(claim, search->root, version, text);
}

struct op_error *op_source_text_read(const struct op_source_claim *claim,
				     const struct op_source_search *search,
				     struct op_source_text *text)
{
	op_auto(texts) struct op_texts paths = {};
	op_auto(error) struct op_error *refusal = NULL;
	op_auto(rights) struct rights saved = {};

	if (read_archived(claim, search, text))
		return NULL;
	OP_TRY(list_candidates(claim->file->path, search, &paths));
	OP_TRY(act_as(claim->author, &saved));
	op_for_each (path, &paths) {
		op_auto(source_text) struct op_source_text found = {};
		op_auto(error) struct op_error *err =
			read_at(claim, search->root ?: "", *path, &found);

		if (err && !refusal && err->os_code != ENOENT &&
		    err->os_code != ENOTDIR)
			refusal = op_take(&err);
		else if (!err && (!text->path ||
				  (!found.change && claim->file->has_md5))) {
			op_source_text_clear(text);
			*text = found;
			found = (struct op_source_text){};
		}
		/* A date is no reason to prefer a file that merely is older. */
		if (text->path && !(text->change && claim->file->has_md5))
			break;
	}
	return text->path ? NULL :
			    explain(claim, op_take(&refusal), saved.lowered);
}

struct op_error *op_source_text_read_copy(const struct op_source_file *file,
					  const char *path,
					  struct op_source_text *text)
{
	const struct op_source_claim claim = { .file = file,
					       .built = INT64_MAX };

	return read_at(&claim, "", path, text);
}

void op_source_text_clear(struct op_source_text *text)
{
	free(op_take(&text->path));
	op_vector_clear(&text->content);
	op_vector_clear(&text->text);
	op_vector_clear(&text->starts);
}

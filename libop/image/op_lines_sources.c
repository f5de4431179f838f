/* One spelling, and one struct op_source_file, for each source file. */
#include <limits.h>
#include <sys/stat.h>

#include "libop/image/op_lines_private.h"

struct path {
	char text[PATH_MAX];
	size_t length;
	bool too_long;
};

static void append_part(struct path *path, const char *part, size_t length)
{
	if (path->length + length + 2 > sizeof(path->text)) {
		path->too_long = true;
		return;
	}
	if (path->length && path->text[path->length - 1] != '/')
		path->text[path->length++] = '/';
	memcpy(path->text + path->length, part, length);
	path->length += length;
	path->text[path->length] = '\0';
}

/* Follow "..", unless that would not lead back: after a link, say. */
static bool step_back(struct path *path)
{
	char *slash = strrchr(path->text, '/');
	char *last = slash ? slash + 1 : path->text;
	struct stat status;

	if (!*last || !strcmp(last, "..") || !strcmp(last, ".") ||
	    (*path->text == '/' && !lstat(path->text, &status) &&
	     S_ISLNK(status.st_mode)))
		return false;
	path->length = last - path->text - (slash > path->text);
	path->text[path->length] = '\0';
	return true;
}

static void descend(struct path *path, const char *to)
{
	if (*to == '/') {
		path->length = 0;
		append_part(path, "/", 1);
	}
	for (size_t length; *to; to += length + (to[length] == '/')) {
		length = strcspn(to, "/");
		bool is_dots = length <= 2 && strspn(to, ".") == length;

		if (!length || (is_dots && length == 1 && path->length) ||
		    (is_dots && length == 2 && step_back(path)))
			continue;
		append_part(path, to, length);
	}
}

static bool descend_by(struct path *path, const struct op_dwarf_table *table,
		       const struct op_dwarf_path *step)
{
	const char *text = op_dwarf_text(&table->format, &step->name);

	if (text)
		descend(path, text);
	return text && !path->too_long;
}

static bool spell(struct path *path, const struct op_dwarf_table *table,
		  const char *directory, const struct op_dwarf_path *file)
{
	const struct op_dwarf_path *directories = table->directories.items;

	path->text[0] = '\0';
	path->length = 0;
	path->too_long = false;
	if (file->directory >= table->directories.count)
		return false;
	if (table->format.version < 5)
		descend(path, directory ?: "");
	else if (!descend_by(path, table, &directories[0]))
		return false;
	if (file->directory &&
	    !descend_by(path, table, &directories[file->directory]))
		return false;
	return descend_by(path, table, file) && path->length;
}

static struct op_source_file *intern(struct op_lines *lines, const char *path)
{
	op_string number;

	if (!op_dwarf_note(&lines->trouble,
			   op_vector_reserve(&lines->sources, 1)) ||
	    !op_dwarf_note(&lines->trouble,
			   op_strings_intern(&lines->paths, path, &number)))
		return NULL;
	if (number <= lines->sources.count)
		return lines->sources.items[number - 1];
	const char *kept = op_lines_keep(lines, path);
	struct op_source_file *source =
		kept ? op_lines_allocate(lines, sizeof(*source)) : NULL;

	if (source)
		*source = (struct op_source_file){ .path = kept };
	lines->sources.items[lines->sources.count++] = source;
	return source;
}

/* Assemblers write zeros for the files whose checksum they do not know. */
static void take_md5(struct op_source_file *source, const uint8_t *md5)
{
	static const uint8_t unknown[sizeof(source->md5)];

	if (source->has_md5 || !md5 || !memcmp(md5, unknown, sizeof(unknown)))
		return;
	memcpy(source->md5, md5, sizeof(source->md5));
	source->has_md5 = true;
}

const struct op_source_file *op_lines_source(struct op_lines *lines,
					     struct op_dwarf_table *table,
					     const char *directory,
					     uint32_t number)
{
	struct path path;

	if (number >= table->files.count)
		return NULL;
	struct op_dwarf_path *file = &table->files.items[number];

	if (file->source || !spell(&path, table, directory, file))
		return file->source;
	struct op_source_file *source = intern(lines, path.text);

	if (source)
		take_md5(source, file->md5);
	file->source = source;
	return source;
}

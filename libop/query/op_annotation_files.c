#include "libop/query/op_annotation_files.h"

#include "libop/image/op_elf_parts.h"
#include "libutil/op_time.h"

enum {
	MISSING_FILES_NAMED = 3
};

void op_annotated_files_clear(struct op_annotated_files *files)
{
	op_for_each (file, &files->list) {
		op_source_text_clear(&file->text);
		op_error_destroy(file->problem);
	}
	op_table_clear(&files->list);
	op_table_clear(&files->known);
	op_table_clear(&files->authors);
	op_strings_clear(&files->paths);
}

/* Whoever owns the DWARF wrote its paths; a root copy may be of a user's. */
static struct op_error *find_author(struct op_annotated_files *files,
				    struct op_image_author *image)
{
	struct op_source_lines *lines = files->lines;
	op_auto(elf) struct op_elf *dwarf = NULL;
	struct op_symbols *symbols = NULL;

	image->author = lines->profile->images.items[image->key].key.owner;
	OP_TRY(op_source_lines_symbols(lines, image->key, &symbols));
	OP_TRY(op_symbols_dwarf_file(symbols, lines->search, &dwarf));
	const struct op_elf *binary = op_symbols_binary(symbols) ?: dwarf;

	if (dwarf)
		image->author = op_elf_status(dwarf)->st_uid ?: image->author;
	image->built = binary ? op_nanoseconds(op_elf_status(binary)->st_mtim) :
				INT64_MAX;
	return NULL;
}

static struct op_error *make_claim(struct op_annotated_files *files,
				   uint32_t image,
				   struct op_source_claim *claim)
{
	struct op_image_author found = { .key = image };
	const struct op_image_author *author =
		op_table_find(&files->authors, &image);

	if (!author) {
		OP_TRY(find_author(files, &found));
		OP_TRY(op_vector_push(&files->authors, found));
		author = &found;
	}
	claim->author = author->author;
	claim->built = author->built;
	return NULL;
}

struct op_error *op_annotated_files_add(struct op_annotated_files *files,
					uint32_t image,
					const struct op_source_file *file,
					uint32_t *position)
{
	uint64_t key = (uintptr_t)file;
	const struct op_known_file *known = op_table_find(&files->known, &key);
	struct op_annotated_file entry = { .claim.file = file, .image = image };

	if (known) {
		*position = known->file;
		return NULL;
	}
	OP_TRY(make_claim(files, image, &entry.claim));
	OP_TRY(op_strings_intern(&files->paths, file->path, &entry.key.path));
	entry.key.author = entry.claim.author;
	if (file->has_md5)
		memcpy(entry.key.md5, file->md5, sizeof(entry.key.md5));
	OP_TRY(op_table_intern(&files->list, &entry, position));
	struct op_source_claim *shared = &files->list.items[*position].claim;

	shared->built = OP_MIN(shared->built, entry.claim.built);
	return op_vector_push(&files->known,
			      (struct op_known_file){ key, *position });
}

/* Give @file debuginfod's text, unless that too is not what was compiled. */
static struct op_error *download(struct op_annotated_files *files,
				 struct op_annotated_file *file)
{
	op_auto(source_text) struct op_source_text text = {};
	op_auto(free) char *copy = NULL;
	struct op_symbols *symbols = NULL;

	OP_TRY(op_source_lines_symbols(files->lines, file->image, &symbols));
	OP_TRY(op_symbols_download_source(symbols, files->lines->search,
					  file->claim.file->path, &copy));
	OP_TRY(op_source_text_read_copy(file->claim.file, copy, &text));
	if (text.change)
		return op_error_new(OP_ERROR_DATA, "%s %s", copy, text.change);
	op_source_text_clear(&file->text);
	file->text = text;
	text = (struct op_source_text){};
	return NULL;
}

struct op_error *op_annotated_files_read(struct op_annotated_files *files,
					 struct op_annotated_file *file)
{
	if (file->text.path || file->problem)
		return NULL;
	struct op_error *err =
		op_source_text_read(&file->claim, files->search, &file->text);

	if (err && err->kind == OP_ERROR_NOMEM)
		return err;
	if ((err || file->text.change) && !op_failed(download(files, file)))
		op_error_destroy(op_take(&err));
	file->problem = err;
	if (err && files->missing++ < MISSING_FILES_NAMED)
		op_notify(files->notifier, "no source: %s%s%s", err->message,
			  err->hint ? "; " : "", err->hint ?: "");
	if (!err && file->text.change)
		op_notify(files->notifier,
			  "%s %s, so samples may stand beside the wrong lines; "
			  "restore it, or build and record again",
			  file->text.path, file->text.change);
	return NULL;
}

void op_annotated_files_summarize(const struct op_annotated_files *files)
{
	if (files->missing > MISSING_FILES_NAMED)
		op_notify(files->notifier, "no source for %zu more files",
			  files->missing - MISSING_FILES_NAMED);
}

/*
 * The sources that a profile needs. Whoever built a binary chose the paths in
 * it, and may be the one who is handed the archive.
 */
#include <fnmatch.h>

#include "pp/oparchive.h"

enum {
	/* In more code than this, not every byte is asked for its file. */
	MOST_ADDRESSES = 1 << 20,
	REFUSALS_NAMED = 3,
};

static const char source_names[] =
	"@(*.@(c|h|cc|hh|cp|cpp|hpp|cxx|hxx|c++|h++|tcc|tpp|ipp|inl|inc|def|tbl|"
	"s|asm|rs|go|zig|swift|m|mm|d|ad[abs]|f|for|f[0-9][0-9]|pas|ml|hs|nim|"
	"cu|cuh|l|y|ll|yy|pyx|pxd|pxi|jl|kt|vala)|*/include/c++/*)";

OP_DEFINE_VECTOR(addresses, struct op_code_address);

/* opannotate -as also shows the lines of the code that has no samples. */
static struct op_error *add_bodies(const struct op_profile *profile,
				   uint32_t image, const bool *sampled,
				   struct addresses *addresses)
{
	op_auto(vector) OP_VECTOR(struct op_function) functions = {};
	uint64_t bytes = 0;

	op_for_each (function, &profile->functions) {
		struct op_function body = *function;

		if (body.key.image != image ||
		    !sampled[function - profile->functions.items])
			continue;
		body.key.size = OP_MIN(body.key.size, MOST_ADDRESSES);
		bytes += body.key.size;
		OP_TRY(op_vector_push(&functions, body));
	}
	op_for_each (function, &functions)
		for (uint64_t at = 0; at < function->key.size;
		     at += bytes / MOST_ADDRESSES + 1)
			OP_TRY(op_vector_push(
				addresses,
				(struct op_code_address){
					image, function->key.start + at }));
	return NULL;
}

static struct op_error *add_place(struct op_annotated_files *files,
				  uint32_t image,
				  const struct op_source_place *place)
{
	uint32_t position = 0;

	if (!place || !place->file)
		return NULL;
	return op_annotated_files_add(files, image, place->file, &position);
}

static struct op_error *list_files(struct op_annotated_files *files,
				   const struct addresses *addresses)
{
	op_auto(free) struct op_source_chain *chains =
		calloc(addresses->count + 1, sizeof(*chains));

	if (!chains)
		return op_error_nomem();
	OP_TRY(op_source_lines_find(files->lines, addresses->items,
				    addresses->count, OP_LINES_AND_INLINES,
				    chains));
	for (size_t i = 0; i < addresses->count; i++) {
		uint32_t image = addresses->items[i].image;

		OP_TRY(add_place(files, image, chains[i].opening));
		for (uint32_t j = 0; j < chains[i].count; j++)
			OP_TRY(add_place(files, image, &chains[i].places[j]));
	}
	return NULL;
}

/*
 * Reading with its author's rights does not stop a binary that belongs to root,
 * such as one from a container image. So a file must also be the one that was
 * compiled, or be text that is named like source once all links are followed.
 */
static struct op_error *check_source(const struct op_annotated_file *file)
{
	const struct op_source_text *text = &file->text;

	if (file->claim.file->has_md5)
		return text->change ? op_error_new(OP_ERROR_DATA, "%s %s",
						   text->path, text->change) :
				      NULL;
	if (fnmatch(source_names, text->path, FNM_EXTMATCH | FNM_CASEFOLD) ||
	    memchr(text->content.items, 0, text->content.count))
		return op_error_new(OP_ERROR_DATA,
				    "%s does not look like source code",
				    text->path);
	return NULL;
}

/* What is left out becomes the problem of @file. */
static struct op_error *add_source(struct archive *archive,
				   struct op_annotated_files *files,
				   struct op_annotated_file *file)
{
	OP_TRY(op_annotated_files_read(files, file));
	if (file->problem)
		return NULL;
	struct op_error *err =
		check_source(file) ?:
				     archive_add_source(archive, file->claim.file,
							&file->text);

	if (!err && file->text.change)
		op_notify(&op_cli_stderr, "%s %s, and is archived as it is now",
			  file->text.path, file->text.change);
	op_source_text_clear(&file->text);
	if (err && err->kind == OP_ERROR_DATA)
		file->problem = op_take(&err);
	return err;
}

static void tell_problems(struct op_annotated_files *files, const char *image)
{
	size_t problems = 0;

	op_for_each (file, &files->list)
		if (file->problem && problems++ < REFUSALS_NAMED)
			op_notify_error(&op_cli_stderr,
					op_error_wrap(op_take(&file->problem),
						      "not archived"));
	if (problems > REFUSALS_NAMED)
		op_notify(&op_cli_stderr,
			  "not archived: %zu more sources of %s",
			  problems - REFUSALS_NAMED, image);
}

struct op_error *archive_sources(struct archive *archive,
				 struct op_annotated_files *files,
				 const struct op_numbers *frames,
				 const bool *sampled)
{
	const struct op_profile *profile = files->lines->profile;
	uint32_t image = profile->frames.items[frames->items[0]].key.image;
	op_auto(vector) struct addresses addresses = {};

	op_for_each (frame, frames)
		OP_TRY(op_vector_push(
			&addresses,
			(struct op_code_address){
				image,
				profile->frames.items[*frame].key.address }));
	OP_TRY(add_bodies(profile, image, sampled, &addresses));
	OP_TRY(list_files(files, &addresses));
	op_for_each (file, &files->list)
		OP_TRY(add_source(archive, files, file));
	tell_problems(files,
		      op_profile_text(profile,
				      profile->images.items[image].key.path));
	return NULL;
}

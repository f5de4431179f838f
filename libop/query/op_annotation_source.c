#include "libop/query/op_annotation_source.h"

#include <fnmatch.h>

#include "libop/query/op_row_source.h"

struct chains {
	OP_VECTOR(struct op_code_address) addresses;
	struct op_source_chain *found;
};

static void op_drop_chains(struct chains *chains)
{
	op_vector_clear(&chains->addresses);
	free(chains->found);
}

static struct op_error *ask(struct chains *chains, uint32_t image,
			    uint64_t address)
{
	return op_vector_push(&chains->addresses,
			      (struct op_code_address){ image, address });
}

/* For each row, the chain of its start and then those of its children. */
static struct op_error *find_chains(const struct op_report *report,
				    struct op_source_lines *lines,
				    struct chains *chains)
{
	op_for_each (row, &report->rows) {
		const struct op_child *children =
			report->children.items + row->first_child;
		uint32_t image = row->key.place.image;

		OP_TRY(ask(chains, image, row->key.place.start));
		for (uint32_t i = 0; i < row->child_count; i++)
			OP_TRY(ask(chains, image, children[i].key.address));
	}
	chains->found =
		calloc(chains->addresses.count + 1, sizeof(*chains->found));
	if (!chains->found)
		return op_error_nomem();
	return op_source_lines_find(lines, chains->addresses.items,
				    chains->addresses.count,
				    OP_LINES_AND_INLINES, chains->found);
}

static struct op_error *new_tallies(struct op_source_annotation *annotation,
				    uint32_t *ret)
{
	*ret = annotation->tallies.count;
	for (size_t i = 0; i < annotation->report->columns.list.count; i++)
		OP_TRY(op_vector_push(&annotation->tallies,
				      (struct op_tally){}));
	return NULL;
}

static void add_tallies(const struct op_source_annotation *annotation,
			struct op_tally *sums, const struct op_tally *more)
{
	for (size_t i = 0; i < annotation->report->columns.list.count; i++)
		op_tally_add(&sums[i], more[i]);
}

/* @samples is NULL for a note that opens a function. */
static struct op_error *add_note(struct op_source_annotation *annotation,
				 struct op_line_note note,
				 const struct op_child *samples)
{
	size_t count = annotation->notes.count;
	uint32_t position = 0;

	OP_TRY(op_table_intern(&annotation->notes, &note, &position));
	struct op_line_note *added = &annotation->notes.items[position];

	if (position == count)
		OP_TRY(new_tallies(annotation, &added->tallies));
	if (samples)
		add_tallies(annotation, op_source_tallies(annotation, added),
			    op_row_tallies(annotation->report, samples));
	return NULL;
}

static struct op_error *add_row(struct op_source_annotation *annotation,
				struct op_annotated_files *files,
				uint32_t position,
				const struct op_source_chain *chains)
{
	const struct op_report *report = annotation->report;
	const struct op_row *row = &report->rows.items[position];
	uint32_t image = row->key.place.image;
	struct op_source_place own =
		op_function_source(report, row->key.place, *chains);

	if (row->key.place.bounded && own.file) {
		struct op_line_note note = { .key = { 0, own.line, position } };

		OP_TRY(op_annotated_files_add(files, image, own.file,
					      &note.key.file));
		OP_TRY(add_note(annotation, note, NULL));
	}
	for (uint32_t i = 0; i < row->child_count; i++) {
		const struct op_source_chain *chain = &chains[1 + i];
		struct op_line_note note = { .key = { OP_NONE, 0, position } };

		if (chain->count && chain->places->file) {
			note.key.line = chain->places->line;
			note.key.row = OP_NONE;
			OP_TRY(op_annotated_files_add(files, image,
						      chain->places->file,
						      &note.key.file));
		}
		OP_TRY(add_note(annotation, note,
				&report->children.items[row->first_child + i]));
	}
	return NULL;
}

static int compare_notes(const void *left, const void *right)
{
	const struct op_line_note *a = left, *b = right;

	return OP_COMPARE(a->key.file, b->key.file)	    ?:
		       OP_COMPARE(a->key.line, b->key.line) ?:
		       OP_COMPARE(a->key.row, b->key.row);
}

static int compare_files(const void *left, const void *right)
{
	const struct op_file_total *a = left, *b = right;

	return OP_COMPARE(a->file == OP_NONE, b->file == OP_NONE) ?:
		       OP_COMPARE(b->first_column.weight, a->first_column.weight) ?:
		       OP_COMPARE(a->file, b->file);
}

static struct op_error *sum_files(struct op_source_annotation *annotation)
{
	struct op_file_total *total = NULL;

	op_vector_sort(&annotation->notes, compare_notes);
	op_table_reindex(&annotation->notes);
	op_for_each (note, &annotation->notes) {
		if (!total || total->file != note->key.file) {
			struct op_file_total first = {
				.file = note->key.file,
				.first_note = note - annotation->notes.items,
			};

			OP_TRY(new_tallies(annotation, &first.tallies));
			OP_TRY(op_vector_push(&annotation->files, first));
			total = &annotation->files
					 .items[annotation->files.count - 1];
		}
		total->note_count++;
		add_tallies(annotation, op_source_tallies(annotation, total),
			    op_source_tallies(annotation, note));
		total->first_column = *op_source_tallies(annotation, total);
	}
	op_vector_sort(&annotation->files, compare_files);
	return NULL;
}

/* Whether a glob fits the whole of @path, or a run of its components. */
static bool matches(const struct op_texts *globs, const char *path)
{
	op_for_each (glob, globs)
		for (const char *at = path; at;) {
			if (!fnmatch(*glob, at, FNM_LEADING_DIR))
				return true;
			if ((at = strchr(at, '/')))
				at++;
		}
	return false;
}

static bool is_chosen(const struct op_source_annotation *annotation,
		      const struct op_file_total *total, const char *path,
		      const struct op_file_filter *filter)
{
	const struct op_columns *columns = &annotation->report->columns;

	if (matches(&filter->exclude, path) ||
	    (filter->include.count && !matches(&filter->include, path)))
		return false;
	for (size_t i = 0; i < columns->list.count; i++)
		if (op_percent(op_source_tallies(annotation, total)[i],
			       columns->list.items[i].total) >=
		    filter->threshold)
			return true;
	return false;
}

static struct op_error *choose_files(struct op_source_annotation *annotation,
				     const struct op_annotated_files *files,
				     const struct op_file_filter *filter)
{
	size_t kept = 0;

	op_for_each (total, &annotation->files) {
		const char *path =
			total->file == OP_NONE ?
				NULL :
				files->list.items[total->file].claim.file->path;

		if (is_chosen(annotation, total, path, filter))
			annotation->files.items[kept++] = *total;
	}
	annotation->files.count = kept;
	if (kept)
		return NULL;
	return op_error_hint(
		op_error_new(OP_ERROR_MISSING,
			     "no source file with samples is left"),
		"widen --include-file, --exclude-file or --threshold");
}

struct op_error *op_annotate_source(const struct op_report *report,
				    struct op_annotated_files *files,
				    const struct op_file_filter *filter,
				    struct op_source_annotation *annotation)
{
	op_auto(chains) struct chains chains = {};
	size_t next = 0;

	annotation->report = report;
	OP_TRY(find_chains(report, files->lines, &chains));
	for (size_t i = 0; i < report->rows.count; i++) {
		OP_TRY(add_row(annotation, files, i, chains.found + next));
		next += 1 + report->rows.items[i].child_count;
	}
	OP_TRY(sum_files(annotation));
	return choose_files(annotation, files, filter);
}

void op_source_annotation_clear(struct op_source_annotation *annotation)
{
	op_vector_clear(&annotation->files);
	op_table_clear(&annotation->notes);
	op_vector_clear(&annotation->tallies);
}

/* The sampled source lines of a page's hot functions, with a little around. */
#include "libop/format/op_write_html_parts.h"
#include "libop/query/op_annotation_files.h"
#include "libutil/op_sort.h"

enum {
	CONTEXT = 2, /* lines before and after */
	LONGEST_LINE = 400, /* generated code may have one of megabytes */
};

/* Reading DWARF costs more than the rest of a page, so not for all code. */
static const double hot_from = 0.005; /* of an event's weight */

struct line {
	struct {
		uint32_t function, file, number;
	} key;
};

struct source {
	struct op_annotated_files files;
	OP_TABLE(struct line) lines;
};

static void op_drop_source(struct source *source)
{
	op_annotated_files_clear(&source->files);
	op_table_clear(&source->lines);
}

/* Set @hot, by row of "functions", for those that are hot in the row @event. */
static struct op_error *find_hot(const struct op_html_job *job, uint32_t event,
				 bool *hot)
{
	size_t count = job->stacks.functions.count;
	op_auto(free) double *weights = calloc(count, sizeof(*weights));
	bool all = job->document->request.options->debug_info;
	double total = 0;

	if (!weights)
		return op_error_nomem();
	op_for_each (sample, &job->profile->counts) {
		double weight = (double)(sample->weight ?: sample->samples);

		if (job->event_rows[sample->key.event] != event)
			continue;
		weights[op_html_function_row(
			&job->stacks, op_count_frame(job->profile, sample))] +=
			weight;
		total += weight;
	}
	for (size_t i = 0; i < count; i++)
		hot[i] |= weights[i] && (all || weights[i] >= hot_from * total);
	return NULL;
}

static struct op_error *list_hot_frames(const struct op_html_job *job,
					struct op_numbers *frames)
{
	const struct op_profile *profile = job->profile;
	op_auto(free) bool *hot =
		calloc(job->stacks.functions.count, sizeof(bool));
	op_auto(vector) struct op_numbers sampled = {};

	if (!hot)
		return op_error_nomem();
	for (size_t i = 0; i < profile->events.count; i++)
		if (job->event_rows[i] != OP_NONE)
			OP_TRY(find_hot(job, job->event_rows[i], hot));
	OP_TRY(op_used_frames(profile, false, &sampled));
	op_for_each (position, &sampled) {
		const struct op_frame *frame =
			&profile->frames.items[*position];

		if (op_frame_is_named(profile, frame) &&
		    hot[op_html_function_row(&job->stacks, frame)])
			OP_TRY(op_vector_push(frames, *position));
	}
	return NULL;
}

static struct op_error *note_line(struct op_html_job *job,
				  struct source *source, uint32_t position,
				  const struct op_source_chain *chain)
{
	const struct op_frame *frame = &job->profile->frames.items[position];
	uint32_t row = 0;

	if (!chain->count || !chain->places->file || !chain->places->line)
		return NULL;
	struct line line = { { op_html_function_row(&job->stacks, frame), 0,
			       chain->places->line } };

	OP_TRY(op_annotated_files_add(&source->files, frame->key.image,
				      chain->places->file, &line.key.file));
	OP_TRY(op_table_intern(&source->lines, &line, &row));
	job->line_rows[position] = row + 1;
	return NULL;
}

static struct op_error *find_lines(struct op_html_job *job,
				   struct source *source)
{
	op_auto(vector) struct op_numbers frames = {};

	OP_TRY(list_hot_frames(job, &frames));
	op_auto(free) struct op_code_address *addresses =
		calloc(frames.count + 1, sizeof(*addresses));
	op_auto(free) struct op_source_chain *chains =
		calloc(frames.count + 1, sizeof(*chains));

	if (!addresses || !chains)
		return op_error_nomem();
	for (size_t i = 0; i < frames.count; i++) {
		const struct op_frame *frame =
			&job->profile->frames.items[frames.items[i]];

		addresses[i] = (struct op_code_address){ frame->key.image,
							 frame->key.address };
	}
	OP_TRY(op_source_lines_find(source->files.lines, addresses,
				    frames.count, OP_LINES_ONLY, chains));
	for (size_t i = 0; i < frames.count; i++)
		OP_TRY(note_line(job, source, frames.items[i], &chains[i]));
	return NULL;
}

static struct op_error *add_files(struct op_html_job *job,
				  struct source *source)
{
	struct op_html_table *table =
		op_html_table(&job->data, "files", "path$ problem$ change$");

	op_for_each (file, &source->files.list) {
		OP_TRY(op_annotated_files_read(&source->files, file));
		op_html_text(table, file->claim.file->path);
		op_html_text(table,
			     file->problem ? file->problem->message : "");
		op_html_text(table, file->text.change ?: "");
	}
	return NULL;
}

/* Cut to length between two characters, and with spaces for tabs. */
static void add_source_text(struct op_html_table *table, const char *text)
{
	char shown[LONGEST_LINE + 8];
	size_t length = 0;

	for (; *text && (length < LONGEST_LINE || (*text & 0xc0) == 0x80);
	     text++) {
		shown[length++] = (char)(*text == '\t' ? ' ' : *text);
		while (*text == '\t' && length % 4)
			shown[length++] = ' ';
	}
	shown[length] = 0;
	op_html_text(table, shown);
}

/* @order has the file and number of each line in its key. */
static void add_excerpts(struct op_html_job *job, const struct source *source,
			 const struct op_sort_entry *order)
{
	struct op_html_table *table =
		op_html_table(&job->data, "source", "file number text$");
	uint64_t next = 0;

	for (size_t i = 0; i < source->lines.count; i++) {
		const struct line *line = &source->lines.items[order[i].item];
		const struct op_source_text *text =
			&source->files.list.items[line->key.file].text;
		uint64_t first =
			order[i].key - OP_MIN(line->key.number - 1, CONTEXT);

		if (line->key.number > text->starts.count)
			continue;
		for (next = OP_MAX(next, first); next <= order[i].key + CONTEXT;
		     next++) {
			uint32_t number = (uint32_t)next;
			const char *words = op_source_text_line(text, number);

			if (!words)
				break;
			op_html_number(table, line->key.file);
			op_html_number(table, number);
			add_source_text(table, words);
		}
	}
}

static struct op_error *add_lines(struct op_html_job *job,
				  const struct source *source)
{
	struct op_html_table *table =
		op_html_table(&job->data, "lines", "fn file number");
	op_auto(free) struct op_sort_entry *order =
		calloc(source->lines.count + 1, sizeof(*order));

	if (!order)
		return op_error_nomem();
	for (size_t i = 0; i < source->lines.count; i++) {
		const struct line *line = &source->lines.items[i];

		op_html_number(table, line->key.function);
		op_html_number(table, line->key.file);
		op_html_number(table, line->key.number);
		order[i] = (struct op_sort_entry){
			(uint64_t)line->key.file << 32 | line->key.number, i
		};
	}
	OP_TRY(op_sort(order, source->lines.count));
	add_excerpts(job, source, order);
	return NULL;
}

struct op_error *op_html_add_source(struct op_html_job *job)
{
	const struct op_report_options *options =
		job->document->request.options;
	const struct op_search *where = options->lines->search;
	/* opreport warns of what its own lines lack: not unless asked for. */
	op_auto(source_lines) struct op_source_lines unasked = {
		.profile = job->profile, .search = where
	};
	bool is_asked = options->debug_info || options->inlines;
	const struct op_source_search search = {
		.root = where->root, .root_is_archive = where->root_is_archive
	};
	const struct op_notifier silence = {}; /* the page tells the problems */
	op_auto(source) struct source source = {
		.files = { .lines = is_asked ? options->lines : &unasked,
			   .search = &search,
			   .notifier = &silence }
	};

	OP_TRY(find_lines(job, &source));
	OP_TRY(add_files(job, &source));
	return add_lines(job, &source);
}

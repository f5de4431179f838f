#include <math.h>

#include "libop/format/op_cells.h"
#include "libop/format/op_formats.h"
#include "libop/query/op_folded_costs.h"

/* Every name as it is written, with a semicolon after it. */
struct spellings {
	char *text;
	size_t size;
	size_t *starts; /* by string, and one more for the end */
};

static void op_drop_spellings(struct spellings *spellings)
{
	free(spellings->text);
	free(spellings->starts);
}

/* Readers trim lines, and take a last word of digits for another count. */
static bool is_misread(const char *at)
{
	return *at == ';' ||
	       (*at == ' ' && !at[1 + strspn(at + 1, "0123456789.")]);
}

static void spell(FILE *out, char *name)
{
	for (char *at = name; *at; at++) {
		char special = *at;

		if (!is_misread(at))
			continue;
		*at = 0;
		op_write_printable(out, name);
		fprintf(out, "\\x%02x", special);
		name = at + 1;
	}
	op_write_printable(out, name);
	putc_unlocked(';', out);
}

static struct op_error *spell_names(const struct op_strings *names,
				    struct spellings *spellings)
{
	size_t count = names->starts.count + 1;
	op_auto(file) FILE *out =
		open_memstream(&spellings->text, &spellings->size);

	spellings->starts = calloc(count + 1, sizeof(size_t));
	if (!out || !spellings->starts)
		return op_error_nomem();
	for (size_t i = 0; i < count; i++) {
		op_auto(free) char *name = strdup(op_strings_get(names, i));

		if (!name)
			return op_error_nomem();
		spell(out, name);
		spellings->starts[i + 1] = ftello(out);
	}
	return ferror(out) || fclose(op_take(&out)) ? op_error_nomem() : NULL;
}

/* The text of the latest line, which the next mostly shares. */
struct line {
	struct op_buffer text;
	struct op_numbers path; /* its nodes, by rising position */
	struct op_numbers fresh; /* the nodes to add, innermost first */
};

static void op_drop_line(struct line *line)
{
	op_vector_clear(&line->text);
	op_vector_clear(&line->path);
	op_vector_clear(&line->fresh);
}

static size_t length_of(const struct spellings *spellings, op_string name)
{
	return spellings->starts[name + 1] - spellings->starts[name];
}

/* Cut @line back to the callers that it shares with @node. */
static struct op_error *cut_line(struct line *line,
				 const struct op_folded_node *nodes,
				 const struct spellings *spellings,
				 uint32_t node)
{
	struct op_numbers *path = &line->path;

	for (;;) {
		uint32_t last =
			path->count ? path->items[path->count - 1] : OP_NONE;

		if (last == node)
			return NULL;
		if (last == OP_NONE || (node != OP_NONE && node > last)) {
			OP_TRY(op_vector_push(&line->fresh, node));
			node = nodes[node].key.parent;
		} else {
			line->text.count -=
				length_of(spellings, nodes[last].key.name);
			path->count--;
		}
	}
}

static struct op_error *move_line(struct line *line,
				  const struct op_folded_node *nodes,
				  const struct spellings *spellings,
				  uint32_t node)
{
	OP_TRY(cut_line(line, nodes, spellings, node));
	while (line->fresh.count) {
		node = line->fresh.items[--line->fresh.count];
		op_string name = nodes[node].key.name;

		OP_TRY(op_vector_push(&line->path, node));
		OP_TRY(op_buffer_append(
			&line->text, spellings->text + spellings->starts[name],
			length_of(spellings, name)));
	}
	return NULL;
}

static struct op_error *write_document(FILE *out,
				       const struct op_document *document)
{
	const struct op_folded *folded = document->view.folded;
	double threshold = document->request.options->threshold;
	op_auto(spellings) struct spellings spellings = {};
	op_auto(line) struct line line = {};
	char digits[OP_NUMBER_SIZE];

	OP_TRY(spell_names(&folded->names, &spellings));
	for (size_t i = 0; i < folded->nodes.count; i++) {
		struct op_tally own = folded->nodes.items[i].own;

		if (!own.samples || op_percent(own, folded->total) < threshold)
			continue;
		OP_TRY(move_line(&line, folded->nodes.items, &spellings, i));
		fwrite_unlocked(line.text.items, 1, line.text.count - 1, out);
		putc_unlocked(' ', out);
		fputs_unlocked(op_decimal_text(own.samples, digits), out);
		putc_unlocked('\n', out);
	}
	return NULL;
}

/* The cost of a sample on the side that has more, so that none rounds to 0. */
static double unit_of(const struct op_change *whole)
{
	return fmin(whole->cost[OP_OLD] / (double)whole->samples[OP_OLD],
		    whole->cost[OP_NEW] / (double)whole->samples[OP_NEW]);
}

static struct op_error *write_comparison(FILE *out,
					 const struct op_document *document)
{
	const struct op_comparison *comparison = document->comparison;
	const struct op_change *whole = &comparison->whole;
	double threshold = document->request.options->threshold / 100;
	double unit = unit_of(whole);
	op_auto(folded_costs) struct op_folded_costs folded = {};
	op_auto(spellings) struct spellings spellings = {};
	op_auto(line) struct line line = {};

	OP_TRY(op_fold_costs(comparison, &folded));
	OP_TRY(spell_names(&comparison->pairing.texts, &spellings));
	for (size_t i = 0; i < folded.nodes.count; i++) {
		const double *own = folded.own[i];

		if (own[OP_OLD] <= threshold * whole->cost[OP_OLD] &&
		    own[OP_NEW] <= threshold * whole->cost[OP_NEW])
			continue;
		OP_TRY(move_line(&line, folded.nodes.items, &spellings, i));
		fwrite_unlocked(line.text.items, 1, line.text.count - 1, out);
		fprintf(out, " %lld %lld\n", llround(own[OP_OLD] / unit),
			llround(own[OP_NEW] / unit));
	}
	return NULL;
}

const struct op_output_format op_folded_format = {
	.name = "folded",
	.shape = OP_SHAPE_STACKS,
	.keep = OP_DIMENSION_COMM,
	.traits = OP_FORMAT_SYMBOLS,
	.refuses = (const char *const[]){ "--inverted", "--tree", "--stats",
					  "--details", "--debug-info",
					  "--show-address", "--accumulated",
					  NULL },
	.write = write_document,
	.write_comparison = write_comparison,
};

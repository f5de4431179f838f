/* Addresses are sorted and dealt to their units, so that each is read once. */
#include "libop/image/op_lines_private.h"
#include "libutil/op_progress.h"

struct job {
	struct op_lines *lines;
	enum op_lines_detail detail;
	struct op_dwarf_queries
		all; /* each address once; item is its position */
	struct op_source_chain *answers; /* for each of all */
	size_t unanswered;
	struct op_progress progress;

	/* Of the unit at hand. */
	struct op_dwarf_queries asked;
	struct op_dwarf_unit unit, split;
	const char *directory;
	struct op_dwarf_table table;
	struct op_dwarf_matches matches;
	struct op_dwarf_scopes scopes;
};

static void op_drop_job(struct job *job)
{
	op_vector_clear(&job->all);
	free(job->answers);
	if (job->lines->shows_progress)
		op_progress_end(&job->progress);
	op_vector_clear(&job->asked);
	op_dwarf_unit_clear(&job->unit);
	op_dwarf_unit_clear(&job->split);
	op_dwarf_table_clear(&job->table);
	op_vector_clear(&job->matches);
	op_vector_clear(&job->scopes);
}

static struct op_source_place place_at(struct job *job, uint32_t file,
				       uint32_t line)
{
	const struct op_source_file *source =
		op_lines_source(job->lines, &job->table, job->directory, file);

	return (struct op_source_place){ source, source ? line : 0, NULL };
}

static void fill_calls(struct job *job, const struct op_dwarf_unit *unit,
		       struct op_dwarf_scope *scope,
		       struct op_source_place *place)
{
	for (;; scope = &job->scopes.items[scope->caller]) {
		if (!scope->name)
			scope->name = op_lines_function(job->lines, unit,
							scope->entry);
		place->function = scope->name;
		if (scope->caller == OP_NONE)
			return;
		*++place = place_at(job, scope->call_file, scope->call_line);
	}
}

/*
 * The first row at a function's entry is its own, except that LLVM and Go leave
 * that row out if there is no prologue. LLVM marks this. @places has room for
 * one more.
 */
static const struct op_source_place *
find_opening(struct job *job, const struct op_dwarf_query *query,
	     struct op_source_place *places, uint32_t count)
{
	if (!query->has_row || query->first_is_body || job->lines->is_go)
		return job->detail == OP_LINES_AND_INLINES ?
			       &places[count - 1] :
			       NULL;
	places[count] = place_at(job, query->first_file, query->first_line);
	return &places[count];
}

/* The scope of @query, if any, lies in @unit. */
static void answer(struct job *job, const struct op_dwarf_unit *unit,
		   const struct op_dwarf_query *query)
{
	struct op_dwarf_scope *scope = query->scope == OP_NONE ?
					       NULL :
					       &job->scopes.items[query->scope];
	struct op_source_place first = {};
	uint32_t count = scope ? scope->calls + 1 : 1;

	if (query->has_row)
		first = place_at(job, query->file, query->line);
	if (!first.file && !scope)
		return;
	struct op_source_place *places =
		op_lines_allocate(job->lines, (count + 1) * sizeof(*places));
	if (!places)
		return;
	places[0] = first;
	if (scope)
		fill_calls(job, unit, scope, places);
	job->answers[query->item] = (struct op_source_chain){
		places, count, find_opening(job, query, places, count)
	};
	job->unanswered--;
}

static void answer_asked(struct job *job, const struct op_dwarf_unit *unit)
{
	if (job->detail == OP_LINES_AND_INLINES)
		op_dwarf_find_scopes(unit, &job->asked, &job->scopes);
	op_for_each (query, &job->asked)
		answer(job, unit, query);
}

static void withdraw_asked(struct job *job)
{
	op_for_each (query, &job->asked) {
		job->unanswered += job->answers[query->item].count > 0;
		job->answers[query->item] = (struct op_source_chain){};
	}
}

static bool answer_from_split_unit(struct job *job)
{
	op_auto(dwarf) struct op_dwarf_file *dwo = NULL;

	if (!op_lines_read_split(job->lines, &job->unit, &job->split, &dwo))
		return false;
	answer_asked(job, &job->split);
	if (!op_lines_file_changed(job->split.format.file))
		return true;
	withdraw_asked(job);
	return false;
}

static void match_rows(struct job *job)
{
	const struct op_dwarf_unit *unit = &job->unit;

	job->table.files.count = 0;
	if (!unit->root.line_table.form ||
	    !op_dwarf_table_read(&job->table, &unit->format,
				 unit->root.line_table.number) ||
	    !op_dwarf_table_list(&job->table))
		return;
	if (job->table.format.version < 5)
		job->directory =
			op_dwarf_text(&unit->format, &unit->root.directory);
	op_dwarf_table_match(&job->table, &job->asked, &job->matches);
}

static void ask_unit(struct job *job, uint64_t offset)
{
	bool wants_inlines = job->detail == OP_LINES_AND_INLINES;

	if (!op_dwarf_unit_read(&job->unit, job->lines->file, offset,
				wants_inlines ? OP_DWARF_WHOLE_UNIT :
						OP_DWARF_ROOT_ONLY))
		return;
	match_rows(job);
	if (!wants_inlines || !job->unit.root.dwo_name.form ||
	    !answer_from_split_unit(job))
		answer_asked(job, &job->unit);
}

static int compare_addresses(const void *a, const void *b)
{
	const struct op_dwarf_query *left = a, *right = b;

	return OP_COMPARE(left->address, right->address);
}

/* In all, has_row marks what is already among the asked. */
static void ask_about(struct job *job, const struct op_dwarf_range *range)
{
	op_for_each_query_in (query, &job->all, range) {
		if (query->has_row || job->answers[query->item].count)
			continue;
		job->asked.items[job->asked.count++] = *query;
		query->has_row = true;
	}
}

static void ask_units(struct job *job, const struct op_unit_ranges *ranges)
{
	for (size_t i = 0; i < ranges->count && job->unanswered;) {
		uint64_t unit = ranges->items[i].unit;

		op_progress_update(&job->progress,
				   job->all.count - job->unanswered);
		job->asked.count = 0;
		for (; i < ranges->count && ranges->items[i].unit == unit; i++)
			ask_about(job, &ranges->items[i].range);
		op_vector_sort(&job->asked, compare_addresses);
		if (job->asked.count)
			ask_unit(job, unit);
		op_for_each (query, &job->asked)
			job->all.items[query->item].has_row = false;
	}
}

/*
 * Tables of DWARF 5 stand alone, and decoding all of them costs less than
 * decompressing the far larger .debug_info. False on meeting an older one.
 */
static bool ask_every_table(struct job *job)
{
	struct op_dwarf_file *file = job->lines->file;
	struct op_dwarf_format format = { .file = file, .program = file };
	struct op_dwarf_table *table = &job->table;

	memcpy(job->asked.items, job->all.items,
	       job->all.count * sizeof(*job->all.items));
	job->asked.count = job->all.count;
	for (uint64_t at = 0;
	     job->unanswered && at < file->sections[OP_DEBUG_LINE].size;
	     at += table->size) {
		if (!op_dwarf_table_read(table, &format, at) ||
		    table->format.version < 5)
			return false;
		op_progress_update(&job->progress,
				   job->all.count - job->unanswered);
		op_dwarf_table_match(table, &job->asked, &job->matches);
		if (!job->matches.count || !op_dwarf_table_list(table))
			continue;
		op_for_each (match, &job->matches)
			answer(job, NULL, &job->asked.items[*match]);
	}
	return true;
}

static void answer_all(struct job *job)
{
	struct op_lines *lines = job->lines;

	if (lines->shows_progress)
		job->progress = op_progress_begin("Finding source lines",
						  job->all.count);
	if (job->detail == OP_LINES_ONLY &&
	    lines->file->sections[OP_DEBUG_INFO].compression &&
	    ask_every_table(job))
		return;
	ask_units(job, op_lines_listed_ranges(lines));
	if (job->unanswered)
		ask_units(job, op_lines_unlisted_ranges(lines));
}

/* Keep those of @order that are code, once each. */
static struct op_error *
list_queries(struct job *job, const struct op_sort_entry *order, size_t count)
{
	OP_TRY(op_vector_reserve(&job->all, count));
	OP_TRY(op_vector_reserve(&job->asked, count));
	job->answers = calloc(count, sizeof(*job->answers));
	if (!job->answers)
		return op_error_nomem();
	for (size_t i = 0; i < count; i++) {
		struct op_dwarf_query query = { .address = order[i].key,
						.item = job->all.count,
						.scope = OP_NONE };

		if ((!i || order[i - 1].key != query.address) &&
		    op_dwarf_is_code(job->lines->file, query.address))
			job->all.items[job->all.count++] = query;
	}
	job->unanswered = job->all.count;
	return NULL;
}

static void hand_out(const struct job *job, const struct op_sort_entry *order,
		     size_t count, struct op_source_chain *chains)
{
	for (size_t i = 0, next = 0; i < count && next < job->all.count;) {
		uint64_t address = job->all.items[next].address;

		if (order[i].key == address)
			chains[order[i].item] = job->answers[next];
		if (order[i].key <= address)
			i++;
		else
			next++;
	}
}

static uint64_t base_address(const struct op_lines *lines)
{
	if (op_elf_header(lines->file->elf)->e_type == ET_REL)
		return OP_DWARF_MODULE_BASE;
	return op_symbols_link_base(lines->symbols);
}

struct op_error *op_lines_find(struct op_lines *lines,
			       const uint64_t *addresses, size_t count,
			       enum op_lines_detail detail,
			       struct op_source_chain *chains)
{
	op_auto(job) struct job job = { .lines = lines, .detail = detail };

	for (size_t i = 0; i < count; i++)
		chains[i] = (struct op_source_chain){};
	if (!lines->file || !count)
		return NULL;
	uint64_t base = base_address(lines);

	if (!base && lines->code == OP_CODE_KERNEL)
		return NULL;
	op_auto(free) struct op_sort_entry *order =
		calloc(count, sizeof(*order));

	if (!order)
		return op_error_nomem();
	for (size_t i = 0; i < count; i++)
		order[i] = (struct op_sort_entry){
			op_lines_dwarf_address(lines, base + addresses[i]), i
		};
	OP_TRY(op_sort(order, count));
	OP_TRY(list_queries(&job, order, count));
	answer_all(&job);
	if (lines->trouble && lines->trouble->kind == OP_ERROR_NOMEM)
		return op_take(&lines->trouble);
	if (!op_lines_file_changed(lines->file) &&
	    !op_lines_file_changed(lines->alt))
		hand_out(&job, order, count, chains);
	return NULL;
}

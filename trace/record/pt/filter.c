#include "trace/record/pt/filter.h"

#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>

#include "libop/collect/op_reader.h"
#include "libop/image/op_demangle.h"
#include "libop/image/op_symtab.h"
#include "libutil/op_file.h"

enum {
	/* Functions that are less far apart have only padding between them. */
	FUNCTION_ALIGNMENT = 16
};

struct search {
	const char *glob, *path;
};

/* Offsets in a file. */
struct span {
	uint64_t start, end;
};

static bool matches(const char *glob, const char *symbol,
		    struct op_buffer *scratch)
{
	char bare[strcspn(symbol, "@") + 1];

	snprintf(bare, sizeof(bare), "%s", symbol);
	return op_function_matches(
		glob, bare, op_demangle(bare, OP_DEMANGLE_NORMAL, scratch));
}

static struct op_error *add_function(struct op_buffer *spans,
				     const struct op_elf *binary,
				     const struct op_indexed_function *function)
{
	size_t count;
	const struct op_elf_load *loads = op_elf_loads(binary, &count);

	for (size_t i = 0; i < count; i++) {
		uint64_t within = function->start - loads[i].address;
		uint64_t start = loads[i].offset + within;
		const struct span span = { start,
					   start + function->range.size };

		if (within < loads[i].size && function->range.size)
			return op_buffer_append(spans, &span, sizeof(span));
	}
	return NULL;
}

static struct op_error *search_table(struct op_buffer *spans, const char *glob,
				     struct op_elf *binary,
				     const struct op_symtab *table)
{
	op_auto(vector) struct op_buffer text = {}, scratch = {};

	op_for_each (function, &table->functions) {
		const char *name = op_strtab_get(&table->strings,
						 function->range.name, &text);

		if (name && strlen(name) < PATH_MAX &&
		    function->range.rank != OP_RANK_RESOLVER &&
		    matches(glob, name, &scratch))
			OP_TRY(add_function(spans, binary, function));
	}
	return NULL;
}

/* The binary itself, unless it is stripped and has a debug file. */
static struct op_error *open_names(struct op_elf *binary, struct op_elf **ret)
{
	struct op_build build = { .path = op_elf_path(binary),
				  .id = op_elf_build_id(binary),
				  .kernel_release = "",
				  .owner = geteuid() };
	op_auto(symbols) struct op_symbols *symbols = NULL;

	build.debuglink = op_elf_debuglink(binary, &build.debuglink_crc) ?: "";
	OP_TRY(op_symbols_open(&build, binary, &(struct op_search){},
			       &symbols));
	const char *path = op_symbols_path(symbols);

	if (!path || !strcmp(path, build.path) ||
	    op_failed(op_elf_open_path(path, ret)))
		*ret = op_elf_hold(binary);
	return NULL;
}

static struct op_error *hold_file(struct pt_filter *filter, const char *given,
				  uint32_t *ret)
{
	op_auto(fd) int fd = op_open_regular(AT_FDCWD, given);

	if (fd < 0)
		return op_error_os(errno, "cannot open %s", given);
	op_auto(free) char *path = realpath(given, NULL) ?: strdup(given);

	if (!path)
		return op_error_nomem();
	for (*ret = 0; *ret < filter->files.count; ++*ret)
		if (!strcmp(filter->files.items[*ret].path, path))
			return NULL;
	return op_vector_push(
		&filter->files,
		(struct pt_filter_file){ op_take(&path), op_take_fd(&fd) });
}

static struct op_error *find_spans(int fd, const void *context,
				   struct op_buffer *spans)
{
	op_auto(elf) struct op_elf *binary = NULL, *names = NULL;
	op_auto(symtab) struct op_symtab *table = NULL;
	const struct search *search = context;

	OP_TRY(op_elf_open(fd, search->path, &binary));
	OP_TRY(open_names(binary, &names));
	if (op_failed(
		    op_symtab_open(names, binary, OP_SYMTAB_STATIC, &table)) &&
	    op_failed(
		    op_symtab_open(binary, binary, OP_SYMTAB_DYNAMIC, &table)))
		return NULL;
	return search_table(spans, search->glob, binary, table);
}

static struct op_error *search_file(struct pt_filter *filter, const char *glob,
				    const char *path)
{
	op_auto(vector) struct op_buffer answer = {};
	uint32_t file;

	OP_TRY(hold_file(filter, path, &file));
	const struct pt_filter_file *held = &filter->files.items[file];

	OP_TRY(op_read_confined(held->fd, held->path, find_spans,
				&(struct search){ glob, held->path }, &answer));
	for (size_t i = 0; i < answer.count / sizeof(struct span); i++) {
		struct span span;

		memcpy(&span, answer.items + i * sizeof(span), sizeof(span));
		OP_TRY(op_vector_push(&filter->ranges,
				      (struct pt_filter_range){
					      file, span.start, span.end }));
	}
	return NULL;
}

static struct op_error *search_kernel(struct pt_filter *filter,
				      const char *glob,
				      const struct op_kallsyms *kernel)
{
	struct op_kernel_symbol found;

	op_for_each (symbol, &kernel->symbols) {
		const char *name =
			(const char *)kernel->texts.items + symbol->item;

		if (*name && !fnmatch(glob, name, 0) &&
		    op_kallsyms_find(kernel, symbol->key, &found))
			OP_TRY(op_vector_push(
				&filter->ranges,
				(struct pt_filter_range){
					OP_NONE, found.start,
					found.start + found.size }));
	}
	return NULL;
}

static struct op_error *add_name(struct pt_filter *filter, const char *name,
				 const struct pt_filter_scope *scope)
{
	op_auto(free) char *glob = strndup(name, strcspn(name, "@"));
	const char *at = strchr(name, '@');
	const char *path = at ? at + 1 : scope->program;
	bool tries_kernel = !at && scope->kernel;
	size_t before = filter->ranges.count;

	if (!glob)
		return op_error_nomem();
	struct op_error *err = path ? search_file(filter, glob, path) : NULL;

	/* The command may be a script. */
	if (err && (at || err->kind == OP_ERROR_NOMEM))
		return err;
	op_error_destroy(err);
	if (filter->ranges.count == before && tries_kernel)
		OP_TRY(search_kernel(filter, glob, scope->kernel));
	if (filter->ranges.count > before)
		return NULL;
	return op_error_hint(
		op_error_new(OP_ERROR_MISSING, "no function %s was found%s%s%s",
			     glob, path ? " in " : "", path ?: "",
			     !tries_kernel ? "" :
			     path	   ? " or the kernel" :
					     " in the kernel"),
		"for one in another file, write %s@FILE; one that was inlined "
		"everywhere has no address",
		glob);
}

static int compare_ranges(const void *first, const void *second)
{
	const struct pt_filter_range *a = first, *b = second;

	return OP_COMPARE(a->file, b->file) ?: OP_COMPARE(a->start, b->start);
}

static void join_neighbours(struct pt_filter *filter)
{
	struct pt_filter_range *last = filter->ranges.items;

	op_vector_sort(&filter->ranges, compare_ranges);
	op_for_each (range, &filter->ranges) {
		if (range->file == last->file &&
		    range->start < last->end + FUNCTION_ALIGNMENT)
			last->end = OP_MAX(last->end, range->end);
		else
			*++last = *range;
	}
	filter->ranges.count = last + 1 - filter->ranges.items;
}

/* The kernel splits at spaces and commas, so files go by their descriptors. */
static char *spell(const struct pt_filter *filter, bool for_kernel)
{
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		return NULL;
	op_for_each (range, &filter->ranges) {
		fprintf(out, "%sfilter 0x%" PRIx64 "/0x%" PRIx64,
			range == filter->ranges.items ? "" : ",", range->start,
			range->end - range->start);
		if (range->file == OP_NONE)
			continue;
		const struct pt_filter_file *file =
			&filter->files.items[range->file];

		if (for_kernel || strpbrk(file->path, " ,\n"))
			fprintf(out, "@/proc/self/fd/%d", file->fd);
		else
			fprintf(out, "@%s", file->path);
	}
	fclose(out);
	return text;
}

struct op_error *pt_filter_make(const struct op_texts *names,
				const struct pt_filter_scope *scope,
				struct pt_filter *ret)
{
	if (!names->count)
		return NULL;
	if (!scope->max_ranges)
		return op_error_hint(
			op_error_new(OP_ERROR_USAGE,
				     "this CPU has no address filters"),
			"record without -l, and choose functions in the report");
	op_for_each (name, names)
		OP_TRY(add_name(ret, *name, scope));
	join_neighbours(ret);
	if (ret->ranges.count > scope->max_ranges)
		return op_error_hint(
			op_error_new(OP_ERROR_USAGE,
				     "those functions lie in %zu places, and "
				     "this CPU can filter %zu",
				     ret->ranges.count, scope->max_ranges),
			"name fewer, or choose them in the report");
	ret->order = spell(ret, true);
	ret->text = spell(ret, false);
	return ret->order && ret->text ? NULL : op_error_nomem();
}

bool pt_filter_has_kernel(const struct pt_filter *filter)
{
	size_t count = filter->ranges.count;

	return count && filter->ranges.items[count - 1].file == OP_NONE;
}

void pt_filter_clear(struct pt_filter *filter)
{
	op_for_each (file, &filter->files) {
		free(file->path);
		close(file->fd);
	}
	op_vector_clear(&filter->files);
	op_vector_clear(&filter->ranges);
	free(filter->order);
	free(filter->text);
}

#include "libop/image/op_kallsyms.h"

#include <errno.h>
#include <string.h>

enum {
	LINE_SIZE = 1024
};

struct line {
	char text[LINE_SIZE];
	uint64_t address;
	bool is_code;
	const char *name, *module;
};

/* "address type name", and "\t[module]" outside the kernel itself. */
static bool read_line(FILE *list, struct line *line)
{
	char *at = NULL;

	while (!at || strnlen(at, 4) < 4) {
		if (!fgets_unlocked(line->text, sizeof(line->text), list))
			return false;
		line->address = strtoull(line->text, &at, 16);
	}
	line->is_code = strchr("tTwW", at[1]);
	at += 3;
	line->name = strsep(&at, "\t\n");
	at += at && *at == '[';
	line->module = at ? strsep(&at, "]\n") : "";
	return true;
}

uint64_t op_kallsyms_text_start(FILE *list)
{
	struct line line;

	while (read_line(list, &line))
		if (!strcmp(line.name, "_stext"))
			return line.address;
	return 0;
}

uint64_t op_running_text_start(void)
{
	FILE *list = fopen("/proc/kallsyms", "re");

	if (!list)
		return 0;
	uint64_t start = op_kallsyms_text_start(list);

	fclose(list);
	errno = 0;
	return start;
}

static bool marks_end_of_code(const char *name)
{
	return !strcmp(name, "_etext") || !strcmp(name, "_einittext");
}

static struct op_error *add(struct op_kallsyms *kallsyms,
			    const struct line *line)
{
	struct op_buffer *texts = &kallsyms->texts;
	struct op_sort_entry symbol = { line->address, 0 };

	/* Anything else only ends the function before it. */
	if (line->is_code && !marks_end_of_code(line->name)) {
		symbol.item = texts->count;
		OP_TRY(op_buffer_append(texts, line->name,
					strlen(line->name) + 1));
		OP_TRY(op_buffer_append(texts, line->module,
					strlen(line->module) + 1));
	}
	return op_vector_push(&kallsyms->symbols, symbol);
}

struct op_error *op_kallsyms_read(struct op_kallsyms *kallsyms, FILE *list)
{
	bool after_data = false;
	struct line line;

	op_kallsyms_clear(kallsyms);
	OP_TRY(op_buffer_append(&kallsyms->texts, "\0", 2));
	while (read_line(list, &line)) {
		bool is_data = !line.is_code && !*line.module;

		/* '$' starts ARM's marks of code and data within a function. */
		if (line.address && line.name[0] != '$' &&
		    !(is_data && after_data))
			OP_TRY(add(kallsyms, &line));
		after_data = is_data;
	}
	return op_sort(kallsyms->symbols.items, kallsyms->symbols.count);
}

void op_kallsyms_clear(struct op_kallsyms *kallsyms)
{
	op_vector_clear(&kallsyms->symbols);
	op_vector_clear(&kallsyms->texts);
}

bool op_kallsyms_find(const struct op_kallsyms *kallsyms, uint64_t address,
		      struct op_kernel_symbol *ret)
{
	const struct op_sort_entry *symbols = kallsyms->symbols.items;
	size_t next =
		op_sorted_after(symbols, kallsyms->symbols.count, address);

	if (!next || next == kallsyms->symbols.count)
		return false;
	size_t first = next - 1;

	/* The kernel lists the best of several aliases first. */
	while (first && symbols[first - 1].key == symbols[first].key)
		first--;
	while (first + 1 < next && !symbols[first].item)
		first++;
	ret->start = symbols[first].key;
	ret->size = symbols[next].key - ret->start;
	ret->name = (const char *)kallsyms->texts.items + symbols[first].item;
	ret->module = ret->name + strlen(ret->name) + 1;
	return *ret->name;
}

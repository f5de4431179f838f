#include "trace/report/names.h"

#include <inttypes.h>

#include "libutil/op_text.h"

struct op_error *trace_tasks_learn(struct trace_tasks *tasks, int32_t tid,
				   struct trace_bytes name)
{
	struct trace_task_name task = { .key = tid };
	uint32_t position;

	memcpy(task.name, name.data, OP_MIN(name.size, sizeof(task.name) - 1));
	return op_table_intern(&tasks->names, &task, &position);
}

struct op_error *trace_tasks_reset(struct trace_tasks *tasks,
				   const char *cmdlines)
{
	op_table_clear(&tasks->names);
	for (const char *line = cmdlines ?: ""; *line; line += *line == '\n') {
		const char *end = strchrnul(line, '\n');
		char *name;
		long tid = strtol(line, &name, 10);

		if (name > line && name + 1 < end && *name++ == ' ')
			OP_TRY(trace_tasks_learn(
				tasks, (int32_t)tid,
				(struct trace_bytes){ (void *)name,
						      end - name }));
		line = end;
	}
	return NULL;
}

const char *trace_task_name(struct trace_tasks *tasks, int32_t tid)
{
	if (!tid)
		return "<idle>";
	const struct trace_task_name *task = op_table_find(&tasks->names, &tid);

	return task ? task->name : "<...>";
}

/* strtoull() takes most of the time that a short trace needs. */
static uint64_t take_hex(char **text)
{
	for (uint64_t value = 0;; ++*text) {
		unsigned digit = (unsigned)**text - '0';
		unsigned letter = (unsigned)(**text | 0x20) - 'a';

		if (digit > 9 && letter > 5)
			return value;
		value = value << 4 | (digit <= 9 ? digit : letter + 10);
	}
}

static void reverse(struct op_sort_entry *entries, size_t count)
{
	for (size_t i = 0; i < count / 2; i++) {
		struct op_sort_entry first = entries[i];

		entries[i] = entries[count - 1 - i];
		entries[count - 1 - i] = first;
	}
}

/* Lines are "ADDRESS TYPE NAME[\t[MODULE]]". */
static struct op_error *index_symbols(struct trace_symbols *symbols)
{
	for (char *line = symbols->kallsyms, *next; line && *line;
	     line = next) {
		uint64_t address = take_hex(&line);
		char *end = strchrnul(line, '\n');

		next = end + (*end != '\0');
		/* ARM's "$x" and the like mark kinds of code, not functions. */
		if (end - line < 4 || line[0] != ' ' ||
		    (line[1] | 0x20) == 'a' || line[3] == '$')
			continue;
		*((char *)memchr(line + 3, '\t', end - line - 3) ?: end) = '\0';
		OP_TRY(op_vector_push(
			&symbols->entries,
			(struct op_sort_entry){
				address, line + 3 - symbols->kallsyms }));
	}
	/* Of several names for one address, the first listed comes last. */
	reverse(symbols->entries.items, symbols->entries.count);
	return op_sort(symbols->entries.items, symbols->entries.count);
}

/*
 * Of several names for one address, take the one that a plain bisection meets
 * first, as trace-cmd does. The last symbol has no known extent.
 */
static struct trace_symbol search(const struct trace_symbols *symbols,
				  uint64_t address)
{
	const struct op_sort_entry *entries = symbols->entries.items;
	size_t count = symbols->entries.count;

	for (size_t low = 0, high = count; low < high;) {
		size_t at = (low + high) / 2;

		if (address == entries[at].key ||
		    (address > entries[at].key && at + 1 < count &&
		     address < entries[at + 1].key))
			return (struct trace_symbol){ symbols->kallsyms +
							      entries[at].item,
						      entries[at].key };
		if (address < entries[at].key)
			high = at;
		else
			low = at + 1;
	}
	return (struct trace_symbol){};
}

struct trace_symbol trace_symbol_at(struct trace_symbols *symbols,
				    uint64_t address)
{
	typeof(*symbols->recent) *recent =
		&symbols->recent[op_hash_key(&address, sizeof(address)) %
				 OP_COUNT_OF(symbols->recent)];

	if (recent->address == address)
		return recent->symbol;
	if (!symbols->indexed && op_failed(index_symbols(symbols)))
		op_vector_clear(&symbols->entries);
	symbols->indexed = true;
	recent->address = address;
	recent->symbol = search(symbols, address);
	/* Addresses that were hidden from the recorder are all 0. */
	if (!recent->symbol.start)
		recent->symbol.name = NULL;
	return recent->symbol;
}

const char *trace_function_name(struct trace_symbols *symbols, uint64_t address)
{
	const char *name = trace_symbol_at(symbols, address).name;
	uint32_t position;

	if (name)
		return name;
	if (op_failed(op_table_intern(&symbols->unnamed,
				      &(struct trace_unnamed){ .key = address },
				      &position)))
		return "?";
	struct trace_unnamed *unnamed = &symbols->unnamed.items[position];

	if (!unnamed->name)
		unnamed->name = op_format("0x%" PRIx64, address);
	return unnamed->name ?: "?";
}

void trace_symbols_clear(struct trace_symbols *symbols)
{
	op_for_each (unnamed, &symbols->unnamed)
		free(unnamed->name);
	op_table_clear(&symbols->unnamed);
	op_vector_clear(&symbols->entries);
}

/* Lines are 0xADDRESS : "TEXT", and many texts end with a written-out \n. */
struct op_error *trace_strings_read(struct trace_strings *strings,
				    const char *printk)
{
	for (const char *line = printk ?: ""; *line; line += *line == '\n') {
		const char *end = strchrnul(line, '\n');
		const char *text = memchr(line, '"', end - line);
		struct trace_string string = { .key = strtoull(line, NULL,
							       16) };
		uint32_t position;

		line = end;
		if (!text || ++text >= end)
			continue;
		end -= end[-1] == '"';
		if (end - text >= 2 && !memcmp(end - 2, "\\n", 2))
			end -= 2;
		string.text =
			(struct trace_bytes){ (const void *)text, end - text };
		OP_TRY(op_table_intern(&strings->table, &string, &position));
	}
	return NULL;
}

struct trace_bytes trace_string_at(struct trace_strings *strings,
				   uint64_t address)
{
	const struct trace_string *string =
		op_table_find(&strings->table, &address);

	return string ? string->text : (struct trace_bytes){};
}

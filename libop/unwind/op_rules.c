#include "libop/unwind/op_rules.h"

#include "libop/image/op_elf_parts.h"
#include "libop/image/op_snapshot.h"
#include "libop/unwind/op_cfi.h"
#include "libop/unwind/op_cfi_tables.h"
#include "libutil/op_table.h"

/* The entry point calls its first function within this many bytes. */
enum {
	ENTRY_SIZE = 128
};
enum {
	MAX_CACHED = 1 << 17
};

struct cached_rule {
	uint64_t key; /* the address, and whether it is a call's in the top bit
		       */
	struct op_rule rule;
	Dwarf_Frame *row; /* of a general rule */
};

struct op_rules {
	struct op_cfi_tables tables;
	OP_TABLE(struct cached_rule) cached;
};

static void forget(struct op_rules *rules)
{
	op_for_each (cached, &rules->cached)
		free(cached->row);
	op_table_clear(&rules->cached);
}

static void destroy(struct op_rules *rules)
{
	forget(rules);
	op_cfi_tables_clear(&rules->tables);
	free(rules);
}

struct question {
	struct op_image *image;
	const struct op_search *search;
	const struct op_cpu *cpu;
	uint64_t address;
	bool is_return;
};

/* Up to @before and @after bytes around the address, as far as there are any.
 */
static struct op_code_window read_code(const struct question *asked,
				       uint64_t address, size_t before,
				       size_t after, unsigned char *bytes)
{
	const struct op_snapshot file = { .file = asked->image->elf };

	op_for_each (load, &asked->image->loads)
		if (asked->address - load->address < load->size)
			before = OP_MIN(before, address - load->address);
	size_t size = op_snapshot_read(&file, address - before, bytes,
				       before + after);

	return (struct op_code_window){ .bytes = bytes,
					.at = OP_MIN(before, size),
					.size = size };
}

static bool ends_call(const struct question *asked)
{
	unsigned char bytes[OP_LONGEST_CALL];
	struct op_code_window code =
		read_code(asked, asked->address + 1, sizeof(bytes), 0, bytes);

	return asked->cpu->ends_with_call(asked->cpu, bytes, code.size);
}

static struct op_rule infer(const struct question *asked)
{
	unsigned char bytes[OP_CODE_BEFORE + OP_CODE_AFTER];
	struct op_symbol function;
	bool is_bounded = op_symbols_find(asked->image->symbols, asked->address,
					  &function);
	uint64_t into =
		is_bounded ? asked->address - function.start : OP_LONGEST_CALL;
	/* Of a long function, its start and the place itself tell all. */
	size_t near = into <= OP_CODE_BEFORE ? into : OP_CODE_BEFORE / 2;
	size_t far = into <= OP_CODE_BEFORE ? 0 : OP_CODE_BEFORE / 2;

	if (far && read_code(asked, function.start, 0, far, bytes).size != far)
		return (struct op_rule){};
	struct op_code_window code = read_code(asked, asked->address, near,
					       OP_CODE_AFTER, bytes + far);

	if (!code.size)
		return (struct op_rule){};
	return asked->cpu->infer(asked->cpu,
				 &(struct op_code_window){
					 bytes, code.at + far, code.size + far,
					 is_bounded, false, asked->is_return });
}

/* The dynamic loader's entry point has no table that says that it is first. */
static bool is_entry_point(const struct question *asked)
{
	uint64_t entry = op_elf_header(asked->image->elf)->e_entry & ~1ULL;
	struct op_symbol function;

	if (!entry || asked->address - entry >= ENTRY_SIZE)
		return false;
	return !op_symbols_find(asked->image->symbols, asked->address,
				&function) ||
	       function.start <= entry ||
	       op_starts_with(function.name, "_dl_start_user");
}

static bool find_go_rule(const struct question *asked, struct op_rule *ret)
{
	static const char *const roots[] = { "runtime.goexit", "runtime.mstart",
					     "runtime.rt0_go" };
	struct op_go_frame frame;

	if (!op_symbols_go_frame(asked->image->symbols, asked->address, &frame))
		return false;
	*ret = asked->cpu->go_rule(asked->cpu, frame.size);
	ret->flags = 0;
	for (size_t i = 0; i < OP_COUNT_OF(roots); i++)
		if (!strcmp(frame.function, roots[i]))
			*ret = (struct op_rule){
				OP_RULE_ROOT, OP_RULE_ENDS_CALL, 0, 0, {}
			};
	/* These move to another stack, so their frame's size leads nowhere. */
	if (!strcmp(frame.function, "runtime.mcall") ||
	    !strcmp(frame.function, "runtime.morestack") ||
	    !strcmp(frame.function, "runtime.systemstack") ||
	    !strcmp(frame.function, "runtime.asmcgocall"))
		*ret = (struct op_rule){};
	return true;
}

static struct op_error *make_rule(const struct question *asked,
				  struct cached_rule *ret)
{
	struct op_image *image = asked->image;
	struct op_cfi_tables *tables = &image->rules->tables;
	op_auto(free) Dwarf_Frame *row =
		op_cfi_tables_find(tables, image->elf, asked->address);

	if (!row && find_go_rule(asked, &ret->rule))
		return NULL;
	if (!row)
		OP_TRY(op_cfi_tables_find_debug(tables, image->symbols,
						asked->search, asked->address,
						&row));
	if (row)
		ret->rule = op_cfi_rule(asked->cpu, row);
	else if (is_entry_point(asked))
		ret->rule.kind = OP_RULE_ROOT;
	else
		ret->rule = infer(asked);
	if (ret->rule.kind >= OP_RULE_GENERAL)
		ret->row = op_take(&row);
	return NULL;
}

static uint64_t key_of(uint64_t address, bool is_return)
{
	return address ^ (uint64_t)is_return << 63;
}

struct op_error *op_rules_find(struct op_image *image,
			       const struct op_search *search,
			       const struct op_cpu *cpu, uint64_t address,
			       bool is_return, struct op_rule *ret)
{
	const struct question asked = { image, search, cpu, address,
					is_return };
	struct cached_rule made = { .key = key_of(address, is_return) };

	/* The address may be a true one, but nothing leads on from it. */
	*ret = (struct op_rule){ .flags = OP_RULE_ENDS_CALL };
	if (!image->elf || !image->symbols ||
	    op_elf_header(image->elf)->e_machine != cpu->machine)
		return NULL;
	if (!image->rules && !(image->rules = calloc(1, sizeof(*image->rules))))
		return op_error_nomem();
	image->destroy_rules = destroy;
	const struct cached_rule *cached =
		op_table_find(&image->rules->cached, &made.key);

	if (cached) {
		*ret = cached->rule;
		return NULL;
	}
	if (image->rules->cached.count >= MAX_CACHED)
		forget(image->rules);
	OP_TRY(op_vector_reserve(&image->rules->cached, 1));
	OP_TRY(make_rule(&asked, &made));
	if (is_return && ends_call(&asked))
		made.rule.flags |= OP_RULE_ENDS_CALL;
	*ret = made.rule;
	return op_vector_push(&image->rules->cached, made);
}

Dwarf_Frame *op_rules_row(struct op_image *image, uint64_t address,
			  bool is_return)
{
	const uint64_t key = key_of(address, is_return);
	const struct cached_rule *cached =
		image->rules ? op_table_find(&image->rules->cached, &key) :
			       NULL;

	return cached ? cached->row : NULL;
}

#include "libop/unwind/op_rules.h"

#include "libop/image/op_elf_parts.h"
#include "libop/image/op_exidx.h"
#include "libop/unwind/op_arm_ahead.h"
#include "libop/unwind/op_cfi.h"
#include "libop/unwind/op_cfi_tables.h"
#include "libutil/op_file.h"
#include "libutil/op_table.h"

/* The entry point calls its first function within this many bytes. */
enum {
	ENTRY_SIZE = 128
};
enum {
	MAX_CACHED = 1 << 17,
	BLOCK_BITS = 10,
	MAX_STRETCHES = 8192
};

struct cached_rule {
	uint64_t key; /* the address, and whether it is a call's in the top bit
		       */
	struct op_rule rule;
};

/* Addresses that share a row of .eh_frame, as most of a function's calls do. */
struct stretch {
	uint64_t function, start, end;
	struct op_rule rule;
};

struct op_rules {
	struct stretch *stretches; /* by function */
	size_t stretch_count;
	struct op_extent latest; /* of the row that was decoded last */
	struct op_cfi_tables tables;
	OP_TABLE(struct cached_rule) cached;
};

static void destroy(struct op_rules *rules)
{
	op_table_clear(&rules->cached);
	op_cfi_tables_clear(&rules->tables);
	free(rules->stretches);
	free(rules);
}

static struct op_error *create(struct op_image *image)
{
	size_t blocks = op_elf_status(image->elf)->st_size >> BLOCK_BITS;
	size_t count = OP_MIN(blocks + 1, (size_t)MAX_STRETCHES);
	op_auto(free) struct stretch *stretches =
		calloc(count, sizeof(*stretches));

	image->rules = stretches ? malloc(sizeof(*image->rules)) : NULL;
	if (!image->rules)
		return op_error_nomem();
	*image->rules = (struct op_rules){ .stretches = op_take(&stretches),
					   .stretch_count = count };
	image->destroy_rules = destroy;
	return NULL;
}

struct question {
	struct op_image *image;
	const struct op_search *search;
	const struct op_cpu *cpu;
	uint64_t function, address;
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
	struct op_elf *elf = asked->image->elf;
	struct op_elf_load code = op_elf_load_from(elf, asked->address);
	size_t size = OP_MIN(code.offset + 1, (uint64_t)OP_LONGEST_CALL);
	unsigned char bytes[OP_LONGEST_CALL];

	/* The tables outlive a file that is overwritten, and then must do. */
	return (code.size &&
		op_read_at(op_elf_fd(elf), bytes, size,
			   code.offset + 1 - size) &&
		asked->cpu->ends_with_call(asked->cpu, bytes, size)) ||
	       op_elf_changed(elf);
}

static struct op_rule infer(const struct question *asked)
{
	unsigned char bytes[OP_CODE_BEFORE + OP_CODE_AFTER];
	struct op_symbol function;
	/* A cold part starts in the middle of its function's frame. */
	bool is_bounded = op_symbols_find(asked->image->symbols, asked->address,
					  &function) &&
			  !strstr(function.name, ".cold");

	if (is_bounded && asked->cpu->infers_stepwise &&
	    asked->address - function.start > OP_CODE_BEFORE)
		is_bounded = false;
	uint64_t into =
		is_bounded ? asked->address - function.start : OP_CODE_BEFORE;
	bool is_stub = is_bounded && strstr(function.name, "@plt");
	/* Of a long function, its start and the place itself tell all. */
	size_t near = into <= OP_CODE_BEFORE ? into : OP_CODE_BEFORE / 2;
	size_t far = into <= OP_CODE_BEFORE ? 0 : OP_CODE_BEFORE / 2;

	if (far && read_code(asked, function.start, 0, far, bytes).size != far)
		return (struct op_rule){};
	struct op_code_window code = read_code(asked, asked->address, near,
					       OP_CODE_AFTER, bytes + far);

	if (!code.size)
		return (struct op_rule){};
	return asked->cpu->infer(
		asked->cpu,
		&(struct op_code_window){ bytes, code.at + far, code.size + far,
					  is_bounded, false, asked->is_return,
					  is_stub, asked->address });
}

/* The dynamic loader's entry point has no table that says that it is first. */
static bool is_entry_point(const struct question *asked)
{
	uint64_t entry = op_elf_header(asked->image->elf)->e_entry & ~1ULL;
	struct op_symbol function;

	if (!entry || asked->address - entry >= ENTRY_SIZE ||
	    op_cfi_tables_find(&asked->image->rules->tables,
			       asked->image->symbols, entry))
		return false;
	return !op_symbols_find(asked->image->symbols, asked->address,
				&function) ||
	       function.start <= entry ||
	       op_starts_with(function.name, "_dl_start_user");
}

/* Go preserves no register, and keeps a link register at its frame's bottom. */
static struct op_rule go_rule(const struct op_cpu *cpu, uint32_t frame_size)
{
	struct op_rule rule = cpu->frameless;

	rule.cfa_offset += frame_size;
	if (!rule.saved[OP_SAVED_RETURN])
		rule.saved[OP_SAVED_RETURN] =
			frame_size <= INT16_MAX ? -(int)frame_size : OP_UNKNOWN;
	for (int i = OP_SAVED_FP; i < cpu->convention.saved_count; i++)
		rule.saved[i] = OP_UNKNOWN;
	return rule;
}

static bool find_go_rule(const struct question *asked, struct op_rule *ret)
{
	static const char *const roots[] = { "runtime.goexit", "runtime.mstart",
					     "runtime.rt0_go" };
	struct op_go_frame frame;

	if (!op_symbols_go_frame(asked->image->symbols, asked->address, &frame))
		return false;
	*ret = go_rule(asked->cpu, frame.size);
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

static bool find_signal_context(const struct question *asked,
				struct op_rule *ret)
{
	unsigned char bytes[OP_LONGEST_CALL];

	if (!asked->is_return || !asked->cpu->signal_context)
		return false;
	size_t size =
		read_code(asked, asked->address + 1, 0, sizeof(bytes), bytes)
			.size;

	*ret = (struct op_rule){ .cfa_offset = asked->cpu->signal_context(
					 bytes, size) };
	ret->kind = ret->cfa_offset ? OP_RULE_SAVED_CONTEXT : OP_RULE_NONE;
	return ret->cfa_offset;
}

static bool find_exidx_rule(const struct question *asked, struct op_rule *ret)
{
	struct op_exidx *exidx = op_symbols_exidx(asked->image->symbols);
	unsigned char entry[OP_EXIDX_MAX_BYTES],
		bytes[OP_CODE_BEFORE + OP_CODE_AFTER];
	size_t size =
		exidx ? op_exidx_instructions(exidx, asked->address, entry) : 0;

	if (!size)
		return false;
	*ret = op_arm_exidx_rule(asked->cpu, entry, size);
	if (asked->is_return)
		return true;
	struct op_code_window code = read_code(
		asked, asked->address, OP_CODE_BEFORE, OP_CODE_AFTER, bytes);

	code.address = asked->address;
	*ret = op_arm_look_ahead(asked->cpu, &code, *ret);
	return true;
}

/* Such a frame may have a row, which does not say that it is first. */
static bool find_unmarked_root(const struct question *asked,
			       struct op_rule *ret)
{
	unsigned char next[OP_LONGEST_CALL];

	*ret = (struct op_rule){ .kind = OP_RULE_ROOT };
	if (!asked->is_return || !asked->cpu->ends_thread)
		return false;
	return is_entry_point(asked) ||
	       asked->cpu->ends_thread(next,
				       read_code(asked, asked->address + 1, 0,
						 sizeof(next), next)
					       .size);
}

/* The table says "first" only after the entry point's landing pad. */
static bool find_root_at_pad(const struct question *asked, struct op_rule *ret)
{
	struct op_image *image = asked->image;

	if (!asked->cpu->landing_pad_size ||
	    asked->address != op_elf_header(image->elf)->e_entry)
		return false;
	Dwarf_Frame *next = op_cfi_tables_find(
		&image->rules->tables, image->symbols,
		asked->address + asked->cpu->landing_pad_size);

	*ret = next ? op_cfi_rule(asked->cpu, next) : (struct op_rule){};
	return ret->kind == OP_RULE_ROOT;
}

static struct op_rule rule_without_cfi(const struct question *asked)
{
	struct op_rule rule;

	if (find_exidx_rule(asked, &rule))
		return rule;
	if (is_entry_point(asked))
		return (struct op_rule){ .kind = OP_RULE_ROOT };
	return infer(asked);
}

static struct stretch *stretch_at(const struct question *asked)
{
	const struct op_rules *rules = asked->image->rules;

	return &rules->stretches[op_hash_key(&asked->function,
					     sizeof(asked->function)) %
				 rules->stretch_count];
}

static struct op_extent extent_of(const struct question *asked,
				  Dwarf_Frame *row)
{
	Dwarf_Addr start, end;

	if (!row || dwarf_frame_info(row, &start, &end, NULL) < 0 ||
	    end <= asked->address)
		return (struct op_extent){};
	if (start > asked->address ||
	    !op_cfi_tables_know_start(&asked->image->rules->tables))
		start = asked->address;
	return (struct op_extent){ start, end };
}

static void note_stretch(const struct question *asked, Dwarf_Frame *row,
			 struct op_rule rule)
{
	struct stretch *old = stretch_at(asked);
	struct op_extent new = extent_of(asked, row);

	asked->image->rules->latest = new;
	if (rule.kind == OP_RULE_COMPACT && new.end &&
	    (old->function != asked->function ||
	     new.end - new.start > old->end - old->start))
		*old = (struct stretch){ asked->function, new.start, new.end,
					 rule };
}

static struct op_error *make_rule(const struct question *asked,
				  struct cached_rule *ret)
{
	struct op_image *image = asked->image;
	struct op_cfi_tables *tables = &image->rules->tables;
	const struct stretch *known = stretch_at(asked);

	if (known->start <= asked->address && asked->address < known->end) {
		ret->rule = known->rule;
		return NULL;
	}
	Dwarf_Frame *row =
		op_cfi_tables_find(tables, image->symbols, asked->address);

	if (!row && find_go_rule(asked, &ret->rule))
		return NULL;
	if (!row)
		OP_TRY(op_cfi_tables_find_debug(tables, image->symbols,
						asked->search, asked->address,
						&row));
	ret->rule =
		row ? op_cfi_rule(asked->cpu, row) : rule_without_cfi(asked);
	if (row)
		note_stretch(asked, row, ret->rule);
	return NULL;
}

static uint64_t key_of(uint64_t address, bool is_return)
{
	return address ^ (uint64_t)is_return << 63;
}

struct op_error *op_rules_find(struct op_image *image,
			       const struct op_search *search,
			       const struct op_cpu *cpu, uint64_t function,
			       uint64_t address, bool is_return,
			       struct op_rule *ret)
{
	const struct question asked = { image,	  search,  cpu,
					function, address, is_return };
	struct cached_rule made = { .key = key_of(address, is_return) };

	/* The address may be a true one, but nothing leads on from it. */
	*ret = (struct op_rule){ .flags = OP_RULE_ENDS_CALL };
	if (!image->elf || !image->symbols ||
	    op_elf_header(image->elf)->e_machine != cpu->machine)
		return NULL;
	if (!image->rules)
		OP_TRY(create(image));
	const struct cached_rule *cached =
		op_table_find(&image->rules->cached, &made.key);

	if (cached) {
		*ret = cached->rule;
		return NULL;
	}
	if (image->rules->cached.count >= MAX_CACHED)
		op_table_clear(&image->rules->cached);
	OP_TRY(op_vector_reserve(&image->rules->cached, 1));
	if (!find_signal_context(&asked, &made.rule) &&
	    !find_unmarked_root(&asked, &made.rule) &&
	    !find_root_at_pad(&asked, &made.rule))
		OP_TRY(make_rule(&asked, &made));
	if (is_return && ends_call(&asked))
		made.rule.flags |= OP_RULE_ENDS_CALL;
	*ret = made.rule;
	return op_vector_push(&image->rules->cached, made);
}

struct op_extent op_rules_extent(struct op_image *image, uint64_t function,
				 uint64_t address)
{
	const struct question asked = { .image = image,
					.function = function,
					.address = address };

	if (!image->rules || !image->symbols)
		return (struct op_extent){};
	const struct stretch *known = stretch_at(&asked);
	struct op_extent latest = image->rules->latest;

	if (known->start <= address && address < known->end)
		return (struct op_extent){ known->start, known->end };
	if (latest.start <= address && address < latest.end)
		return latest;
	return extent_of(&asked, op_cfi_tables_find(&image->rules->tables,
						    image->symbols, address));
}

struct op_error *op_rules_row(struct op_image *image,
			      const struct op_search *search, uint64_t address,
			      Dwarf_Frame **ret)
{
	*ret = NULL;
	if (!image->rules)
		return NULL;
	struct op_cfi_tables *tables = &image->rules->tables;

	*ret = op_cfi_tables_find(tables, image->symbols, address);
	return *ret ? NULL :
		      op_cfi_tables_find_debug(tables, image->symbols, search,
					       address, ret);
}

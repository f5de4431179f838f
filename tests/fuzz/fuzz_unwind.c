/*
 * Unwind rules from .eh_frame, .debug_frame, .ARM.exidx, Go's table and the
 * code itself, and walks by them and their expressions through any stack.
 */
#include "libop/image/op_elf_parts.h"
#include "libop/unwind/op_rules.h"
#include "libop/unwind/op_walk.h"
#include "tests/fuzz/binary.h"

enum {
	STACK = 0x7fff0000,
	STACK_WORDS = 64,
	MAX_FRAMES = 8,
	WALKS = 12,
};

struct process {
	struct op_image *image;
	const struct op_cpu *cpu;
	struct op_search search;
};

static bool is_code(void *context, uint64_t address)
{
	const struct process *process = context;

	return op_elf_is_code(process->image->elf, address, 1);
}

static struct op_error *locate(void *context, uint64_t address,
			       struct op_walk_site *ret)
{
	*ret = (struct op_walk_site){ .kind = is_code(context, address) ?
						      OP_SITE_IMAGE :
					      address & 1 ? OP_SITE_GENERATED :
							    OP_SITE_NO_CODE };
	return NULL;
}

static struct op_error *find(void *context, uint64_t address, bool is_return,
			     struct op_walk_site *ret)
{
	struct process *process = context;
	struct op_image *image = process->image;
	struct op_symbol function = { .start = address };

	OP_TRY(locate(context, address, ret));
	if (ret->kind != OP_SITE_IMAGE)
		return NULL;
	op_symbols_find(image->symbols, address, &function);
	OP_TRY(op_rules_find(image, &process->search, process->cpu,
			     function.start, address, is_return, &ret->rule));
	op_rules_extent(image, function.start, address);
	if (ret->rule.kind < OP_RULE_GENERAL)
		return NULL;
	return op_rules_row(image, &process->search, address, &ret->row);
}

/* Generated code is some of the file's own. */
static struct op_code_window
read_generated(void *context, uint64_t address,
	       unsigned char bytes[OP_CODE_BEFORE + OP_CODE_AFTER])
{
	const struct process *process = context;
	ssize_t size = pread(op_elf_fd(process->image->elf), bytes, 128,
			     (off_t)(address % 4096));

	return (struct op_code_window){ .bytes = bytes,
					.at = size > 64 ? 64 : 0,
					.size = size > 64 ? size : 0,
					.is_generated = true,
					.address = address };
}

/* One byte stands for a word, so that most are plausible. */
static uint64_t next_word(const struct process *process, struct op_reader *in)
{
	uint64_t byte = op_read_uint(in, 1);

	if (byte == UINT8_MAX)
		return op_read_uint(in, process->cpu->convention.word_size);
	if (byte >= 2 * (uint64_t)FUZZ_ADDRESSES)
		return STACK + 8 * (byte % STACK_WORDS);
	return fuzz_address(process->image->elf, byte / 2) + byte % 2;
}

static void walk_stacks(struct process *process, struct op_reader in)
{
	const struct op_walk_host host = { find, locate, is_code,
					   read_generated, process };
	const struct op_cpu *cpu = process->cpu;
	size_t word = cpu->convention.word_size;
	op_auto(vector) struct op_writer stack = {};
	struct op_registers registers = {
		.known = (UINT64_C(1) << cpu->register_count) - 1
	};

	for (int i = 0; i < cpu->register_count; i++)
		registers.values[i] = next_word(process, &in);
	registers.values[cpu->convention.sp] = STACK;
	for (int i = 0; i < STACK_WORDS; i++)
		op_write_uint(&stack, next_word(process, &in), word);
	const struct op_stack_copy copy = { stack.buffer.items, SIZE_MAX, 0,
					    stack.buffer.count, NULL };

	for (int i = 0; i < WALKS && op_reader_left(&in); i++) {
		op_auto(vector) struct op_numbers frames = {};
		struct op_walk walk = { .host = &host,
					.cpu = cpu,
					.registers = registers,
					.stack = { &copy, STACK, NULL, 0 },
					.in_kernel = i % 2,
					.max_frames = MAX_FRAMES };
		enum op_walk_end end;

		walk.registers.pc = next_word(process, &in);
		fuzz_must(op_walk(&walk, &frames, &end));
		fuzz_assert(frames.count <= MAX_FRAMES);
	}
}

static bool has_rules(struct process *process)
{
	bool found = false;

	for (int i = 0; i < FUZZ_ADDRESSES; i += 3) {
		struct op_walk_site site;

		fuzz_must(find(process, fuzz_address(process->image->elf, i),
			       i % 2, &site));
		found |= site.rule.kind != OP_RULE_NONE;
	}
	return found;
}

/* The CPU, the words of the registers, stack and walks, and then the file. */
FUZZ_TARGET(unwind)
{
	static const struct op_cpu *const cpus[] = {
		&op_cpu_x86_64, &op_cpu_i386, &op_cpu_arm64, &op_cpu_arm
	};
	struct process process = {
		.cpu = cpus[op_read_uint(&in, 1) % OP_COUNT_OF(cpus)]
	};
	struct op_reader words = fuzz_take(&in);
	op_auto(elf) struct op_elf *elf = fuzz_elf(in);
	op_auto(image) struct op_image *image = NULL;

	if (!elf)
		return false;
	fuzz_must(op_image_create("/binary", op_elf_build_id(elf), 0, &image));
	fuzz_must(op_image_attach(image, elf));
	fuzz_must(op_image_index(image, &process.search));
	process.image = image;
	walk_stacks(&process, words);
	return has_rules(&process);
}

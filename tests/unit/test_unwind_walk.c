/* op_walk() on made-up processes, whose true stacks are known. */
#include "libop/unwind/op_walk.h"
#include "tests/unit/unit.h"

/* Each function has one call, which its middle follows. */
enum {
	CODE = 0x400000,
	FUNCTIONS = 64,
	FUNCTION_SIZE = 16,
	AFTER_CALL = 8,
	ROOT = 0,
	GENERATED = 0x500000,
	GENERATED_SIZE = 4096,
	STACK = 0x7f000000,
	STACK_SIZE = 16384,
	MAX_DEPTH = 60,
	ROUNDS = 2000
};

static const struct op_cpu *const cpus[] = { &op_cpu_x86_64, &op_cpu_i386 };

static struct process {
	const struct op_cpu *cpu;
	struct op_rule rules[FUNCTIONS];
	unsigned char stack[STACK_SIZE];
	struct op_registers registers;
	/* For each frame, outermost first. */
	uint32_t addresses[MAX_DEPTH];
	uint64_t return_slots[MAX_DEPTH];
	size_t depth, questions;
} made;

static struct op_numbers frames;
static uint64_t seed = 4;

static uint64_t below(uint64_t limit)
{
	return unit_random(&seed) % limit;
}

static bool is_code(void *context, uint64_t address)
{
	(void)context;
	return address - CODE < FUNCTIONS * FUNCTION_SIZE ||
	       address - GENERATED < GENERATED_SIZE;
}

/* A frame's number is its address. */
static struct op_error *find(void *context, uint64_t address, bool is_return,
			     struct op_walk_site *ret)
{
	made.questions++;
	*ret = (struct op_walk_site){ .kind = OP_SITE_NO_CODE,
				      .frame = address };
	if (!is_code(context, address))
		return NULL;
	ret->kind = address >= GENERATED ? OP_SITE_GENERATED : OP_SITE_IMAGE;
	if (ret->kind == OP_SITE_IMAGE)
		ret->rule = made.rules[(address - CODE) / FUNCTION_SIZE];
	if (is_return && address % FUNCTION_SIZE == AFTER_CALL - 1)
		ret->rule.flags |= OP_RULE_ENDS_CALL;
	return NULL;
}

static struct op_code_window
read_nothing(void *context, uint64_t address,
	     unsigned char bytes[OP_CODE_BEFORE + OP_CODE_AFTER])
{
	(void)context, (void)address;
	return (struct op_code_window){ .bytes = bytes, .is_generated = true };
}

static uint64_t *sp(void)
{
	return &made.registers.values[made.cpu->convention.sp];
}

static uint64_t *fp(void)
{
	return &made.registers.values[made.cpu->convention.fp];
}

static void store(uint64_t address, uint64_t word)
{
	memcpy(made.stack + (address - STACK), &word,
	       made.cpu->convention.word_size);
}

static void push(uint64_t word)
{
	*sp() -= made.cpu->convention.word_size;
	store(*sp(), word);
}

static uint64_t any_return_address(void)
{
	return CODE + below(FUNCTIONS) * FUNCTION_SIZE + AFTER_CALL;
}

/* A frame pointer; or none, and that register is left alone or put to use. */
static struct op_rule any_true_rule(void)
{
	int word = made.cpu->convention.word_size;
	struct op_rule rule = below(3) ? made.cpu->frameless : made.cpu->framed;

	rule.flags = 0;
	if (rule.cfa_register == made.cpu->convention.fp)
		return rule;
	rule.cfa_offset += below(20) * word;
	if (rule.cfa_offset > word && below(2))
		rule.saved[OP_SAVED_FP] = -2 * word;
	return rule;
}

/* Do what the call and the prologue do. Locals hold stale return addresses. */
static void call(uint32_t function)
{
	const struct op_rule *rule = &made.rules[function];
	bool is_framed = rule->cfa_register == made.cpu->convention.fp;
	uint64_t end =
		*sp() - rule->cfa_offset - (is_framed ? 8 * below(20) : 0);

	push(made.registers.pc);
	made.return_slots[made.depth] = *sp();
	if (rule->saved[OP_SAVED_FP]) {
		push(*fp());
		*fp() = is_framed ? *sp() : STACK + below(STACK_SIZE);
	}
	while (*sp() > end)
		push(any_return_address());
	made.registers.pc = CODE + function * FUNCTION_SIZE + AFTER_CALL;
	made.addresses[made.depth++] = made.registers.pc - 1;
}

static void make_process(void)
{
	made = (struct process){ .cpu = cpus[below(OP_COUNT_OF(cpus))] };
	for (int i = 0; i < FUNCTIONS; i++)
		made.rules[i] = any_true_rule();
	made.registers.known = (1ULL << (made.cpu->register_count - 1)) - 1;
	*sp() = STACK + STACK_SIZE;
	call(ROOT);
	made.rules[ROOT].kind = OP_RULE_ROOT;
	for (size_t left = 1 + below(MAX_DEPTH - 1); left; left--)
		call(1 + below(FUNCTIONS - 1));
	made.addresses[made.depth - 1] = made.registers.pc;
}

/* The copy of at most @size bytes wraps around the end of its ring. */
static enum op_walk_end walk(size_t size, size_t max_frames)
{
	static const struct op_walk_host host = {
		.find = find, .is_code = is_code, .read_generated = read_nothing
	};
	size = OP_MIN(size, STACK + STACK_SIZE - *sp());
	op_auto(free) unsigned char *ring = malloc(size + 1);
	const struct op_stack_copy copy = { ring, size + 1, below(size + 1),
					    size, NULL };
	struct op_walk walk = {
		.host = &host,
		.cpu = made.cpu,
		.registers = made.registers,
		.stack = { &copy,
			   made.registers.values[made.cpu->convention.sp], NULL,
			   0 },
		.max_frames = max_frames
	};
	enum op_walk_end end;

	for (size_t i = 0; i < size; i++)
		ring[(copy.start + i) % (size + 1)] =
			made.stack[*sp() - STACK + i];
	frames.count = made.questions = 0;
	assert_ok(op_walk(&walk, &frames, &end));
	return end;
}

static void assert_innermost(size_t count)
{
	size_t same = 0;

	ck_assert_uint_eq(frames.count, count);
	while (same < count &&
	       frames.items[same] == made.addresses[made.depth - 1 - same])
		same++;
	ck_assert_uint_eq(same, count);
}

TEST(a_true_stack_is_walked_to_its_root)
{
	for (int round = 0; round < ROUNDS; round++) {
		make_process();
		ck_assert_int_eq(walk(STACK_SIZE, made.depth), OP_WALK_WHOLE);
		assert_innermost(made.depth);
	}
}

TEST(a_short_copy_gives_the_frames_that_it_holds)
{
	for (int round = 0; round < ROUNDS; round++) {
		make_process();
		size_t last = 1 + below(made.depth - 1);
		size_t size = made.return_slots[last] - *sp() +
			      below(made.cpu->convention.word_size);

		ck_assert_int_eq(walk(size, MAX_DEPTH), OP_WALK_BEYOND_COPY);
		assert_innermost(made.depth - last);
	}
}

TEST(a_limit_on_frames_keeps_the_innermost)
{
	for (int round = 0; round < ROUNDS; round++) {
		make_process();
		size_t limit = below(made.depth);

		ck_assert_int_eq(walk(STACK_SIZE, limit), OP_WALK_TOO_DEEP);
		assert_innermost(limit);
	}
}

TEST(an_address_that_follows_no_call_is_no_frame)
{
	const uint64_t false_ones[] = { 0, STACK, CODE, CODE + AFTER_CALL + 1,
					UINT64_MAX };

	for (int round = 0; round < ROUNDS; round++) {
		make_process();
		size_t last = 1 + below(made.depth - 1);

		store(made.return_slots[last],
		      false_ones[below(OP_COUNT_OF(false_ones))]);
		ck_assert_int_eq(walk(STACK_SIZE, MAX_DEPTH), OP_WALK_INVALID);
		assert_innermost(made.depth - last);
	}
}

TEST(a_function_without_a_rule_is_the_last_frame)
{
	for (int round = 0; round < ROUNDS; round++) {
		make_process();
		uint32_t function = (made.addresses[1] - CODE) / FUNCTION_SIZE;
		size_t last = made.depth - 1;

		while ((made.addresses[last] - CODE) / FUNCTION_SIZE !=
		       function)
			last--;
		made.rules[function] = (struct op_rule){};
		ck_assert_int_eq(walk(STACK_SIZE, MAX_DEPTH), OP_WALK_NO_RULE);
		assert_innermost(made.depth - last);
	}
}

TEST(a_loop_of_frame_pointers_is_followed_once_at_most)
{
	for (uint64_t length = 1; length < 20; length++) {
		make_process();
		memset(made.stack, 0, STACK_SIZE);
		*sp() = STACK;
		*fp() = STACK + 32;
		made.registers.pc = GENERATED;
		for (uint64_t i = 0; i < length; i++) {
			store(*fp() + 32 * i, *fp() + 32 * ((i + 1) % length));
			store(*fp() + 32 * i + made.cpu->convention.word_size,
			      GENERATED + 8);
		}
		ck_assert_int_ne(walk(STACK_SIZE, SIZE_MAX), OP_WALK_WHOLE);
		ck_assert_uint_le(frames.count, 1 + length);
	}
}

static uint64_t any_word(void)
{
	const uint64_t words[] = { any_return_address(), any_return_address(),
				   GENERATED + below(GENERATED_SIZE),
				   STACK + below(STACK_SIZE / 8) * 8,
				   unit_random(&seed) >> below(64) };

	return words[below(OP_COUNT_OF(words))];
}

static void damage(struct op_rule *rule)
{
	int number = (int)(unit_random(&seed) >> below(64));

	if (!below(8))
		rule->kind = below(OP_RULE_SIGNAL + 1);
	if (!below(8))
		rule->cfa_register = below(2) ? (int)below(20) : number;
	if (!below(8))
		rule->cfa_offset = below(2) ? 0 : number;
	if (!below(8) && rule->kind != OP_RULE_ROOT)
		rule->flags = below(256) & ~OP_RULE_ENDS_CALL;
	rule->saved[below(OP_MAX_SAVED)] = below(2) ? OP_UNCHANGED : number;
}

static void make_garbage(void)
{
	make_process();
	for (int i = 0; i < FUNCTIONS; i++)
		damage(&made.rules[i]);
	for (int i = 0; i < made.cpu->register_count; i++)
		made.registers.values[i] = any_word();
	*sp() = STACK + STACK_SIZE - 2048;
	for (uint64_t at = *sp(); at < STACK + STACK_SIZE;
	     at += made.cpu->convention.word_size)
		store(at, any_word());
}

TEST(garbage_ends_soon_and_is_whole_only_at_a_root)
{
	size_t longest = 0;

	for (int round = 0; round < 3 * ROUNDS; round++) {
		make_garbage();
		enum op_walk_end end = walk(below(2048), STACK_SIZE);
		uint32_t last = frames.items[frames.count - 1];
		bool at_root = last < GENERATED &&
			       made.rules[(last - CODE) / FUNCTION_SIZE].kind ==
				       OP_RULE_ROOT;
		bool all_called = true;

		for (size_t i = 1; i < frames.count; i++)
			all_called &= frames.items[i] >= GENERATED - 1 ||
				      frames.items[i] % FUNCTION_SIZE ==
					      AFTER_CALL - 1 ||
				      made.rules[(frames.items[i] - 1 - CODE) /
						 FUNCTION_SIZE]
						      .kind == OP_RULE_SIGNAL;
		ck_assert(all_called && (end == OP_WALK_WHOLE) == at_root);
		ck_assert(end != OP_WALK_TOO_DEEP &&
			  made.questions <= 8 * frames.count);
		longest = OP_MAX(longest, frames.count);
	}
	ck_assert_uint_ge(longest, 4);
}

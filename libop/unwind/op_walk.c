#include "libop/unwind/op_walk.h"

#include "libop/unwind/op_cfi.h"

enum {
	NEW_FRAMES_SIZE = 4096,
	SAVED_SIZE = 56,
	CACHE_LINE = 64,
	/* A signal frame need not climb, so it could lead to itself. */
	MAX_SIGNALS = 64
};

struct position {
	struct op_walk *walk;
	struct op_stack_view stack;
	struct op_walk_site site;
	bool is_return; /* the pc follows a call, rather than was interrupted */
	bool met_dead_end; /* the kernel walked on where no frame pointer is
			      kept */
	unsigned int signals; /* whose frames were met */
	bool sp_is_vague; /* it is only known not to be higher than the true one
			   */
};

static struct op_error *find(const struct position *at, uint64_t address,
			     bool is_return, struct op_walk_site *ret)
{
	const struct op_walk_host *host = at->walk->host;

	return host->find(host->context, address, is_return, ret);
}

static struct op_code_window read_generated(const struct position *at,
					    uint64_t address,
					    unsigned char *bytes)
{
	const struct op_walk_host *host = at->walk->host;

	return host->read_generated(host->context, address, bytes);
}

/* The stack's word number @index, if it points into code; else 0. */
static uint64_t code_on_top(const struct position *at, int index)
{
	const struct op_walk *walk = at->walk;
	const struct op_convention *convention = &walk->cpu->convention;
	uint64_t word;

	return op_stack_read(at->stack,
			     walk->registers.values[convention->sp] +
				     (uint64_t)index * convention->word_size,
			     convention->word_size, &word) &&
			       walk->host->is_code(walk->host->context, word) ?
		       word :
		       0;
}

static struct op_error *follows_call(const struct position *at,
				     uint64_t address, bool *ret)
{
	const struct op_cpu *cpu = at->walk->cpu;
	unsigned char bytes[OP_CODE_BEFORE + OP_CODE_AFTER];
	struct op_walk_site site;

	OP_TRY(find(at, address - 1, true, &site));
	*ret = site.kind == OP_SITE_IMAGE &&
	       site.rule.flags & OP_RULE_ENDS_CALL;
	if (site.kind == OP_SITE_GENERATED) {
		struct op_code_window code = read_generated(at, address, bytes);

		/* Once the process has gone, that it points to code must do. */
		*ret = !code.size || cpu->ends_with_call(cpu, bytes, code.at);
	}
	return NULL;
}

/* Reading generated code takes a system call, and is seldom needed. */
static struct op_rule generated_rule(const struct position *at)
{
	const struct op_cpu *cpu = at->walk->cpu;
	unsigned char bytes[OP_CODE_BEFORE + OP_CODE_AFTER];

	bool has_link_register = !cpu->frameless.saved[OP_SAVED_RETURN];

	if (at->site.hides_caller)
		return (struct op_rule){};
	if (at->is_return ||
	    (!has_link_register && !code_on_top(at, 0) && !code_on_top(at, 1)))
		return cpu->framed;
	struct op_code_window code =
		read_generated(at, at->walk->registers.pc, bytes);

	return code.size ? cpu->infer(cpu, &code) : (struct op_rule){};
}

static struct op_error *settle_rule(struct position *at)
{
	struct op_rule *rule = &at->site.rule;
	bool is_frameless = false;

	if (at->site.kind == OP_SITE_GENERATED)
		*rule = generated_rule(at);
	uint64_t top =
		rule->flags & OP_RULE_MAY_BE_FRAMELESS ? code_on_top(at, 0) : 0;

	if (top)
		OP_TRY(follows_call(at, top, &is_frameless));
	if (is_frameless)
		*rule = rule->flags & OP_RULE_MAY_BE_STALE ?
				(struct op_rule){} :
				at->walk->cpu->frameless;
	return NULL;
}

/* A task in a system call is within that instruction, which may be a last one.
 */
static struct op_error *find_first(struct position *at, bool *is_root)
{
	const struct op_walk *walk = at->walk;
	uint64_t pc = walk->registers.pc;
	unsigned int size =
		walk->in_kernel && walk->cpu->system_call_size ?
			walk->cpu->system_call_size(&walk->registers) :
			0;
	struct op_walk_site before;

	OP_TRY(find(at, pc - size, false, &at->site));
	if (!size || at->site.kind != OP_SITE_IMAGE ||
	    at->site.rule.kind != OP_RULE_NONE)
		return NULL;
	/* glibc ends the table of clone() just before its system call. */
	OP_TRY(find(at, pc - size - 1, false, &before));
	if (before.kind == OP_SITE_IMAGE &&
	    before.rule.kind == OP_RULE_COMPACT &&
	    !(before.rule.flags & OP_RULE_INFERRED)) {
		at->site.rule = before.rule;
		*is_root = walk->cpu->is_new_task(&walk->registers);
	}
	return NULL;
}

/* Sets the site's kind to OP_SITE_NO_CODE if no call can have led there. */
static struct op_error *find_next(struct position *at)
{
	const struct op_cpu *cpu = at->walk->cpu;
	struct op_walk_site *site = &at->site;

	if (cpu->code_address)
		at->walk->registers.pc =
			cpu->code_address(at->walk->registers.pc);
	uint64_t pc = at->walk->registers.pc;

	OP_TRY(find(at, pc - at->is_return, at->is_return, site));
	if (site->kind != OP_SITE_IMAGE || !at->is_return)
		return NULL;
	/* A handler returns to the very start of the code that ends it. */
	if (site->rule.kind >= OP_RULE_SIGNAL) {
		struct op_rule rule = site->rule;

		OP_TRY(find(at, pc, false, site));
		if (rule.kind == OP_RULE_SAVED_CONTEXT)
			site->rule = rule;
		return NULL;
	}
	if (!(site->rule.flags & OP_RULE_ENDS_CALL))
		site->kind = OP_SITE_NO_CODE;
	return NULL;
}

static enum op_step_result restore_context(struct position *at)
{
	const struct op_cpu *cpu = at->walk->cpu;
	struct op_registers *registers = &at->walk->registers;
	unsigned int size = cpu->convention.word_size;
	uint64_t address = registers->values[cpu->convention.sp] +
			   at->site.rule.cfa_offset;

	registers->known = (1ULL << cpu->register_count) - 1;
	for (int i = 0; i <= cpu->register_count; i++) {
		uint64_t slot = cpu->context_slots ? cpu->context_slots[i] : i;

		if (!op_stack_read(at->stack, address + slot * size, size,
				   i < cpu->register_count ?
					   &registers->values[i] :
					   &registers->pc))
			return OP_STEP_BEYOND_COPY;
	}
	return OP_STEP_DONE;
}

/* arm64 repeats the interrupted fp and lr in a frame record above the context.
 */
static bool find_context(struct position *at)
{
	enum {
		ALIGNMENT = 16,
		MAX_GAP = 16 << 10
	};
	const struct op_convention *convention = &at->walk->cpu->convention;
	uint64_t *values = at->walk->registers.values, record[2], saved[2];
	uint64_t fp_offset =
		at->site.rule.cfa_offset + 8 * (uint64_t)convention->fp;

	for (int gap = 0; gap < MAX_GAP;
	     gap += ALIGNMENT, values[convention->sp] += ALIGNMENT) {
		for (uint64_t i = 0; i < 2; i++)
			if (!op_stack_read(at->stack,
					   values[convention->fp] + 8 * i, 8,
					   &record[i]) ||
			    !op_stack_read(at->stack,
					   values[convention->sp] + fp_offset +
						   8 * i,
					   8, &saved[i]))
				return false;
		if (!memcmp(record, saved, sizeof(record)))
			return values[convention->sp] + fp_offset <
			       values[convention->fp];
	}
	return false;
}

static enum op_step_result step(struct position *at)
{
	struct op_walk *walk = at->walk;
	struct op_walk_site *site = &at->site;

	if (site->rule.kind >= OP_RULE_SIGNAL && ++at->signals > MAX_SIGNALS)
		return OP_STEP_INVALID;
	if (at->sp_is_vague &&
	    !(site->rule.kind == OP_RULE_SAVED_CONTEXT ?
		      find_context(at) :
		      op_hang_on_frame_pointer(&walk->cpu->convention,
					       &site->rule)))
		return OP_STEP_INVALID;
	at->sp_is_vague = site->rule.flags & OP_RULE_HIDES_SP;
	at->is_return = site->rule.kind < OP_RULE_SIGNAL;
	if (site->rule.kind == OP_RULE_SAVED_CONTEXT)
		return restore_context(at);
	if (site->rule.kind == OP_RULE_COMPACT)
		return op_step(&walk->cpu->convention, &site->rule, at->stack,
			       &walk->registers);
	return site->row ? op_cfi_step(walk->cpu, site->row, at->stack,
				       &walk->registers) :
			   OP_STEP_INVALID;
}

/* Each step waits for the memory that the one before points to, unless fetched.
 */
static void follow_trail(const struct position *at)
{
	struct op_walk_trail *trail = at->walk->trail;

	/* The innermost frames are new each time. */
	for (size_t offset = 0; offset < NEW_FRAMES_SIZE; offset += CACHE_LINE)
		op_stack_copy_prefetch(at->stack.copy, offset);
	for (size_t i = 0; i < trail->count; i++) {
		uint64_t top = op_stack_offset(at->stack, trail->frames[i], 0);

		op_stack_copy_prefetch(at->stack.copy, top - 8);
		op_stack_copy_prefetch(at->stack.copy, top - SAVED_SIZE);
	}
	trail->count = 0;
}

static void leave_trail(const struct op_walk *walk)
{
	struct op_walk_trail *trail = walk->trail;

	if (trail && trail->count < OP_COUNT_OF(trail->frames))
		trail->frames[trail->count++] =
			walk->registers.values[walk->cpu->convention.sp];
}

/* After a step from @sp. Registers are saved at either end of a frame. */
static void note_large_frame(const struct position *at, uint64_t sp)
{
	enum {
		PAGE = 4096,
		ENDS = 1024,
		LARGE = 4 * PAGE
	};
	struct op_walk *walk = at->walk;
	const struct op_rule *rule = &at->site.rule;
	uint64_t cfa = walk->registers.values[walk->cpu->convention.sp];

	if (cfa - sp < LARGE || rule->kind != OP_RULE_COMPACT)
		return;
	uint64_t start = (sp + ENDS + PAGE - 1) / PAGE * PAGE;
	uint64_t size = (cfa - ENDS) / PAGE * PAGE - start;

	for (int i = 0; i < walk->cpu->convention.saved_count; i++)
		if (rule->saved[i] != OP_UNKNOWN &&
		    cfa + rule->saved[i] - start < size)
			return;
	if (size > walk->large_frame.size)
		walk->large_frame = (struct op_large_frame){
			start, size, cfa + rule->saved[OP_SAVED_RETURN],
			walk->registers.pc
		};
}

/* A frame pointer that leads nowhere was none. */
static enum op_walk_end end_after_rule(unsigned int flags)
{
	return flags & OP_RULE_INFERRED ? OP_WALK_NO_RULE : OP_WALK_INVALID;
}

/* The kernel sees no code, so it takes any word with a rule for a return. */
static bool is_plain_call(const struct op_walk_site *site)
{
	return site->kind != OP_SITE_IMAGE ||
	       (site->rule.flags & OP_RULE_ENDS_CALL &&
		site->rule.kind < OP_RULE_SIGNAL);
}

/* Add those of the kernel's frames that are right, and say if that is all. */
static struct op_error *check_begun(struct position *at,
				    struct op_numbers *frames, bool *ret)
{
	struct op_walk *walk = at->walk;
	const uint64_t *addresses = (const void *)(walk->begun + 1);
	size_t first = frames->count;
	uint64_t fingerprint = 0;

	*ret = true;
	OP_TRY(op_vector_reserve(frames, walk->begun->count));
	for (size_t i = 0; i < walk->begun->count; i++) {
		OP_TRY(i ? find(at, addresses[i], true, &at->site) :
			   walk->host->locate(walk->host->context, addresses[0],
					      &at->site));
		fingerprint = op_fingerprint(fingerprint, at->site.place);
		*ret &= at->site.kind != OP_SITE_NO_CODE &&
			(!i || is_plain_call(&at->site));
		if (*ret)
			frames->items[frames->count++] = at->site.frame;
		at->met_dead_end |= *ret && at->site.hides_caller;
		*ret &= !at->met_dead_end;
	}
	walk->was_misled = fingerprint != walk->begun->fingerprint;
	if (walk->was_misled)
		frames->count = OP_MIN(frames->count, first + 1);
	*ret &= !walk->was_misled;
	return NULL;
}

/* Leaves @at where the kernel handed over, or else at no code. */
static struct op_error *
take_over(struct position *at, struct op_numbers *frames, enum op_walk_end *ret)
{
	struct op_walk *walk = at->walk;
	const struct op_kernel_walk *begun = walk->begun;
	bool is_right;

	OP_TRY(check_begun(at, frames, &is_right));
	at->site.kind = OP_SITE_NO_CODE;
	if (frames->count > walk->max_frames) {
		frames->count = walk->max_frames;
		*ret = OP_WALK_TOO_DEEP;
	} else if (at->met_dead_end && !walk->was_misled) {
		*ret = OP_WALK_NO_RULE;
	} else if (!is_right) {
		*ret = walk->was_misled ? OP_WALK_NO_PROCESS : OP_WALK_INVALID;
	} else if (begun->end == OP_KERNEL_WALK_WHOLE) {
		*ret = OP_WALK_WHOLE;
	} else {
		*ret = end_after_rule(begun->last_flags);
		walk->registers = begun->registers;
		at->is_return = true;
		at->sp_is_vague = begun->last_flags & OP_RULE_HIDES_SP;
		if (begun->end >= OP_KERNEL_WALK_NEEDS_RULE)
			return find_next(at);
	}
	return NULL;
}

struct op_error *op_walk(struct op_walk *walk, struct op_numbers *frames,
			 enum op_walk_end *ret)
{
	struct position at = { .walk = walk, .stack = walk->stack };
	bool is_root = walk->in_kernel && walk->cpu->is_on_new_stack &&
		       walk->cpu->is_on_new_stack(&walk->registers);

	*ret = OP_WALK_INVALID;
	if (walk->trail)
		follow_trail(&at);
	OP_TRY(!is_root && walk->begun && walk->begun->count ?
		       take_over(&at, frames, ret) :
		       find_first(&at, &is_root));
	while (at.site.kind != OP_SITE_NO_CODE) {
		if (frames->count >= walk->max_frames) {
			*ret = OP_WALK_TOO_DEEP;
			break;
		}
		OP_TRY(op_vector_push(frames, at.site.frame));
		OP_TRY(settle_rule(&at));
		if (is_root || at.site.rule.kind == OP_RULE_ROOT ||
		    at.site.rule.kind == OP_RULE_NONE) {
			*ret = is_root || at.site.rule.kind ? OP_WALK_WHOLE :
							      OP_WALK_NO_RULE;
			break;
		}
		*ret = end_after_rule(at.site.rule.flags);
		uint64_t sp = walk->registers.values[walk->cpu->convention.sp];
		enum op_step_result result = step(&at);

		if (result == OP_STEP_BEYOND_COPY)
			*ret = OP_WALK_BEYOND_COPY;
		if (result != OP_STEP_DONE)
			break;
		note_large_frame(&at, sp);
		leave_trail(walk);
		OP_TRY(find_next(&at));
	}
	return NULL;
}

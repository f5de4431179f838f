/* op_walk.bpf.h: walk the current task's user stack by the rules taught. */
#ifndef OP_WALK_BPF_H
#define OP_WALK_BPF_H
#include "libop/unwind/bpf/op_hand_over.bpf.h"

static const struct op_convention native = OP_NATIVE_CONVENTION;

/* These two are not static, so that the verifier goes through each once. */
int op_find_mapping(const struct op_taught_space *space, uint64_t address,
		    struct op_taught_mapping *ret);
int op_find_rule(struct op_workspace *work, uint64_t place, uint32_t block_bits,
		 uint32_t use);

__noinline int op_find_mapping(const struct op_taught_space *space,
			       uint64_t address, struct op_taught_mapping *ret)
{
	uint64_t at = 0;

	if (!space || !ret)
		return false;
#pragma unroll
	for (int step = OP_TAUGHT_MAPPINGS / 2; step; step /= 2)
		if (at + step < space->count &&
		    space->mappings[at + step].start <= address)
			at += step;
	*ret = space->mappings[at];
	return op_mapping_covers(ret, address);
}

__noinline int op_find_rule(struct op_workspace *work, uint64_t place,
			    uint32_t block_bits, uint32_t use)
{
	uint32_t first = op_rule_slot(place, block_bits);

	for (uint32_t i = 0; work && i < OP_RULE_PROBES; i++) {
		uint32_t slot = (first + i) % OP_TAUGHT_RULES;
		struct op_taught_rule *taught =
			bpf_map_lookup_elem(&op_rules, &slot);

		if (!taught || !taught->start)
			break;
		if (!op_rule_covers(taught, place, use))
			continue;
		if (taught->used != work->now)
			taught->used = work->now;
		work->taught = *taught;
		asm volatile("" ::: "memory");
		return op_rule_covers(&work->taught, place, use) &&
		       work->taught.check == op_rule_check(&work->taught);
	}
	return false;
}

static __always_inline long end_walk(struct op_workspace *work,
				     enum op_kernel_walk_end end)
{
	work->walk.end = end;
	return 1;
}

/* Where generated code was interrupted, only its bytes can tell the rule. */
static __always_inline bool choose_rule(const struct op_walking *walking,
					uint64_t place, bool is_call)
{
	struct op_workspace *work = walking->work;
	uint32_t use = is_call ? OP_FOR_CALLS : OP_FOR_INTERRUPTED;

	if (work->mapping.image != OP_GENERATED_CODE)
		return op_find_rule(work, place, OP_WIDE_BLOCK_BITS, use) ||
		       op_find_rule(work, place, OP_NARROW_BLOCK_BITS, use);
	work->taught.rule = walking->cpu->generated;
	return is_call;
}

/* Returns whether @call could be filled in; otherwise the walk has ended. */
static __always_inline bool look_up(const struct op_walking *walking,
				    bool is_call, struct op_met_call *call)
{
	struct op_workspace *work = walking->work;
	struct op_taught_mapping *mapping = &work->mapping;
	uint64_t address = work->address;

	if (!op_mapping_covers(mapping, address) &&
	    !op_find_mapping(walking->space, address, mapping))
		return !end_walk(work, OP_KERNEL_WALK_NEEDS_MAPPING);
	uint64_t place = op_code_place(
		mapping->image, address - mapping->start + mapping->offset);

	if (!choose_rule(walking, place, is_call))
		return !end_walk(work, OP_KERNEL_WALK_NEEDS_RULE);
	call->address = is_call ? address : 0;
	call->edition = work->edition;
	call->place = place;
	call->rule = work->taught.rule;
	return true;
}

static __always_inline long step_to_caller(const struct op_walking *walking,
					   struct op_met_call *call)
{
	struct op_workspace *work = walking->work;
	struct op_rule *rule = &call->rule;
	struct op_kernel_walk *walk = &work->walk;
	bool sp_is_vague = walk->last_flags & OP_RULE_HIDES_SP;

	walk->last_flags = rule->flags;
	if (rule->kind == OP_RULE_ROOT)
		return end_walk(work, OP_KERNEL_WALK_WHOLE);
	/* The rule is about to be changed, for this once. */
	if (sp_is_vague)
		call->address = 0;
	if ((sp_is_vague && !op_hang_on_frame_pointer(&native, rule)) ||
	    op_step(&native, rule, (struct op_stack_view){ &work->window },
		    &walk->registers) != OP_STEP_DONE)
		return end_walk(work, OP_KERNEL_WALK_STOPPED);
	walk->registers.pc &= walking->cpu->address_mask;
	work->address = walk->registers.pc - 1;
	return 0;
}

static long add_frame(uint32_t index, struct op_walking *walking)
{
	struct op_workspace *work = walking->work;
	struct op_kernel_walk *walk = &work->walk;
	uint64_t address = work->address;
	struct op_met_call *call =
		&walking->met->items[op_fingerprint(0, address) >>
				     (64 - OP_MET_CALL_BITS)];

	if (index > walking->cpu->max_frames)
		return end_walk(work, OP_KERNEL_WALK_STOPPED);
	if ((!index || call->address != address ||
	     call->edition != work->edition) &&
	    !look_up(walking, index, call))
		return 1;
	work->frames[index % OP_KERNEL_WALK_FRAMES] = address;
	walk->count = index + 1;
	walk->fingerprint = op_fingerprint(walk->fingerprint, call->place);
	return step_to_caller(walking, call);
}

static __always_inline struct op_taught_space *
find_space(struct op_workspace *work, const struct task_struct *task)
{
	struct op_space_id *id = &work->walk.space;

	id->program = op_fingerprint(
		op_fingerprint(task->group_leader->start_time, task->tgid),
		task->self_exec_id);
	id->code_pages = task->mm->exec_vm;
	for (uint32_t i = 0; i < OP_SPACE_PROBES; i++) {
		uint32_t slot = op_space_slot(id->program) + i;
		struct op_taught_space *space =
			bpf_map_lookup_elem(&op_spaces, &slot);

		if (!space || space->id.program != id->program ||
		    space->id.code_pages != id->code_pages)
			continue;
		if (space->used != work->now)
			space->used = work->now;
		/* Rules are looked up again now and then, to show their use. */
		work->edition = space->edition + work->now / OP_MET_SECONDS;
		return space;
	}
	return NULL;
}

static __always_inline void begin_walk(struct op_workspace *work,
				       struct task_struct *task, bool in_kernel)
{
	struct op_kernel_walk *walk = &work->walk;

	bpf_probe_read_kernel(&work->saved, sizeof(work->saved),
			      (const void *)bpf_task_pt_regs(task));
	op_native_load(&work->saved, &walk->registers);
	work->address =
		walk->registers.pc -
		(in_kernel ? op_native_system_call_size(&walk->registers) : 0);
	work->now = op_table_time(bpf_ktime_get_ns());
	work->mapping.start = work->mapping.end = work->window.size = 0;
	walk->fingerprint = walk->count = walk->last_flags = 0;
	walk->skipped_frame = walk->ends_at_root = 0;
}

/**
 * Write the parts for the current @task to this CPU's ring, ahead of the sample
 * that they belong to. A task without a user stack has none.
 */
static __always_inline void op_send_walk(struct op_walking *walking,
					 struct task_struct *task,
					 bool in_kernel)
{
	struct op_workspace *work = walking->work;
	struct op_kernel_walk *walk = &work->walk;

	if (!task->mm || task->flags & (PF_KTHREAD | PF_IO_WORKER))
		return;
	begin_walk(work, task, in_kernel);
	walking->space = find_space(work, task);
	walk->end = walking->space ? OP_KERNEL_WALK_NEEDS_RULE :
				     OP_KERNEL_WALK_NEEDS_MAPPING;
	walking->met = op_only_item(op_met);
	if (walking->space && walking->met)
		bpf_loop(OP_KERNEL_WALK_FRAMES, add_frame, walking, 0);
	uint64_t count = walk->count;
	uint64_t sp = walk->registers.values[native.sp] & ~7ULL;
	bool is_new = walk->end == OP_KERNEL_WALK_NEEDS_MAPPING;

	if (walk->end == OP_KERNEL_WALK_WHOLE)
		op_note_root(work, task, sp);
	else if (walk->end >= OP_KERNEL_WALK_NEEDS_RULE)
		op_plan_hand_over(walking, task, sp);
	work->part.kind = OP_PART_WALK;
	work->part.address = sp;
	op_keep_in_register(count);
	if (count <= OP_KERNEL_WALK_FRAMES &&
	    op_send_part(walking, sizeof(*walk) + count * sizeof(uint64_t)) &&
	    walk->end >= OP_KERNEL_WALK_NEEDS_RULE)
		op_hand_over(walking);
	if (is_new && !bpf_ringbuf_query(&op_doorbell, BPF_RB_AVAIL_DATA))
		bpf_ringbuf_output(&op_doorbell, &is_new, sizeof(is_new),
				   BPF_RB_FORCE_WAKEUP);
}
#endif

/* op_native.h: the registers of a task, on the CPU that we are built for. */
#ifndef OP_NATIVE_H
#define OP_NATIVE_H
#include "libop/unwind/op_conventions.h"

#ifdef OP_FOR_ARM64
#define OP_NATIVE_CONVENTION OP_ARM64_CONVENTION

/* The start of struct pt_regs, which ptrace has made an ABI. */
struct op_saved_registers {
	uint64_t values[32], pc, state;
};

static __always_inline void
op_native_load(const struct op_saved_registers *saved, struct op_registers *ret)
{
	enum {
		IS_32_BIT = 0x10,
		SP_OF_32_BIT = 13
	};

#pragma unroll
	for (int i = 0; i < 32; i++)
		ret->values[i] = saved->values[i];
	if (saved->state & IS_32_BIT)
		ret->values[31] = (uint32_t)saved->values[SP_OF_32_BIT];
	ret->pc = saved->pc;
	ret->known = UINT32_MAX;
}

#define op_native_is_32_bit(saved) ((saved)->state & 0x10)
#define op_native_system_call_size(registers) 0
#define op_native_thread_pointer(task) ((task)->thread.uw.tp_value)
#else
#define OP_NATIVE_CONVENTION OP_X86_64_CONVENTION

struct op_saved_registers {
	uint64_t r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si,
		di, orig_ax, ip, cs, flags, sp;
};

static __always_inline void
op_native_load(const struct op_saved_registers *saved, struct op_registers *ret)
{
	const uint64_t values[] = { saved->ax,	saved->dx,  saved->cx,
				    saved->bx,	saved->si,  saved->di,
				    saved->bp,	saved->sp,  saved->r8,
				    saved->r9,	saved->r10, saved->r11,
				    saved->r12, saved->r13, saved->r14,
				    saved->r15 };

#pragma unroll
	for (int i = 0; i < 16; i++)
		ret->values[i] = values[i];
	ret->pc = saved->ip;
	ret->known = UINT16_MAX;
}

#define op_native_is_32_bit(saved) ((uint16_t)(saved)->cs == 0x23)
#define op_native_system_call_size op_x86_64_system_call_size
#define op_native_thread_pointer(task) ((task)->thread.fsbase)
#endif
#endif

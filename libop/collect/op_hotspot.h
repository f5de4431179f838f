/*
 * op_hotspot.h: what is particular to the code that a JVM compiles. By default
 * it keeps no frame pointer, and mostly leaves an outer frame's in the
 * register. Following that gives a stack that looks whole but lacks callers.
 */
#ifndef OP_HOTSPOT_H
#define OP_HOTSPOT_H
#include "libop/collect/op_live_code.h"
#include "libop/process/op_tasks.h"

#define OP_HOTSPOT_LIBRARY "libjvm.so"

struct op_hotspot_block {
	uint64_t key; /* its address */
};

/** A zeroed one knows nothing yet. No locking. */
struct op_hotspot {
	bool omits_frame_pointer;
	bool met_prologue, met_unreadable;
	OP_TABLE(struct op_hotspot_block) searched;
};

bool op_hotspot_runs_in(const struct op_process *process);

enum op_hotspot_prologue {
	OP_HOTSPOT_NO_PROLOGUE,
	OP_HOTSPOT_FRAMED,
	OP_HOTSPOT_BARE, /* it sets no frame pointer */
};

/** What the 16 bytes at @code begin. Knows x86-64 and arm64. */
enum op_hotspot_prologue op_hotspot_prologue(const unsigned char *code);
/** Look for the prologue of the code at @address. */
struct op_error *op_hotspot_examine(struct op_hotspot *hotspot,
				    const struct op_code_view *code,
				    uint64_t address);
/** After examining. Code that could not be read counts as the default's. */
static inline bool op_hotspot_hides_callers(const struct op_hotspot *hotspot)
{
	return hotspot->omits_frame_pointer ||
	       (hotspot->met_unreadable && !hotspot->met_prologue);
}

/** Have code examined anew, and free the memory. The verdict stays. */
void op_hotspot_forget_code(struct op_hotspot *hotspot);

/**
 * Zero the operands that change while a method stays: the addresses of objects,
 * which the garbage collector moves, and of callees, which are compiled anew.
 */
void op_hotspot_blank_operands(unsigned char *code, size_t size);
#endif

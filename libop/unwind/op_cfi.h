/* op_cfi.h: one row of call frame information, as libdw gives it. */
#ifndef OP_CFI_H
#define OP_CFI_H
#include <elfutils/libdw.h>

#include "libop/unwind/op_cpu.h"

/** The compact form of @row, or else a rule whose kind says what it takes. */
struct op_rule op_cfi_rule(const struct op_cpu *cpu, Dwarf_Frame *row);

/** As op_step(), for any @row. */
enum op_step_result op_cfi_step(const struct op_cpu *cpu, Dwarf_Frame *row,
				struct op_stack_view stack,
				struct op_registers *registers);
#endif

/*
 * op_minidebug.h: MiniDebugInfo, a compressed ELF file in .gnu_debugdata whose
 * symbol table has the functions that .dynsym lacks.
 */
#ifndef OP_MINIDEBUG_H
#define OP_MINIDEBUG_H
#include "libop/image/op_elf.h"

/**
 * Unpack the file within @binary; *@ret is NULL if there is none. Fails if it
 * is damaged, too large or of another build, or if we were built without
 * liblzma.
 */
struct op_error *op_minidebug_open(struct op_elf *binary, struct op_elf **ret);
#endif

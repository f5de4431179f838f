/*
 * What op_disassembler.c calls of libopcodes, which is loaded at first use.
 * Linking it would double the time that every optrace command takes to start.
 */
#include <dis-asm.h>
#include <dlfcn.h>

static void *find(const char *name)
{
	static void *library;

	library = library ?: dlopen(OPCODES_SONAME, RTLD_LAZY);
	return library ? dlsym(library, name) : NULL;
}

#define REAL(name) ((typeof(name) *)find(#name))

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
void init_disassemble_info(struct disassemble_info *info, void *stream,
			   fprintf_ftype print,
			   fprintf_styled_ftype print_styled)
{
	if (REAL(init_disassemble_info))
		REAL(init_disassemble_info)(info, stream, print, print_styled);
}

/* The two below are called only if this has succeeded. */
disassembler_ftype disassembler(enum bfd_architecture architecture, bool big,
				unsigned long machine, bfd *file)
{
	return REAL(disassembler) ?
		       REAL(disassembler)(architecture, big, machine, file) :
		       NULL;
}

void disassemble_init_for_target(struct disassemble_info *info)
{
	REAL(disassemble_init_for_target)(info);
}

void disassemble_free_target(struct disassemble_info *info)
{
	REAL(disassemble_free_target)(info);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

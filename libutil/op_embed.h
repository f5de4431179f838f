/* op_embed.h: a file's bytes as part of the program. */
#ifndef OP_EMBED_H
#define OP_EMBED_H

/**
 * Define the arrays @name and @name_end around the file at @path, which the
 * assembler opens from the top of the build. A NUL follows. The object file
 * must be made to depend on it.
 */
#define OP_EMBED(name, path)                                     \
	__asm__(".pushsection .rodata\n.balign 8\n"              \
		".global " #name ", " #name "_end\n" #name ":\n" \
		".incbin \"" path "\"\n" #name "_end:\n.byte 0\n.popsection")
#endif

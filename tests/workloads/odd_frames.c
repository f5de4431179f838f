/* odd_frames: generated code, wrong unwind tables and false stacks, for x86. */
#include <sys/mman.h>

#include "scenes.h"

#if defined(__x86_64__) || defined(__i386__)
/* The assembly is written once for both. ODD(name, body) takes no arguments. */
#ifdef __x86_64__
#define SP "%rsp"
#define BP "%rbp"
#define AX "%rax"
#define BX "%rbx"
#define WORD "8"
#define ARGUMENT "%rdi"
#else
#define SP "%esp"
#define BP "%ebp"
#define AX "%eax"
#define BX "%ebx"
#define WORD "4"
#define ARGUMENT "4(%esp)"
#endif

#define LOOP(rounds) "mov $" #rounds ", %ecx; 1: dec %ecx; jnz 1b;"
#define ENTER "push " BP "; mov " SP ", " BP ";"

/* Defines the function @name, and the scene that calls it. */
#define ODD(name, body)                                                  \
	void name(void *);                                               \
	__asm__(".pushsection .text; .type " #name ", @function;" #name  \
		":" body ".size " #name ", . - " #name "; .popsection"); \
	FRAME void with_##name(void)                                     \
	{                                                                \
		name(garbage());                                         \
	}

/* A function whose table is wrong, as @lie says, while it loops. */
#define LIAR(name, lie)                                      \
	ODD(name, ".cfi_startproc; .cfi_remember_state;" lie \
		  ";" LOOP(300000) ".cfi_restore_state; ret; .cfi_endproc;")

/* The middle of some noise, and of pointers to code that follows no call. */
static void *garbage(void)
{
	static uintptr_t words[16384];

	for (int i = 8192; i < 8192 + 64; i++)
		words[i] = between(0, 2) ? (uintptr_t)between(0, INT64_MAX) :
					   (uintptr_t)spin + 1;
	return &words[8192];
}

LIAR(no_progress, ".cfi_def_cfa_offset 0")
LIAR(downwards, ".cfi_def_cfa_offset -64")
LIAR(far_away, ".cfi_def_cfa_offset 0x7ffffff0")
LIAR(misaligned, ".cfi_def_cfa_offset " WORD " + 1")
LIAR(no_such_register, ".cfi_def_cfa_register 1000")
/* DW_CFA_def_cfa_expression: a DW_OP_skip to itself; a division by zero. */
LIAR(endless_expression, ".cfi_escape 0x0f, 3, 0x2f, 0xfd, 0xff")
LIAR(dividing_by_zero, ".cfi_escape 0x0f, 3, 0x31, 0x30, 0x1b")
LIAR(empty_expression, ".cfi_escape 0x0f, 1, 0x22")

/* A signal frame whose interrupted frame is itself. */
ODD(own_caller, ".cfi_startproc; .cfi_signal_frame; .cfi_def_cfa_offset 0;"
		".cfi_return_column 0; .cfi_same_value 0; call 2f; 2: pop " AX
		";" LOOP(300000) "ret; .cfi_endproc;")

/* Without a table, its saved frame pointer leads back to its own frame. */
ODD(frame_loop,
    ENTER "push " BP "; push $0; push $0; mov " SP ", " BP "; mov " BP ", (" BP
	  ");" LOOP(300000) "add $3 * " WORD ", " SP "; pop " BP "; ret;")

/* Its table does not tell that it has moved to its argument. */
ODD(false_stack, ".cfi_startproc; mov " ARGUMENT ", " AX "; xchg " AX ", " SP
		 ";" LOOP(300000) "mov " AX ", " SP "; ret; .cfi_endproc;")

/* What a JIT compiler makes: frame pointers, but for a leaf. */
extern char jit_outer[], jit_inner[], jit_leaf[], jit_end[];
__asm__(".pushsection .rodata;"
	"jit_outer: mov " ARGUMENT ", " AX ";" ENTER "sub $32, " SP ";"
	"call jit_inner; leave; ret; .balign 16, 0xcc;"
	"jit_inner:" ENTER "push " BX "; sub $32 - " WORD ", " SP ";"
	"mov " AX ", " BX "; call jit_leaf; call *" BX ";"
	"mov -" WORD "(" BP "), " BX "; mov " BP ", " SP "; pop " BP "; ret;"
	".balign 16, 0xcc;"
	"jit_leaf:" LOOP(8) "ret;"
			    "jit_end: .popsection");

static void list(FILE *map, const char *code, const char *start,
		 const char *end, const char *name)
{
	fprintf(map, "%" PRIxPTR " %tx %s\n",
		(uintptr_t)code + (start - jit_outer), end - start, name);
}

static char *generate(void)
{
	char path[64],
		*code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	FILE *map = fopen(path, "w");

	require(map && code != MAP_FAILED, path);
	memcpy(code, jit_outer, jit_end - jit_outer);
	list(map, code, jit_outer, jit_inner, "jit_outer");
	list(map, code, jit_inner, jit_leaf, "jit_inner");
	list(map, code, jit_leaf, jit_end, "jit_leaf");
	fclose(map);
	puts(path);
	return code;
}

FRAME void callback(void)
{
	spin(8);
}

FRAME void generated(void)
{
	static void (*code)(void (*)(void));

	if (!code)
		code = (void (*)(void (*)(void)))generate();
	REPEAT(10000) code(callback);
}

const struct scene scenes[] = {
	SCENE(generated),
	SCENE(with_no_progress),
	SCENE(with_downwards),
	SCENE(with_far_away),
	SCENE(with_misaligned),
	SCENE(with_no_such_register),
	SCENE(with_endless_expression),
	SCENE(with_dividing_by_zero),
	SCENE(with_empty_expression),
	SCENE(with_own_caller),
	SCENE(with_frame_loop),
	SCENE(with_false_stack),
	{},
};
#endif

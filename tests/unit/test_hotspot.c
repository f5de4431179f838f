#include "libop/collect/op_hotspot.h"
#include "libutil/op_file.h"
#include "tests/unit/unit.h"

TEST(only_what_a_jvm_patches_is_blanked)
{
	/* movabs $object,%r10; add %rax,%rbx; call callee; mov $narrow,%esi,
	 * cut short */
	unsigned char code[] = "\x49\xba\xe8\2\3\4\5\6\7\xb8"
			       "\x48\x01\xc3"
			       "\xe8\1\2\3\4"
			       "\xbe\1\2";
	const unsigned char expected[] = "\x49\xba\0\0\0\0\0\0\0\0"
					 "\x48\x01\xc3"
					 "\xe8\0\0\0\0"
					 "\xbe\0\2";

	op_hotspot_blank_operands(code, sizeof(code) - 2);
	ck_assert_mem_eq(code, expected, sizeof(code));
}

static enum op_hotspot_prologue prologue_of_arm64(const char *source)
{
	op_auto(vector) struct op_buffer code = {};

	unit_shell("echo '%s; .fill 16' | aarch64-linux-gnu-as -o code.o && "
		   "aarch64-linux-gnu-objcopy -O binary code.o code",
		   source);
	assert_ok(op_read_file(AT_FDCWD, "code", 4096, &code));
	return op_hotspot_prologue(code.items);
}

TEST(a_method_on_arm64_tells_whether_it_keeps_a_frame_pointer)
{
	static const struct {
		const char *source;
		enum op_hotspot_prologue expected;
	} cases[] = {
		{ "sub sp,sp,#48; stp x29,x30,[sp,#32]; ldr x0,[x1]",
		  OP_HOTSPOT_BARE },
		{ "sub sp,sp,#48; stp x29,x30,[sp,#32]; add x29,sp,#32",
		  OP_HOTSPOT_FRAMED },
		{ "sub sp,sp,#16; stp x29,x30,[sp]; mov x29,sp",
		  OP_HOTSPOT_FRAMED },
		{ "sub sp,sp,#512; stp x29,x30,[sp,#496]; nop",
		  OP_HOTSPOT_BARE },
		{ "stp x29,x30,[sp,#-16]!; sub sp,sp,#1024", OP_HOTSPOT_BARE },
		/* Stubs begin so, whatever the JVM was told. */
		{ "stp x29,x30,[sp,#-16]!; mov x29,sp; sub sp,sp,#1024",
		  OP_HOTSPOT_NO_PROLOGUE },
		{ "sub sp,sp,#48; stp x29,x30,[sp]; nop",
		  OP_HOTSPOT_NO_PROLOGUE },
	};

	for (size_t i = 0; i < OP_COUNT_OF(cases); i++)
		ck_assert_msg(prologue_of_arm64(cases[i].source) ==
				      cases[i].expected,
			      "%s", cases[i].source);
}

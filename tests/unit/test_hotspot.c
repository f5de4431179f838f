#include "libop/collect/op_hotspot.h"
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

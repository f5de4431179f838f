/*
 * plugin: a library whose run() shares its time 75/25 between two static
 * functions. They follow an exported label that has no size.
 */
#include "workload.h"

#ifdef LABEL
__asm__(".text\n.globl label\nlabel: nop");
#endif

DEFINE_BURNER(major_part)
DEFINE_BURNER(minor_part)

void run(int64_t nanoseconds)
{
	print_truth("major_part", major_part(nanoseconds / 4 * 3));
	print_truth("minor_part", minor_part(nanoseconds / 4));
}

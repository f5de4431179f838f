/* Lines and inlined calls for made-up samples in real files. */
#include "tests/unit/lines_support.h"
#include "tests/unit/made_profile.h"

#define ID "5f3a09c15f3a09c1"

/* Samples at "spot" in outer(), for an image whose addresses count from @base.
 */
static struct made_samples at_spot(const char *path, uint64_t base)
{
	uint64_t outer = image_address(path, "outer");

	return (struct made_samples){
		.samples = 3,
		.id = ID,
		.names = OP_NAMES_RUNTIME,
		.function = "outer",
		.start = outer - base,
		.offset = image_address(path, "spot") - outer,
	};
}

static void assert_lines_and_inlines(struct made_samples samples)
{
	made_segment((struct made_run){},
		     (struct made_samples[]){ samples, {} });
	assert_report("-dgn -p . | tr -s ' ' | sed 's/^ *[0-9a-f]* //'",
		      "3 100.000 lib.c:7 outer\n"
		      "3 100.000 inner.h:3\n");
	assert_report("--tree --inline -gn -p . | tr -s ' '",
		      "3 100.000 0 0 lib.c:7 outer\n"
		      "3 100.000 0 0 lib.c:4 middle (inlined)\n"
		      "3 100.000 3 100.000 inner.h:3 inner (inlined)\n");
}

TEST(kernel_gets_lines_and_inlines_from_its_vmlinux)
{
	lines_build("gcc -O2 -g");
	unit_write_text("head.s", ".text\n.fill 256\n.globl _stext\n_stext:\n");
	unit_shell(
		"gcc -c head.s && ld -z noexecstack -e outer --build-id=0x" ID
		" -Ttext=0x81000000 head.o other.o lib.o -o vmlinux");
	struct made_samples samples =
		at_spot("vmlinux", image_address("vmlinux", "_stext"));

	samples.image = OP_PATH_KALLSYMS;
	samples.kind = OP_IMAGE_KERNEL;
	assert_lines_and_inlines(samples);
}

TEST(module_gets_lines_and_inlines_from_its_file)
{
	lines_build("gcc -O2 -g");
	unit_shell("ld -r --build-id=0x" ID " other.o lib.o -o gear.ko");
	struct made_samples samples = at_spot("gear.ko", 0);

	samples.image = "gear";
	samples.kind = OP_IMAGE_MODULE;
	assert_lines_and_inlines(samples);
}

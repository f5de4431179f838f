/* opannotate on made-up sessions of small programs for each CPU. */
#include "libutil/op_file.h"
#include "tests/unit/image_support.h"
#include "tests/unit/made_profile.h"

#ifdef HAVE_DISASSEMBLER
#define BLANK "               :"
/* Made-up functions have 0x100 bytes. */
#define FUNCTION(name, code)                                            \
	".balign 256\n.globl " name "\n.type " name ",%function\n" name \
	":\n" code "\n.org " name "+256\n.size " name ",256\n"

static char id[128];

static void build(const char *target, const char *flags, const char *assembly)
{
	unit_write_text("code.s", assembly);
	unit_shell("clang --target=%s -c code.s && ld.lld %s code.o -o mill "
		   "--build-id=sha1",
		   target, flags);
	snprintf(id, sizeof(id), "%s",
		 image_ask("readelf -n mill | sed -n 's/.*Build ID: //p'"));
}

static void build_program(const char *target, const char *assembly)
{
	build(target, "-e 0 -Ttext=0x1000", assembly);
}

static struct made_samples in_grind(uint64_t offset, uint64_t samples)
{
	static char path[4096];

	ck_assert_ptr_nonnull(realpath("mill", path));
	return (struct made_samples){ .samples = samples,
				      .image = path,
				      .id = id,
				      .owner = getuid(),
				      .names = OP_NAMES_COMPLETE,
				      .function = "grind",
				      .start = 0x1000,
				      .offset = offset };
}

/* Both streams of opannotate, which must succeed. Valid until the next call. */
static const char *annotate(const char *arguments)
{
	static struct op_buffer output;
	char program[4096] = "";

	ck_assert_int_gt(
		readlink("/proc/self/exe", program, sizeof(program) - 1), 0);
	*strrchr(program, '/') = '\0';
	unit_shell("'%s/pp/opannotate' --session-dir=data %s >output 2>&1",
		   program, arguments);
	assert_ok(op_read_file(AT_FDCWD, "output", 1 << 20, &output));
	return (const char *)output.items;
}

/* Check's messages cannot hold a whole listing. */
#define assert_lists(output, part)                                         \
	ck_assert_msg(strstr(output, part), "no \"%s\" in: %.2500s", part, \
		      output)

TEST(assembly_has_oprofiles_layout_and_named_targets)
{
	build_program(
		"x86_64-linux",
		FUNCTION(
			"grind",
			"endbr64; 1: sub $1,%edi; jne 1b; call _Z5sievei; kmovd %k0,%eax")
			FUNCTION("_Z5sievei", "ret"));
	made_session(0, in_grind(4, 540), in_grind(7, 360));
	const char *output = annotate("-a");

	assert_lists(output, " * CPU: Mill 9000, speed 2400 MHz (estimated)\n");
	assert_lists(
		output, BLANK
		"0000000000001000 <grind>: /* grind total:    900 100.000 */\n" BLANK
		"    1000:\tendbr64\n"
		"   540 60.0000 :    1004:\tsub    $0x1,%edi\n"
		"   360 40.0000 :    1007:\tjne    1004 <grind+0x4>\n" BLANK
		"    1009:\tcall   1100 <sieve(int)>\n" BLANK
		"    100e:\tkmovd  %k0,%eax\n");
	assert_lists(annotate("-a -D none --objdump-params='-M intel'"),
		     "sub    edi,0x1\n");
	assert_lists(annotate("-a --objdump-params=--show-raw-insn,-Mintel"),
		     "1004:\t83 ef 01             \tsub    edi,0x1\n");
}

TEST(each_cpu_gets_a_column)
{
	build_program("x86_64-linux", FUNCTION("grind", "nop; nop; ret"));
	struct made_samples other = in_grind(1, 5);

	other.cpu = 1;
	made_session(OP_SEPARATE_CPU, in_grind(0, 3), other);
	assert_lists(annotate("-a"),
		     "     3 100.000       0       0 :    1000:\tnop\n"
		     "     0       0       5 100.000 :    1001:\tnop\n"
		     "                               :    1002:\tret\n");
	assert_lists(annotate("-a -m cpu"), "     3 37.5000 :    1000:\tnop\n");
}

TEST(data_among_code_does_not_swallow_a_sampled_instruction)
{
	/* 0xb8 would take the next four bytes for its operand. */
	build_program(
		"x86_64-linux",
		FUNCTION("grind", "jmp 1f; .byte 0xb8; 1: sub $1,%edi; ret"));
	made_session(0, in_grind(3, 1));
	assert_lists(annotate("-a"),
		     BLANK "    1002:\t.byte\t0xb8\n"
			   "     1 100.000 :    1003:\tsub    $0x1,%edi\n" BLANK
			   "    1006:\tret\n");
}

TEST(an_instruction_entered_with_and_without_its_prefix_shows_both)
{
	build_program("i386-linux",
		      FUNCTION("grind", "lock; incl (%eax); ret"));
	made_session(0, in_grind(0, 1), in_grind(1, 3));
	assert_lists(annotate("-a"), BLANK
		     "00001000 <grind>: /* grind total:      4 100.000 */\n"
		     "     1 25.0000 :    1000:\tlock incl (%eax)\n"
		     "     3 75.0000 :    1001:\tincl   (%eax)\n" BLANK
		     "    1003:\tret\n");
}

TEST(arm64_has_atomics_and_literals)
{
	build_program(
		"aarch64-linux",
		".arch armv8-a+lse\n" FUNCTION(
			"grind",
			"1: ldaddal w0,w0,[x1]; cbnz w0,1b; ret; .word 0xd503201f"));
	made_session(0, in_grind(0, 1));
	assert_lists(annotate("-a"),
		     "     1 100.000 :    1000:\tldaddal\tw0, w0, [x1]\n" BLANK
		     "    1004:\tcbnz\tw0, 1000 <grind>\n" BLANK
		     "    1008:\tret\n" BLANK "    100c:\t.word\t0xd503201f\n");
}

TEST(thumb_is_known_by_mapping_symbols_or_by_bit_0)
{
	static const char expected[] =
		BLANK "    1000:\tldr\tr0, [pc, #0]\t@ (1004 <grind+0x4>)\n"
		      "     1 100.000 :    1002:\tbx\tlr\n" BLANK
		      "    1004:\t.word\t0xe1a00000\n";

	build_program(
		"armv7-linux-gnueabihf",
		".thumb\n" FUNCTION(
			"grind", "ldr r0,1f; bx lr; 1: .fill 60,4,0xe1a00000"));
	made_session(0, in_grind(2, 1));
	assert_lists(annotate("-a"), expected);
	unit_shell("llvm-objcopy --wildcard --strip-symbol='$*' mill");
	assert_lists(annotate("-a"), expected);
}

TEST(another_build_gives_no_code_and_loses_no_sample)
{
	build_program("x86_64-linux", FUNCTION("grind", "nop; ret"));
	made_session(0, in_grind(0, 1), in_grind(1, 3));
	unit_shell("mkdir kept && mv mill kept");
	build_program("x86_64-linux", FUNCTION("grind", "hlt; ret"));
	const char *output = annotate("-a");

	assert_lists(
		output,
		"     1 25.0000 :    1000:\t(no code)\n     3 75.0000 :    1001:\t(no code)\n");
	assert_lists(output, "opannotate: no code: ");
	assert_lists(output, id);
	assert_lists(annotate("-a -p kept"),
		     "     1 25.0000 :    1000:\tnop\n");
}

TEST(samples_outside_any_function_get_their_instructions)
{
	build_program("x86_64-linux", "nop; hlt; nop; ret");
	struct made_samples first = in_grind(0, 1), last = in_grind(3, 1);

	first.function = last.function = NULL;
	made_session(0, first, last);
	assert_lists(annotate("-a"),
		     "     1 50.0000 :    1000:\tnop\n" BLANK "\t...\n"
		     "     1 50.0000 :    1003:\tret\n");
}

TEST(a_modules_targets_come_from_its_relocations)
{
	build("x86_64-linux", "-r",
	      FUNCTION("grind", "call printk; call cold; movl $here,jiffies+8(%rip); here: ret") ".section .text.unlikely,\"ax\"\n" FUNCTION(
		      "cold", "ret"));
	struct made_samples whole = in_grind(0, 1);

	unit_shell("mv mill mill.ko");
	whole.kind = OP_IMAGE_MODULE;
	whole.image = "mill";
	whole.start = 0;
	struct made_samples patched = whole;

	patched.offset = 2;
	made_session(0, whole, patched);
	assert_lists(
		annotate("-a -p ."),
		"     1 50.0000 :       0:\tcall   <printk>\n"
		"     1 50.0000 :       2:\t(code patched in at run time)\n" BLANK
		"       5:\tcall   100 <cold>\n" BLANK
		"       a:\tmovl   $0x0,0x0(%rip)        # <jiffies+0x8>\n");
}

TEST(control_characters_in_names_are_escaped)
{
	build_program("x86_64-linux", FUNCTION("grind", "1: jmp 1b"));
	struct made_samples samples = in_grind(0, 1);

	samples.function = "\033[2Jgrind";
	made_session(0, samples);
	const char *output = annotate("-a");

	assert_lists(output, "jmp    1000 <\\x1b[2Jgrind>\n");
	ck_assert_ptr_null(strchr(output, '\033'));
}
#endif

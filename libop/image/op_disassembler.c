/*
 * Built on libopcodes, the only library in Debian 12 that decodes all of libc
 * on both x86-64 (AVX-512) and arm64 (atomics, SVE, memory tagging).
 */
#include "libop/image/op_disassembler.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

/* Options that change the spelling, and never what the bytes mean. */
static const struct known_option {
	const char *name;
	uint16_t machine; /* EM_386 stands for x86-64 too */
} known_options[] = {
	{ "att", EM_386 },
	{ "intel", EM_386 },
	{ "att-mnemonic", EM_386 },
	{ "intel-mnemonic", EM_386 },
	{ "suffix", EM_386 },
	{ "aliases", EM_AARCH64 },
	{ "no-aliases", EM_AARCH64 },
	{ "reg-names-raw", EM_ARM },
	{ "reg-names-gcc", EM_ARM },
	{ "reg-names-std", EM_ARM },
	{ "reg-names-apcs", EM_ARM },
};

static uint16_t machine_of_option(const char *name)
{
	for (size_t i = 0; i < OP_COUNT_OF(known_options); i++)
		if (!strcmp(known_options[i].name, name))
			return known_options[i].machine;
	return EM_NONE;
}

bool op_disassembler_knows(const char *option)
{
	return machine_of_option(option) != EM_NONE;
}

#ifdef HAVE_DISASSEMBLER
#include <dis-asm.h>

static const struct cpu {
	uint16_t machine;
	enum bfd_architecture architecture;
	unsigned long variant;
} cpus[] = {
	{ EM_X86_64, bfd_arch_i386, bfd_mach_x86_64 },
	{ EM_386, bfd_arch_i386, bfd_mach_i386_i386 },
	{ EM_AARCH64, bfd_arch_aarch64, bfd_mach_aarch64 },
	{ EM_ARM, bfd_arch_arm, bfd_mach_arm_unknown },
};

struct op_disassembler {
	disassemble_info info;
	disassembler_ftype decode;
	uint16_t machine;
	bool big_data;
	char options[128], thumb_options[160];
	struct op_instruction *instruction; /* that is being decoded */
};

static void append(struct op_instruction *to, const char *text, size_t length)
{
	length = OP_MIN(length, sizeof(to->text) - 1 - to->length);
	memcpy(to->text + to->length, text, length);
	to->length += length;
	to->text[to->length] = '\0';
}

/* Most pieces need no formatting, which would cost as much as the decoding. */
static void append_formatted(struct op_instruction *to, const char *format,
			     va_list arguments)
{
	char buffer[sizeof(to->text)];
	const char *text = buffer;
	size_t limit = sizeof(buffer);

	if (!strcmp(format, "%.*s")) {
		limit = va_arg(arguments, int);
		text = va_arg(arguments, const char *);
	} else if (!strcmp(format, "%s")) {
		text = va_arg(arguments, const char *);
	} else {
		vsnprintf(buffer, sizeof(buffer), format, arguments);
	}
	append(to, text, strnlen(text, limit));
}

OP_PRINTF(2) static int print(void *stream, const char *format, ...)
{
	struct op_disassembler *self = stream;
	va_list arguments;

	va_start(arguments, format);
	append_formatted(self->instruction, format, arguments);
	va_end(arguments);
	return 0;
}

OP_PRINTF(3)
static int print_styled(void *stream, enum disassembler_style style,
			const char *format, ...)
{
	struct op_disassembler *self = stream;
	va_list arguments;

	(void)style;
	va_start(arguments, format);
	append_formatted(self->instruction, format, arguments);
	va_end(arguments);
	return 0;
}

static void print_address(bfd_vma address, disassemble_info *info)
{
	struct op_disassembler *self = info->stream;
	struct op_instruction *instruction = self->instruction;

	instruction->target = address;
	instruction->target_begin = instruction->length;
	print(self, "%" PRIx64, instruction->target);
	instruction->target_end = instruction->length;
}

static void choose_options(struct op_disassembler *self,
			   const struct op_texts *options)
{
	uint16_t family = self->machine == EM_X86_64 ? EM_386 : self->machine;

	/* The library keeps its options, so each default must be spelled out.
	 */
	snprintf(self->options, sizeof(self->options), "%s",
		 family == EM_ARM ? "no-force-thumb,reg-names-gcc" :
		 family == EM_386 ? "att" :
				    "aliases");
	op_for_each (option, options) {
		size_t used = strlen(self->options);

		if (machine_of_option(*option) == family &&
		    used + strlen(*option) + 2 <= sizeof(self->options))
			stpcpy(stpcpy(self->options + used, ","), *option);
	}
	stpcpy(stpcpy(self->thumb_options, self->options),
	       family == EM_ARM ? ",force-thumb" : "");
}

static bool has_big_endian_code(const Elf64_Ehdr *header)
{
	return header->e_ident[EI_DATA] == ELFDATA2MSB &&
	       header->e_machine == EM_ARM && !(header->e_flags & EF_ARM_BE8);
}

static struct op_error *choose_cpu(struct op_disassembler *self, bool big)
{
	const struct cpu *cpu = cpus;

	while (cpu->machine != self->machine)
		if (++cpu == cpus + OP_COUNT_OF(cpus))
			return op_error_new(
				OP_ERROR_MISSING,
				"its CPU (ELF machine %u) is not x86 or ARM",
				self->machine);
	self->info.arch = cpu->architecture;
	self->info.mach = cpu->variant;
	self->info.endian = big ? BFD_ENDIAN_BIG : BFD_ENDIAN_LITTLE;
	self->info.endian_code = self->info.endian;
	self->decode = disassembler(cpu->architecture, big, cpu->variant, NULL);
	if (self->decode)
		return NULL;
	return op_error_hint(
		op_error_new(OP_ERROR_MISSING,
			     "this build decodes only its own CPU's code"),
		"install binutils-multiarch-dev and build opscope again");
}

struct op_error *op_disassembler_open(const Elf64_Ehdr *header,
				      const struct op_texts *options,
				      struct op_disassembler **ret)
{
	op_auto(free) struct op_disassembler *self = calloc(1, sizeof(*self));

	if (!self)
		return op_error_nomem();
	self->machine = header->e_machine;
	self->big_data = header->e_ident[EI_DATA] == ELFDATA2MSB;
	init_disassemble_info(&self->info, self, print, print_styled);
	self->info.print_address_func = print_address;
	OP_TRY(choose_cpu(self, has_big_endian_code(header)));
	choose_options(self, options);
	disassemble_init_for_target(&self->info);
	*ret = op_take(&self);
	return NULL;
}

void op_disassembler_close(struct op_disassembler *disassembler)
{
	if (disassembler)
		disassemble_free_target(&disassembler->info);
	free(disassembler);
}

static void start_instruction(struct op_instruction *instruction)
{
	instruction->target_begin = instruction->target_end = 0;
	instruction->length = 0;
	instruction->text[0] = '\0';
}

static void decode_data(struct op_disassembler *self, const uint8_t *bytes,
			uint64_t address, size_t left)
{
	bool words = self->machine == EM_ARM || self->machine == EM_AARCH64;
	int size = words && left >= 4 && address % 4 == 0 ? 4 :
		   words && left >= 2 && address % 2 == 0 ? 2 :
							    1;
	uint32_t value = 0;

	for (int i = 0; i < size; i++)
		value = value << 8 | bytes[self->big_data ? i : size - 1 - i];
	start_instruction(self->instruction);
	print(self, ".%s\t0x%0*" PRIx32,
	      size == 4 ? "word" :
	      size == 2 ? "short" :
			  "byte",
	      2 * size, value);
	self->instruction->size = size;
	self->instruction->is_code = false;
}

static bool decode_code(struct op_disassembler *self, uint64_t address,
			size_t left, enum op_decoding decoding)
{
	struct op_instruction *instruction = self->instruction;

	start_instruction(instruction);
	self->info.disassembler_options = decoding == OP_DECODE_THUMB ?
						  self->thumb_options :
						  self->options;
	int size = self->decode(address, &self->info);

	if (size <= 0 || (size_t)size > left)
		return false;
	while (instruction->length &&
	       instruction->text[instruction->length - 1] == ' ')
		instruction->text[--instruction->length] = '\0';
	instruction->size = size;
	instruction->is_code = instruction->text[0] != '.' &&
			       !strstr(instruction->text, "(bad)") &&
			       !strstr(instruction->text, "<UNDEFINED>");
	return true;
}

void op_disassemble(struct op_disassembler *disassembler,
		    struct op_code_span code, uint64_t address,
		    enum op_decoding decoding, struct op_instruction *ret)
{
	size_t offset = address - code.address, left = code.size - offset;

	disassembler->instruction = ret;
	disassembler->info.buffer = (bfd_byte *)code.bytes;
	disassembler->info.buffer_vma = code.address;
	disassembler->info.buffer_length = code.size;
	if (decoding == OP_DECODE_DATA ||
	    !decode_code(disassembler, address, left, decoding))
		decode_data(disassembler, code.bytes + offset, address, left);
}
#else
struct op_error *op_disassembler_open(const Elf64_Ehdr *header,
				      const struct op_texts *options,
				      struct op_disassembler **ret)
{
	(void)header, (void)options, (void)ret;
	return op_error_hint(
		op_error_new(OP_ERROR_MISSING,
			     "this build has no disassembler"),
		"install binutils-multiarch-dev and build opscope again");
}

void op_disassembler_close(struct op_disassembler *disassembler)
{
	(void)disassembler;
}

void op_disassemble(struct op_disassembler *disassembler,
		    struct op_code_span code, uint64_t address,
		    enum op_decoding decoding, struct op_instruction *ret)
{
	(void)disassembler, (void)code, (void)address, (void)decoding,
		(void)ret;
	abort(); /* none can have been opened */
}
#endif

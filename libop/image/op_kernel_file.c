#include "libop/image/op_kernel_file.h"

#include <ctype.h>
#include <errno.h>
#include <zlib.h>

#include "libop/image/op_elf_parts.h"
#include "libop/image/op_note.h"
#include "libop/image/op_symtab.h"
#include "libutil/op_bytes.h"
#include "libutil/op_file.h"

enum {
	HEAD_SIZE = 1024,
	RELEASE_SIZE = 65, /* as in struct utsname */
	BLOCK_SIZE = 64 << 10,
	MAX_IMAGE_SIZE = 256 << 20,
	/* From the x86 boot protocol: */
	BZIMAGE_SETUP = 0x200,
	BZIMAGE_VERSION_FIELD = 0x20e,
};

enum boot_format {
	BOOT_NONE,
	BOOT_BZIMAGE, /* states its release in its header */
	BOOT_PLAIN, /* the kernel's own bytes, perhaps under gzip */
	BOOT_PACKED, /* shows nothing without being unpacked */
};

struct magic {
	size_t offset;
	char bytes[5];
};

static const struct {
	struct magic magic;
	enum boot_format format;
} boot_formats[] = {
	{ { 0x202, "HdrS" }, BOOT_BZIMAGE },
	{ { 0x38, "ARM\x64" }, BOOT_PLAIN }, /* arm64 Image */
	{ { 0x38, "RSC\x05" }, BOOT_PLAIN }, /* RISC-V Image */
	{ { 0x24, "\x18\x28\x6f\x01" }, BOOT_PACKED }, /* ARM zImage */
	{ { 0x24, "\x01\x6f\x28\x18" }, BOOT_PACKED }, /* a big-endian one */
	{ { 0x04, "zimg" }, BOOT_PACKED }, /* EFI zboot */
	{ { 0x00, "\x27\x05\x19\x56" }, BOOT_PACKED }, /* uImage */
};

OP_DEFINE_DROP(gz, gzFile, gzclose)

/* zlib passes a file that is not compressed through as it is. */
static gzFile open_unpacked(const char *path)
{
	int fd = op_open_regular(AT_FDCWD, path);
	gzFile file = fd < 0 ? NULL : gzdopen(fd, "r");

	if (!file)
		op_drop_fd(&fd);
	return file;
}

static enum boot_format read_boot_format(gzFile file)
{
	char head[HEAD_SIZE] = "";

	if (!file || gzread(file, head, sizeof(head)) <= 0 ||
	    !memcmp(head, ELFMAG, SELFMAG))
		return BOOT_NONE;
	for (size_t i = 0; i < OP_COUNT_OF(boot_formats); i++) {
		const struct magic *magic = &boot_formats[i].magic;

		if (!memcmp(head + magic->offset, magic->bytes, 4))
			return boot_formats[i].format;
	}
	return BOOT_NONE;
}

static bool has_stext(struct op_elf *elf)
{
	op_auto(symtab) struct op_symtab *table = NULL;

	return !op_failed(op_symtab_open(elf, elf, OP_SYMTAB_KERNEL, &table));
}

static bool is_vmlinux(struct op_elf *elf)
{
	static const char *const kernel_sections[] = { "__ksymtab", "__param",
						       "__ex_table",
						       ".init.text" };
	const GElf_Ehdr *header = op_elf_header(elf);
	GElf_Phdr segment;
	GElf_Shdr section;

	if ((header->e_type != ET_EXEC && header->e_type != ET_DYN) ||
	    op_elf_find_segment(elf, PT_INTERP, &segment))
		return false;
	for (size_t i = 0; i < OP_COUNT_OF(kernel_sections); i++)
		if (op_elf_find_section(elf, kernel_sections[i], &section))
			return true;
	/* No program is linked into the upper half of the address space. */
	if (op_elf_find_segment(elf, PT_LOAD, &segment) &&
	    segment.p_vaddr >> 63)
		return true;
	if (op_starts_with(basename(op_elf_path(elf)), "vmlinux"))
		return true;
	return header->e_type == ET_EXEC && has_stext(elf);
}

bool op_is_kernel_file(const char *path)
{
	op_auto(elf) struct op_elf *elf = NULL;

	if (!op_failed(op_elf_open_path(path, &elf)))
		return is_vmlinux(elf);
	op_auto(gz) gzFile file = open_unpacked(path);

	return read_boot_format(file) != BOOT_NONE;
}

/* Copy the release that starts @text, as in "6.1.0-9 (builder@host) ...". */
static bool parse_release(const char *text, size_t size, char *release)
{
	size_t length = 0;

	while (length < OP_MIN(size, RELEASE_SIZE - 1) &&
	       isgraph((unsigned char)text[length]))
		length++;
	if (!length || length == size || text[length] != ' ' ||
	    !isdigit((unsigned char)*text))
		return false;
	*(char *)mempcpy(release, text, length) = '\0';
	return true;
}

static bool read_bzimage_release(gzFile file, char *release)
{
	char text[RELEASE_SIZE];
	uint16_t field;

	return gzseek(file, BZIMAGE_VERSION_FIELD, SEEK_SET) >= 0 &&
	       gzread(file, &field, sizeof(field)) == sizeof(field) && field &&
	       gzseek(file, BZIMAGE_SETUP + le16toh(field), SEEK_SET) >= 0 &&
	       gzread(file, text, sizeof(text)) > 0 &&
	       parse_release(text,
			     gztell(file) - BZIMAGE_SETUP - le16toh(field),
			     release);
}

static bool find_banner(const char *at, const char *end, char *release)
{
	static const char banner[] = "Linux version ";

	while ((at = memmem(at, end - at, banner, sizeof(banner) - 1))) {
		at += sizeof(banner) - 1;
		if (parse_release(at, end - at, release))
			return true;
	}
	return false;
}

static bool read_banner_release(gzFile file, char *release)
{
	/* Blocks overlap, so that one of them holds the banner whole. */
	const size_t overlap = 2 * (size_t)RELEASE_SIZE;
	op_auto(free) char *block = calloc(1, overlap + BLOCK_SIZE);

	while (block && gztell(file) < MAX_IMAGE_SIZE) {
		int got = gzread(file, block + overlap, BLOCK_SIZE);

		if (got <= 0)
			break;
		if (find_banner(block, block + overlap + got, release))
			return true;
		memmove(block, block + got, overlap);
	}
	return false;
}

static struct op_error *not_a_kernel(const char *path)
{
	return op_error_hint(
		op_error_new(OP_ERROR_DATA, "%s is not a kernel image", path),
		"name a vmlinux, or a boot image such as vmlinuz");
}

static struct op_error *another_build(const char *path, const char *what,
				      const char *found, const char *wanted)
{
	struct op_error *err = op_error_new(
		OP_ERROR_DATA,
		"%s is of another kernel build: its %s is %s, not %s", path,
		what, found, wanted);

	return op_error_hint(err,
			     "name the file of the kernel that is profiled, "
			     "or none: kallsyms gives names too");
}

static struct op_error *check_boot_image(const char *path, const char *release)
{
	op_auto(gz) gzFile file = open_unpacked(path);
	enum boot_format format = read_boot_format(file);
	char found[RELEASE_SIZE];

	if (format == BOOT_NONE)
		return not_a_kernel(path);
	if (!*release || format == BOOT_PACKED)
		return NULL;
	bool known = format == BOOT_BZIMAGE ?
			     read_bzimage_release(file, found) :
			     read_banner_release(file, found);

	if (known && strcmp(found, release) != 0)
		return another_build(path, "release", found, release);
	return NULL;
}

struct op_error *op_kernel_file_check(const char *path, const char *build_id,
				      const char *release)
{
	op_auto(elf) struct op_elf *elf = NULL;
	struct op_error *err = op_elf_open_path(path, &elf);

	if (err && err->kind != OP_ERROR_DATA)
		return err;
	if (op_failed(err))
		return check_boot_image(path, release);
	if (!is_vmlinux(elf))
		return not_a_kernel(path);
	const char *found = op_elf_build_id(elf);

	if (*found && *build_id && strcmp(found, build_id) != 0)
		return another_build(path, "build-id", found, build_id);
	return NULL;
}

char *op_read_build_id_note(const char *path)
{
	op_auto(vector) struct op_buffer bytes = {};
	size_t size;

	if (op_failed(op_read_file(AT_FDCWD, path, OP_MAX_NOTES_SIZE, &bytes)))
		return NULL;
	struct op_notes notes = { .data = bytes.items,
				  .size = bytes.count,
				  .big_endian = BYTE_ORDER == BIG_ENDIAN };
	const unsigned char *id = op_notes_build_id(&notes, &size);

	return id ? op_build_id_text(id, size) : NULL;
}

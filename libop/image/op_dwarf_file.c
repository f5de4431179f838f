#include "libop/image/op_dwarf_file.h"

#include <sys/mman.h>
#include <zstd.h>

#include "libop/image/op_inflate.h"
#include "libutil/op_file.h"
#include "libutil/op_text.h"

enum {
	BLOCK_SIZE = 16 << 10,
	COMPRESS_ZSTD = 2, /* <elf.h> names it from glibc 2.37 on */
	MAX_COMPRESSION_RATIO = 4096,
	MAX_TEXT_SIZE = 1 << 20,
	HUGE_PAGE_SIZE = 2 << 20,
	WORTH_A_THREAD = 512 << 10,
};

static const char *const section_names[OP_DEBUG_SECTIONS] = {
	[OP_DEBUG_INFO] = "info",
	[OP_DEBUG_ABBREV] = "abbrev",
	[OP_DEBUG_ARANGES] = "aranges",
	[OP_DEBUG_LINE] = "line",
	[OP_DEBUG_STR] = "str",
	[OP_DEBUG_LINE_STR] = "line_str",
	[OP_DEBUG_STR_OFFSETS] = "str_offsets",
	[OP_DEBUG_ADDR] = "addr",
	[OP_DEBUG_RANGES] = "ranges",
	[OP_DEBUG_RNGLISTS] = "rnglists",
	[OP_DEBUG_CU_INDEX] = "cu_index",
	[OP_DEBUG_FRAME] = "frame",
};

bool op_dwarf_note(struct op_error **trouble, struct op_error *err)
{
	if (!err)
		return true;
	if (*trouble && err->kind != OP_ERROR_NOMEM) {
		op_error_destroy(err);
		return false;
	}
	op_error_destroy(*trouble);
	*trouble = err;
	return false;
}

bool op_dwarf_damaged(const struct op_dwarf_file *file,
		      enum op_dwarf_section section)
{
	if (*file->trouble)
		return false;
	struct op_error *err = op_error_new(
		OP_ERROR_DATA,
		"%s is damaged or cut short: cannot read its .debug_%s",
		op_elf_path(file->elf), section_names[section]);

	op_dwarf_ok(file, op_error_hint(err, "install or build it again"));
	return false;
}

/* OP_DEBUG_SECTIONS if it is none of ours. */
static enum op_dwarf_section section_named(const char *name)
{
	if (!op_starts_with(name, ".debug_") &&
	    !op_starts_with(name, ".zdebug_"))
		return OP_DEBUG_SECTIONS;
	const char *stem = strchr(name, '_') + 1;
	size_t length = strcspn(stem, ".");

	if (stem[length] && strcmp(stem + length, ".dwo") != 0)
		return OP_DEBUG_SECTIONS;
	for (int i = 0; i < OP_DEBUG_SECTIONS; i++)
		if (!strncmp(stem, section_names[i], length) &&
		    !section_names[i][length])
			return i;
	return OP_DEBUG_SECTIONS;
}

/* Before SHF_COMPRESSED there was .zdebug: "ZLIB" and a big-endian size. */
static bool read_compression(const struct op_dwarf_file *file, bool is_zdebug,
			     struct op_dwarf_bytes *bytes)
{
	bool is_64 = op_elf_header(file->elf)->e_ident[EI_CLASS] == ELFCLASS64;
	unsigned char header[sizeof(Elf64_Chdr)];
	size_t size = is_64 && !is_zdebug ? sizeof(header) : sizeof(Elf32_Chdr);
	struct op_reader reader = op_reader_of(header, size);

	if (bytes->stored < size ||
	    !op_read_at(op_elf_fd(file->elf), header, size, bytes->offset))
		return false;
	bytes->compression = op_dwarf_uint(file, &reader, 4);
	if (is_zdebug) {
		bytes->compression = ELFCOMPRESS_ZLIB;
		bytes->size = bswap_64(op_read_uint(&reader, 8));
	} else {
		op_read_bytes(&reader, is_64 ? 4 : 0);
		bytes->size = op_dwarf_uint(file, &reader, is_64 ? 8 : 4);
	}
	bytes->offset += size;
	bytes->stored -= size;
	return bytes->compression &&
	       bytes->size / MAX_COMPRESSION_RATIO <= bytes->stored;
}

static void add_section(struct op_dwarf_file *file, Elf_Scn *section,
			const GElf_Shdr *header)
{
	const char *name = op_elf_section_name(file->elf, header);
	enum op_dwarf_section kind = section_named(name);

	/* Groups hold type units, which describe no code. */
	if (kind == OP_DEBUG_SECTIONS || header->sh_type == SHT_NOBITS ||
	    header->sh_flags & SHF_GROUP)
		return;
	struct op_dwarf_bytes bytes = { .offset = header->sh_offset,
					.stored = header->sh_size,
					.size = header->sh_size,
					.number = elf_ndxscn(section) };
	bool is_zdebug = name[1] == 'z';

	if (!op_elf_holds(file->elf, bytes.offset, bytes.stored) ||
	    ((is_zdebug || header->sh_flags & SHF_COMPRESSED) &&
	     !read_compression(file, is_zdebug, &bytes)) ||
	    OP_MAX(bytes.size, bytes.stored) > SIZE_MAX / 2)
		op_dwarf_damaged(file, kind);
	else
		file->sections[kind] = bytes;
}

static void find_relocations(struct op_dwarf_file *file)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL;
	     op_elf_next_section(file->elf, &section, &header);) {
		if (header.sh_type != SHT_REL && header.sh_type != SHT_RELA)
			continue;
		for (int i = 0; i < OP_DEBUG_SECTIONS; i++)
			if (file->sections[i].number == header.sh_info)
				file->sections[i].relocations =
					elf_ndxscn(section);
	}
}

static struct op_error *index_code(struct op_dwarf_file *file, uint64_t base)
{
	OP_TRY(op_elf_place_code(file->elf, &file->code));
	for (uint32_t i = 0; i < file->code.count; i++) {
		struct op_code_section *code = &file->code.items[i];

		code->start += base;
		if (code->size)
			OP_TRY(op_vector_push(
				&file->code_order,
				(struct op_sort_entry){ code->start, i }));
	}
	return op_sort(file->code_order.items, file->code_order.count);
}

struct op_dwarf_file *op_dwarf_open(struct op_elf *elf,
				    struct op_error **trouble)
{
	op_auto(dwarf) struct op_dwarf_file *file = calloc(1, sizeof(*file));
	bool is_module = op_elf_header(elf)->e_type == ET_REL;
	GElf_Shdr header;

	if (!file) {
		op_dwarf_note(trouble, op_error_nomem());
		return NULL;
	}
	file->elf = op_elf_hold(elf);
	file->big_endian = op_elf_header(elf)->e_ident[EI_DATA] == ELFDATA2MSB;
	file->trouble = trouble;
	for (Elf_Scn *section = NULL;
	     op_elf_next_section(elf, &section, &header);)
		add_section(file, section, &header);
	if (is_module)
		find_relocations(file);
	if (!op_dwarf_ok(
		    file,
		    index_code(file, is_module ? OP_DWARF_MODULE_BASE : 0)))
		return NULL;
	return op_take(&file);
}

void op_dwarf_close(struct op_dwarf_file *file)
{
	if (!file)
		return;
	if (file->is_unpacking)
		pthread_join(file->unpacker, NULL);
	for (int i = 0; i < OP_DEBUG_SECTIONS; i++) {
		free(file->sections[i].data);
		free(file->sections[i].loaded);
	}
	op_vector_clear(&file->code);
	op_vector_clear(&file->code_order);
	op_vector_clear(&file->units);
	op_elf_close(file->elf);
	free(file);
}

bool op_dwarf_is_code(const struct op_dwarf_file *file, uint64_t address)
{
	size_t after = op_sorted_after(file->code_order.items,
				       file->code_order.count, address);
	if (!after || !address)
		return false;
	const struct op_code_section *code =
		&file->code.items[file->code_order.items[after - 1].item];

	return address - code->start < code->size;
}

static bool read_stored(const struct op_dwarf_file *file,
			const struct op_dwarf_bytes *bytes, uint64_t offset,
			size_t size, void *data)
{
	return op_read_at(op_elf_fd(file->elf), data, size,
			  bytes->offset + offset);
}

/* All of it, since only its end tells whether a stream is intact. */
static bool decompress(const struct op_dwarf_file *file,
		       const struct op_dwarf_bytes *bytes)
{
	op_auto(free) unsigned char *stored = malloc(bytes->stored + 1);
	size_t size = bytes->size;

	if (!stored || !read_stored(file, bytes, 0, bytes->stored, stored))
		return false;
	if (bytes->compression == COMPRESS_ZSTD)
		return ZSTD_decompress(bytes->data, size, stored,
				       bytes->stored) == size;
	return bytes->compression == ELFCOMPRESS_ZLIB &&
	       op_inflate(stored, bytes->stored, bytes->data, size);
}

/* Faults on small pages would cost a quarter of what decompressing does. */
static void *allocate_for_filling(size_t size)
{
	if (size < HUGE_PAGE_SIZE / 2)
		return malloc(size);
	size += -size % HUGE_PAGE_SIZE;
	void *data = aligned_alloc(HUGE_PAGE_SIZE, size);

	if (data)
		madvise(data, size, MADV_HUGEPAGE);
	return data;
}

static void *unpack_info(void *context)
{
	struct op_dwarf_file *file = context;

	return decompress(file, &file->sections[OP_DEBUG_INFO]) ? file : NULL;
}

void op_dwarf_expect_info(struct op_dwarf_file *file)
{
	struct op_dwarf_bytes *info = &file->sections[OP_DEBUG_INFO];

	if (!info->compression || info->relocations || info->data ||
	    info->size < WORTH_A_THREAD)
		return;
	info->data = allocate_for_filling(info->size);
	file->is_unpacking =
		info->data &&
		!pthread_create(&file->unpacker, NULL, unpack_info, file);
	if (!file->is_unpacking)
		free(op_take(&info->data));
}

/* Meanwhile, unpack what nearly every use of a unit goes on to need. */
static bool await_info(struct op_dwarf_file *file)
{
	void *result = NULL;

	op_dwarf_view(file, OP_DEBUG_ABBREV, 0, 1);
	op_dwarf_view(file, OP_DEBUG_LINE, 0, 1);
	op_dwarf_view(file, OP_DEBUG_STR, 0, 1);
	pthread_join(file->unpacker, &result);
	file->is_unpacking = false;
	return result;
}

static bool is_plain(const struct op_dwarf_bytes *bytes)
{
	return !bytes->compression && !bytes->relocations;
}

/* Pages of a plain section that are never loaded take no memory. */
static bool prepare(const struct op_dwarf_file *file,
		    struct op_dwarf_bytes *bytes)
{
	bytes->data = is_plain(bytes) ? malloc(bytes->size) :
					allocate_for_filling(bytes->size);
	if (is_plain(bytes))
		bytes->loaded = calloc(bytes->size / BLOCK_SIZE + 1, 1);
	if (!bytes->data || (is_plain(bytes) && !bytes->loaded))
		return op_dwarf_ok(file, op_error_nomem());
	if (is_plain(bytes))
		return true;
	if (bytes->compression ?
		    !decompress(file, bytes) :
		    !read_stored(file, bytes, 0, bytes->size, bytes->data))
		return false;
	return !bytes->relocations ||
	       op_dwarf_ok(file, op_dwarf_relocate(file, bytes));
}

static bool load(const struct op_dwarf_file *file, struct op_dwarf_bytes *bytes,
		 size_t start, size_t end)
{
	if (!bytes->data && !prepare(file, bytes))
		return false;
	for (size_t at = start - start % BLOCK_SIZE; bytes->loaded && at < end;
	     at += BLOCK_SIZE) {
		bool *loaded = &bytes->loaded[at / BLOCK_SIZE];

		*loaded = *loaded ||
			  read_stored(file, bytes, at,
				      OP_MIN(bytes->size - at, BLOCK_SIZE),
				      bytes->data + at);
		if (!*loaded)
			return false;
	}
	return true;
}

static struct op_reader unreadable(struct op_dwarf_file *file,
				   enum op_dwarf_section section)
{
	file->sections[section].size = 0;
	op_dwarf_damaged(file, section);
	return (struct op_reader){ .failed = true };
}

struct op_reader op_dwarf_view(struct op_dwarf_file *file,
			       enum op_dwarf_section section, uint64_t offset,
			       uint64_t size)
{
	struct op_dwarf_bytes *bytes = &file->sections[section];

	if (offset >= bytes->size)
		return (struct op_reader){ .failed = true };
	size = OP_MIN(size, bytes->size - offset);
	if ((section == OP_DEBUG_INFO && file->is_unpacking &&
	     !await_info(file)) ||
	    !load(file, bytes, offset, offset + size))
		return unreadable(file, section);
	return op_reader_of(bytes->data + offset, size);
}

struct op_reader op_dwarf_borrow(struct op_dwarf_file *file,
				 enum op_dwarf_section section, uint64_t offset,
				 uint64_t size, struct op_buffer *scratch)
{
	struct op_dwarf_bytes *bytes = &file->sections[section];

	if (!is_plain(bytes) || offset >= bytes->size)
		return op_dwarf_view(file, section, offset, size);
	size = OP_MIN(size, bytes->size - offset);
	if (!op_dwarf_ok(file, op_vector_reserve(scratch, size)) ||
	    !read_stored(file, bytes, offset, size, scratch->items))
		return unreadable(file, section);
	return op_reader_of(scratch->items, size);
}

const char *op_dwarf_text_at(struct op_dwarf_file *file,
			     enum op_dwarf_section section, uint64_t offset)
{
	for (size_t size = 256; size <= MAX_TEXT_SIZE; size *= 8) {
		struct op_reader reader =
			op_dwarf_view(file, section, offset, size);
		const char *text =
			reader.failed ? NULL : op_read_string(&reader);
		if (text)
			return text;
	}
	op_dwarf_damaged(file, section);
	return NULL;
}

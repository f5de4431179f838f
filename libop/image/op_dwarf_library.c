#include "libop/image/op_dwarf_library.h"

#include <dlfcn.h>
#include <pthread.h>

#include "libop/image/op_elf_parts.h"

#define LIBRARY "libdw.so.1"
#define NAMES "\0.debug_info\0.debug_abbrev"

enum {
	NAMES_SECTION = 1,
	INFO_SECTION,
	ABBREV_SECTION,
	SECTIONS
};

/* An ELF file with just the sections of a view, holding dummy bytes. */
struct frame {
	Elf32_Ehdr header;
	Elf32_Shdr sections[SECTIONS];
	char names[sizeof(NAMES)];
};

struct op_libdw op_libdw;
static struct frame little_endian_frame, big_endian_frame;
static bool loaded;

static Elf32_Shdr section_header(uint32_t name, uint32_t type)
{
	return (Elf32_Shdr){ .sh_name = name,
			     .sh_type = type,
			     .sh_offset = offsetof(struct frame, names),
			     .sh_size = sizeof(NAMES) };
}

static bool encode(void *items, size_t size, Elf_Type type, int byte_order)
{
	Elf_Data data = { .d_buf = items,
			  .d_type = type,
			  .d_size = size,
			  .d_version = EV_CURRENT };

	return elf32_xlatetof(&data, &data, byte_order);
}

static bool make_frame(struct frame *frame, int byte_order)
{
	*frame = (struct frame){
		.header = { .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3,
					 ELFCLASS32, byte_order, EV_CURRENT },
			    .e_version = EV_CURRENT,
			    .e_shoff = offsetof(struct frame, sections),
			    .e_shentsize = sizeof(Elf32_Shdr),
			    .e_shnum = SECTIONS,
			    .e_shstrndx = NAMES_SECTION },
		.names = NAMES,
	};
	frame->sections[NAMES_SECTION] = section_header(0, SHT_STRTAB);
	frame->sections[INFO_SECTION] = section_header(1, SHT_PROGBITS);
	frame->sections[ABBREV_SECTION] =
		section_header(1 + sizeof(".debug_info"), SHT_PROGBITS);
	return encode(&frame->header, sizeof(frame->header), ELF_T_EHDR,
		      byte_order) &&
	       encode(frame->sections, sizeof(frame->sections), ELF_T_SHDR,
		      byte_order);
}

static void load(void)
{
	void *library = dlopen(LIBRARY, RTLD_LAZY);

	loaded = library && make_frame(&little_endian_frame, ELFDATA2LSB) &&
		 make_frame(&big_endian_frame, ELFDATA2MSB);
#define FIND(name)                                                      \
	op_libdw.name = loaded ? dlsym(library, "dwarf_" #name) : NULL; \
	loaded = op_libdw.name;
	OP_LIBDW_FUNCTIONS(FIND)
}

static bool point_at(Elf *elf, size_t number, struct op_reader bytes)
{
	return op_section_point_at(elf_getscn(elf, number), bytes.at,
				   op_reader_left(&bytes));
}

struct op_error *op_libdw_view_open(struct op_libdw_view *view,
				    struct op_reader info,
				    struct op_reader abbrev, bool big_endian)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct frame *frame =
		big_endian ? &big_endian_frame : &little_endian_frame;

	pthread_once(&once, load);
	if (!loaded)
		return op_error_hint(
			op_error_new(OP_ERROR_MISSING,
				     "source lines need " LIBRARY),
			"install libdw1, which is part of elfutils");
	view->elf = elf_memory((char *)frame, sizeof(*frame));
	if (!point_at(view->elf, INFO_SECTION, info) ||
	    !point_at(view->elf, ABBREV_SECTION, abbrev))
		return op_error_nomem();
	view->dwarf = op_libdw.begin_elf(view->elf, DWARF_C_READ, NULL);
	return NULL;
}

void op_libdw_view_close(struct op_libdw_view *view)
{
	if (view->dwarf)
		op_libdw.end(op_take(&view->dwarf));
	elf_end(op_take(&view->elf));
}

#include "libop/image/op_plt.h"

#include "libop/image/op_elf_layout.h"
#include "libop/image/op_elf_parts.h"
#include "libop/image/op_plt_decode.h"
#include "libop/image/op_relocations.h"
#include "libop/image/op_snapshot.h"
#include "libutil/op_table.h"

enum {
	MAX_PLT_SIZE = 16 << 20,
	GOTS = 2,
};

struct decoded_stub {
	uint64_t start;
	struct op_stub_code code;
};

struct slot {
	uint64_t key; /* its address */
	bool relocated;
	struct op_relocation relocation;
};

struct loader {
	struct op_plt *plt;
	struct op_snapshot bytes;
	OP_VECTOR(struct decoded_stub) stubs;
	OP_TABLE(struct slot) slots;
	uint64_t gots[GOTS]; /* where %ebx may point; linkers differ */
	struct op_symtab_place symbols;
};

static void op_drop_loader(struct loader *loader)
{
	op_snapshot_clear(&loader->bytes);
	op_vector_clear(&loader->stubs);
	op_table_clear(&loader->slots);
}

static uint64_t slot_address(const struct decoded_stub *stub, uint64_t got)
{
	return stub->code.from_got ? (uint32_t)(got + stub->code.slot) :
				     stub->code.slot;
}

static struct op_error *add_stub(struct loader *loader,
				 const struct decoded_stub *stub)
{
	for (int i = 0; i < GOTS; i++) {
		struct slot slot = { .key = slot_address(stub,
							 loader->gots[i]) };
		uint32_t position;

		OP_TRY(op_table_intern(&loader->slots, &slot, &position));
	}
	return op_vector_push(&loader->stubs, *stub);
}

static struct op_error *decode_section(struct loader *loader,
				       const GElf_Shdr *header)
{
	uint16_t machine = op_elf_header(loader->plt->file)->e_machine;

	if (!op_snapshot_take(&loader->bytes, header->sh_addr, header->sh_size))
		return NULL;
	for (uint64_t at = 0; at < header->sh_size;) {
		struct decoded_stub stub = { .start = header->sh_addr + at };
		struct op_reader code = op_reader_of(loader->bytes.copy + at,
						     header->sh_size - at);

		if (op_stub_decode(machine, code, stub.start, &stub.code))
			OP_TRY(add_stub(loader, &stub));
		at += stub.code.size ?: op_stub_alignment(machine);
	}
	return NULL;
}

static struct op_error *decode_sections(struct loader *loader)
{
	static const char *const got_names[GOTS] = { ".got.plt", ".got" };
	const struct op_elf *elf = loader->plt->file;
	uint64_t room = MAX_PLT_SIZE;
	GElf_Shdr header;

	for (int i = 0; i < GOTS; i++)
		if (op_elf_find_section(elf, got_names[i], &header))
			loader->gots[i] = header.sh_addr;
	for (Elf_Scn *section = NULL;
	     op_elf_next_section(elf, &section, &header);) {
		if (!op_section_is_plt(elf, &header) || header.sh_size > room)
			continue;
		room -= header.sh_size;
		OP_TRY(decode_section(loader, &header));
	}
	return NULL;
}

static void note_relocation(void *context,
			    const struct op_relocation *relocation)
{
	struct loader *loader = context;

	if (relocation->kind == OP_RELOCATION_RELATIVE)
		return;
	struct slot *slot = op_table_find(&loader->slots, &relocation->address);

	if (slot)
		*slot = (struct slot){ slot->key, true, *relocation };
}

static const struct op_relocation *
relocation_of(struct loader *loader, const struct decoded_stub *stub,
	      uint64_t got)
{
	uint64_t address = slot_address(stub, got);
	const struct slot *slot = op_table_find(&loader->slots, &address);

	return slot && slot->relocated ? &slot->relocation : NULL;
}

/* From the true base all stubs meet a relocation, and all jump slots a stub. */
static size_t fit_of(struct loader *loader, uint64_t got)
{
	size_t fit = 0;

	op_for_each (stub, &loader->stubs) {
		const struct op_relocation *relocation =
			relocation_of(loader, stub, got);

		if (relocation)
			fit += 1 + (relocation->kind != OP_RELOCATION_DATA);
	}
	return fit;
}

/* 0 if it is in doubt. */
static uint64_t choose_got(struct loader *loader)
{
	size_t first = fit_of(loader, loader->gots[0]);
	size_t second = fit_of(loader, loader->gots[1]);

	if (first == second && loader->gots[0] != loader->gots[1])
		return 0;
	return loader->gots[second > first];
}

/* In both classes a symbol begins with its name. */
static uint32_t name_of(const struct loader *loader, uint32_t symbol)
{
	const struct op_elf *elf = loader->plt->file;
	size_t size = gelf_fsize(op_elf_handle(elf), ELF_T_SYM, 1, EV_CURRENT);
	uint32_t name;

	if (symbol >= loader->symbols.count ||
	    !op_elf_read(elf, loader->symbols.symbols + (uint64_t)symbol * size,
			 ELF_T_WORD, &name, sizeof(name)))
		return 0;
	return name;
}

static uint64_t addend_of(const struct loader *loader,
			  const struct op_relocation *relocation)
{
	if (relocation->has_addend)
		return relocation->addend;
	return op_snapshot_number(&loader->bytes, relocation->address,
				  op_elf_word_size(loader->plt->file));
}

static struct op_error *link_stubs(struct loader *loader)
{
	uint64_t got = choose_got(loader);

	op_for_each (decoded, &loader->stubs) {
		const struct op_relocation *relocation =
			relocation_of(loader, decoded, got);
		struct op_stub stub = { .start = decoded->start,
					.size = decoded->code.size };

		/* The header's slot belongs to the loader, and has none. */
		if (!relocation)
			continue;
		if (relocation->kind == OP_RELOCATION_INDIRECT)
			stub.resolver = addend_of(loader, relocation);
		else
			stub.name = name_of(loader, relocation->symbol);
		OP_TRY(op_vector_push(&loader->plt->stubs, stub));
	}
	return NULL;
}

static int by_start(const void *left, const void *right)
{
	const struct op_stub *a = left, *b = right;

	return OP_COMPARE(a->start, b->start);
}

static struct op_error *load(struct op_plt *plt)
{
	op_auto(loader) struct loader loader = { .plt = plt,
						 .bytes.file = plt->file };

	OP_TRY(decode_sections(&loader));
	if (!loader.stubs.count)
		return NULL;
	op_relocations_visit(plt->file, note_relocation, &loader);
	if (op_failed(
		    op_elf_find_symtab(plt->file, SHT_DYNSYM, &loader.symbols)))
		loader.symbols.count = 0; /* a static program has none */
	else
		OP_TRY(op_strtab_open(&plt->strings, plt->file,
				      loader.symbols.strings,
				      loader.symbols.strings_size));
	OP_TRY(link_stubs(&loader));
	op_vector_sort(&plt->stubs, by_start);
	return NULL;
}

void op_plt_load(struct op_plt *plt)
{
	if (!plt->loaded && (op_failed(load(plt)) || op_elf_changed(plt->file)))
		op_plt_clear(plt);
	plt->loaded = true;
}

void op_plt_clear(struct op_plt *plt)
{
	op_vector_clear(&plt->stubs);
	op_strtab_clear(&plt->strings);
	op_vector_clear(&plt->scratch);
}

/* Most addresses lie in the section of the one before. */
static bool is_in_plt(struct op_plt *plt, uint64_t address)
{
	GElf_Shdr header;

	if (address - plt->other_code.start < plt->other_code.size)
		return false;
	for (Elf_Scn *section = NULL;
	     op_elf_next_section(plt->file, &section, &header);) {
		if (address - header.sh_addr >= header.sh_size ||
		    !op_section_is_code(&header))
			continue;
		if (op_section_is_plt(plt->file, &header))
			return true;
		plt->other_code.start = header.sh_addr;
		plt->other_code.size = header.sh_size;
		break;
	}
	return false;
}

static int compare_with_stub(const void *key, const void *item)
{
	const uint64_t *address = key;
	const struct op_stub *stub = item;

	return *address < stub->start ? -1 :
					*address - stub->start >= stub->size;
}

const struct op_stub *op_plt_find(struct op_plt *plt, uint64_t address)
{
	if (!plt->loaded && is_in_plt(plt, address))
		op_plt_load(plt);
	if (!plt->stubs.count)
		return NULL;
	return bsearch(&address, plt->stubs.items, plt->stubs.count,
		       sizeof(struct op_stub), compare_with_stub);
}

const char *op_plt_target(struct op_plt *plt, const struct op_stub *stub)
{
	const char *name = stub->name ? op_strtab_get(&plt->strings, stub->name,
						      &plt->scratch) :
					NULL;

	return name && *name && !op_strtab_stale(&plt->strings) ? name : NULL;
}

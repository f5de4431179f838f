/* Names and bounds for code that no symbol holds, from the binary itself. */
#include "libop/image/op_elf_parts.h"
#include "libop/image/op_symbols_private.h"
#include "libop/image/op_vdso.h"
#include "libop/image/op_vdso_body.h"

enum {
	MAX_PARTS = 16
};

static bool is_open(const struct op_symbols *symbols)
{
	return symbols->plt.file;
}

void op_stripped_open(struct op_symbols *symbols, bool preserve)
{
	struct op_elf *binary = symbols->binary;

	symbols->plt.file = binary;
	symbols->fdes.frames.bytes.file = binary;
	symbols->exidx.table.file = binary;
	if (preserve && op_elf_status(binary)->st_size <= OP_SNAPSHOT_SMALL)
		op_plt_load(&symbols->plt);
	if (op_symbols_complete(symbols))
		return;
	symbols->go = op_go_table_open(binary);
	if (preserve) {
		op_fdes_preserve(&symbols->fdes);
		op_exidx_load(&symbols->exidx);
	}
}

void op_stripped_clear(struct op_symbols *symbols)
{
	op_go_table_close(op_take(&symbols->go));
	op_plt_clear(&symbols->plt);
	op_fdes_clear(&symbols->fdes);
	op_snapshot_clear(&symbols->exidx.table);
	op_vector_clear(&symbols->stub_name);
}

static const char *ifunc_of(struct op_symbols *symbols, uint64_t resolver)
{
	const char *name = NULL;

	if (op_elf_header(symbols->binary)->e_machine == EM_ARM)
		resolver &= ~UINT64_C(1);
	for (int layer = 0; layer < OP_LAYERS && !name; layer++)
		if (symbols->layers[layer])
			name = op_symtab_ifunc(symbols->layers[layer],
					       resolver);
	return name;
}

static const char *name_stub(struct op_symbols *symbols,
			     const struct op_stub *stub)
{
	static const char suffix[] = "@plt";
	struct op_buffer *name = &symbols->stub_name;
	const char *target = stub->resolver ?
				     ifunc_of(symbols, stub->resolver) :
				     op_plt_target(&symbols->plt, stub);

	name->count = 0;
	if (!target ||
	    op_failed(op_buffer_append(name, target, strlen(target))) ||
	    op_failed(op_buffer_append(name, suffix, sizeof(suffix))))
		return "";
	return (const char *)name->items;
}

static const char *name_frame(struct op_symbols *symbols,
			      const struct op_fde *fde)
{
	struct op_symtab *exported = symbols->layers[OP_LAYER_DYNAMIC];
	struct op_symbol entry;

	if (!exported || strcmp(symbols->build.path, OP_VDSO_PATH) != 0)
		return "";
	uint64_t jump =
		op_vdso_only_jump_to(symbols->binary, fde->start, fde->size);

	return jump && op_symtab_find(exported, jump, &entry) &&
			       op_vdso_only_jumps(symbols->binary, entry.start,
						  entry.size) ?
		       entry.name :
		       "";
}

bool op_stripped_find_listed(struct op_symbols *symbols, uint64_t address,
			     struct op_symbol *ret)
{
	if (symbols->go && op_go_table_find(symbols->go, address, ret))
		return true;
	const struct op_stub *stub =
		is_open(symbols) ? op_plt_find(&symbols->plt, address) : NULL;

	if (stub)
		*ret = (struct op_symbol){ stub->start, stub->size,
					   name_stub(symbols, stub) };
	return stub;
}

bool op_stripped_find_frame(struct op_symbols *symbols, uint64_t address,
			    struct op_symbol *ret)
{
	struct op_fde fde;

	if (!is_open(symbols))
		return false;
	if (!op_fdes_find(&symbols->fdes, address, &fde))
		return op_exidx_find(&symbols->exidx, address, ret);
	*ret = (struct op_symbol){ fde.start, fde.size,
				   name_frame(symbols, &fde) };
	return true;
}

/*
 * A misplaced .size takes in the functions that follow. In a full table their
 * own symbols win; here only their frames show them. A second frame of the same
 * function, as clone has, begins with rules of its own.
 */
void op_stripped_trim(struct op_symbols *symbols, struct op_symbol *symbol)
{
	struct op_fdes *fdes = &symbols->fdes;
	uint64_t next = op_fdes_start_after(fdes, symbol->start - 1);
	struct op_fde fde;

	if (next != symbol->start)
		return;
	for (int parts = 1;; parts++) {
		next = op_fdes_start_after(fdes, next);
		if (next - symbol->start >= symbol->size)
			return;
		if (parts == MAX_PARTS || !op_fdes_find(fdes, next, &fde) ||
		    fde.is_entry)
			break;
	}
	symbol->size = next - symbol->start;
}

bool op_symbols_go_frame(struct op_symbols *symbols, uint64_t address,
			 struct op_go_frame *ret)
{
	/* With a full symbol table, names had no need of it. */
	if (!symbols->go && !symbols->has_sought_go && symbols->binary)
		symbols->go = op_go_table_open(symbols->binary);
	symbols->has_sought_go = true;
	return symbols->go && op_go_table_frame(symbols->go, address, ret);
}

struct op_fdes *op_symbols_fdes(struct op_symbols *symbols)
{
	return &symbols->fdes;
}

struct op_exidx *op_symbols_exidx(struct op_symbols *symbols)
{
	return symbols->exidx.table.file ? &symbols->exidx : NULL;
}

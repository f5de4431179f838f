/* Finding an image's code, and the names of what it refers to. */
#include "libop/query/op_annotation_code.h"

#include <inttypes.h>

#include "libop/image/op_archive.h"
#include "libop/query/op_image_files.h"
#include "libop/query/op_images.h"

struct op_error *op_image_code_note(struct op_image_code *code,
				    struct op_error *err)
{
	if (!err || err->kind == OP_ERROR_NOMEM)
		return err;
	if (code->problem)
		op_error_destroy(err);
	else
		code->problem = err;
	return NULL;
}

static struct op_error *explain_no_file(const struct op_image_info *image,
					const char *path)
{
	if (op_image_is_file(image))
		return op_error_hint(
			op_error_new(OP_ERROR_MISSING,
				     "%s could not be read while it ran", path),
			"record again while the file is in place and readable");
	if (image->key.kind == OP_IMAGE_KERNEL ||
	    image->key.kind == OP_IMAGE_MODULE)
		return op_error_hint(
			op_error_new(OP_ERROR_MISSING,
				     "%s had no build-id to match a file by",
				     path),
			"record again as root");
	return op_error_hint(op_error_new(OP_ERROR_MISSING,
					  "the code of %s was only in memory",
					  path),
			     "opreport --symbols shows what is known of it");
}

static struct op_error *open_code(struct op_image_code *code,
				  struct op_elf *binary)
{
	struct op_error *err = op_disassembly_open(
		binary, code->symbols ? op_symbols_path(code->symbols) : NULL,
		&code->style->options, &code->disassembly);

	return err ? op_error_wrap(err, "%s", op_elf_path(binary)) : NULL;
}

static struct op_error *open_vdso(struct op_image_code *code,
				  const struct op_search *search)
{
	op_auto(elf) struct op_elf *vdso = NULL;

	OP_TRY(op_symbols_open_vdso(code->symbols, search, &vdso));
	return open_code(code, vdso);
}

/* Reports skip the exported names that a profile has; targets need them all. */
static struct op_error *find_symbols(struct op_image_code *code,
				     struct op_source_lines *files,
				     struct op_image_info image)
{
	if (image.names != OP_NAMES_EXPORTED ||
	    image.key.kind != OP_IMAGE_FILE || !op_image_may_have_files(&image))
		return op_source_lines_symbols(files, code->image,
					       &code->symbols);
	image.names = OP_NAMES_NONE;
	OP_TRY(op_image_open_symbols(files->profile, &image, files->search,
				     &code->own_symbols));
	code->symbols = code->own_symbols;
	return NULL;
}

static struct op_error *find_code(struct op_image_code *code,
				  struct op_source_lines *files)
{
	const struct op_profile *profile = files->profile;
	const struct op_image_info *image = &profile->images.items[code->image];

	code->link_base = image->link_base;
	OP_TRY(find_symbols(code, files, *image));
	if (!code->symbols)
		return explain_no_file(
			image, op_profile_text(profile, image->key.path));
	if (image->key.kind == OP_IMAGE_VDSO &&
	    !op_symbols_binary(code->symbols))
		return open_vdso(code, files->search);
	OP_TRY(op_symbols_need_binary(code->symbols, files->search));
	code->link_base =
		op_symbols_link_base(code->symbols) ?: code->link_base;
	if (!op_symbols_binary(code->symbols) ||
	    (image->key.kind == OP_IMAGE_KERNEL && !code->link_base))
		return op_symbols_explain_missing(code->symbols,
						  "has no file with its code");
	return open_code(code, op_symbols_binary(code->symbols));
}

struct op_error *op_image_code_open(const struct op_report *report,
				    struct op_source_lines *files,
				    const struct op_code_style *style,
				    uint32_t image, struct op_image_code *code)
{
	code->report = report;
	code->style = style;
	code->image = image;
	return op_image_code_note(code, find_code(code, files));
}

void op_image_code_clear(struct op_image_code *code)
{
	op_disassembly_close(op_take(&code->disassembly));
	op_error_destroy(op_take(&code->problem));
	op_symbols_close(op_take(&code->own_symbols));
	op_table_clear(&code->names);
	op_strings_clear(&code->labels);
	op_vector_clear(&code->scratch);
}

static struct op_error *make_label(struct op_image_code *code,
				   const struct op_symbol *symbol,
				   op_string *ret)
{
	const struct op_labels *labels = &code->report->labels;

	if (*symbol->name)
		return op_strings_intern(&code->labels,
					 op_demangle(symbol->name,
						     labels->style.demangling,
						     &code->scratch),
					 ret);
	op_auto(free) char *label =
		op_format("[%s+0x%" PRIx64 "]",
			  op_image_label(labels, code->image), symbol->start);

	return label ? op_strings_intern(&code->labels, label, ret) :
		       op_error_nomem();
}

struct op_error *op_image_code_name(struct op_image_code *code,
				    uint64_t address, const char **label,
				    uint64_t *start)
{
	struct op_symbol symbol;
	uint32_t position = 0;

	*label = NULL;
	if (!code->symbols ||
	    !op_symbols_find(code->symbols, address - code->link_base, &symbol))
		return NULL;
	OP_TRY(op_table_intern(&code->names,
			       &(struct op_target_name){ .key = symbol.start },
			       &position));
	struct op_target_name *name = &code->names.items[position];

	if (!name->label)
		OP_TRY(make_label(code, &symbol, &name->label));
	*label = op_strings_get(&code->labels, name->label);
	*start = code->link_base + symbol.start;
	return NULL;
}

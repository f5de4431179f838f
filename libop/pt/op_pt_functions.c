#include "libop/pt/op_pt_functions.h"

#include <inttypes.h>

#include "libop/collect/op_user_chain.h"
#include "libop/image/op_demangle.h"

static struct op_pt_function *create(struct op_pt_functions *functions,
				     const char *symbol)
{
	const char *name =
		op_demangle(symbol, OP_DEMANGLE_NORMAL, &functions->scratch);
	size_t size = strlen(name) + 1;
	struct op_pt_function *function = calloc(1, sizeof(*function) + size);

	if (!function)
		return NULL;
	memcpy(function->name, name, size);
	function->whole = function;
	function->starts_thread = op_starts_a_thread(symbol);
	function->switches_task = !strcmp(symbol, "__switch_to");
	function->unwinds =
		!strncmp(symbol, "_Unwind_", 8) || strstr(symbol, "longjmp");
	function->ends_caller = !strcmp(symbol, "_Unwind_Resume");
	if (functions->globs)
		op_for_each (glob, functions->globs)
			function->is_chosen |=
				op_function_matches(*glob, symbol, name);
	return function;
}

static struct op_error *intern(struct op_pt_functions *functions,
			       const char *symbol, struct op_pt_function **ret)
{
	op_string number = 0;

	OP_TRY(op_vector_reserve(&functions->all, 1));
	OP_TRY(op_strings_intern(&functions->symbols, symbol, &number));
	if (number > functions->all.count)
		functions->all.items[functions->all.count++] =
			create(functions, symbol);
	*ret = functions->all.items[number - 1];
	return *ret ? NULL : op_error_nomem();
}

static char *make_up_name(const struct op_location *location)
{
	const char *image = location->image.kind == OP_IMAGE_KERNEL ||
					    !location->image.path ?
				    "kernel" :
				    basename(location->image.path);

	if (location->function.name)
		return op_format("[%s+0x%" PRIx64 "]", image,
				 location->function.start);
	return op_format(*image == '[' ? "%s" : "[%s]", image);
}

struct op_error *op_pt_function_at(struct op_pt_functions *functions,
				   const struct op_location *location,
				   const struct op_pt_function **ret)
{
	const char *symbol = location->function.name;
	op_auto(free) char *made_up =
		symbol && *symbol ? NULL : make_up_name(location);
	struct op_pt_function *function, *whole;
	size_t known = functions->all.count;

	symbol = made_up ?: symbol;
	if (!symbol || !*symbol)
		return op_error_nomem();
	OP_TRY(intern(functions, symbol, &function));
	*ret = function;
	const char *cold = made_up ? NULL : strstr(symbol + 1, ".cold");

	if (!cold || known == functions->all.count)
		return NULL;
	op_auto(free) char *hot = strndup(symbol, cold - symbol);

	OP_TRY(hot ? intern(functions, hot, &whole) : op_error_nomem());
	function->whole = whole;
	return NULL;
}

void op_pt_functions_clear(struct op_pt_functions *functions)
{
	op_for_each (function, &functions->all)
		free(*function);
	op_vector_clear(&functions->all);
	op_strings_clear(&functions->symbols);
	op_vector_clear(&functions->scratch);
}

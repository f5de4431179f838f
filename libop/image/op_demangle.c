/*
 * libiberty does the reading. It works on the stack and trusts its input, so
 * this file keeps from it the names that would cost too much stack or time.
 */
#include "libop/image/op_demangle.h"

#include <fnmatch.h>
#include <libiberty/demangle.h>
#include <setjmp.h>
#include <string.h>

#include "libop/image/op_shorten.h"
#include "libutil/op_text.h"

enum {
	MAX_MANGLED = 32 << 10,
	MAX_MANGLED_CXX = 8 << 10, /* takes up to 400 bytes of stack a byte */
	MAX_DEMANGLED = 256 << 10,
	MAX_SCOPE_COPIES = 32 << 10,
	MAX_TREE_NODES = MAX_DEMANGLED,
	MAX_TREE_DEPTH = 1024,
	FEW_SUBSTITUTIONS = 16,
	/* libiberty's own limit refuses every name of over 1 KB. */
	CXX_OPTIONS = DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT,
};

struct output {
	struct op_buffer *text;
	jmp_buf give_up;
};

typedef int demangler(const char *name, int options,
		      demangle_callbackref callback, void *context);

/* Back references let a short name stand for a text of any length. */
static void append(const char *text, size_t length, void *context)
{
	struct output *output = context;

	if (output->text->count + length > MAX_DEMANGLED ||
	    op_failed(op_buffer_append(output->text, text, length)))
		longjmp(output->give_up, 1);
}

static bool run(demangler *demangle, const char *name, int options,
		struct op_buffer *text)
{
	struct output output;

	output.text = text;
	text->count = 0;
	if (setjmp(output.give_up))
		return false;
	return demangle(name, options, append, &output) && text->count;
}

struct tree {
	const struct demangle_component *nodes;
	size_t count, visits;
};

static bool has_children(const struct demangle_component *node)
{
	switch (node->type) {
	case DEMANGLE_COMPONENT_NAME:
	case DEMANGLE_COMPONENT_SUB_STD:
	case DEMANGLE_COMPONENT_BUILTIN_TYPE:
	case DEMANGLE_COMPONENT_OPERATOR:
	case DEMANGLE_COMPONENT_EXTENDED_OPERATOR:
	case DEMANGLE_COMPONENT_FIXED_TYPE:
	case DEMANGLE_COMPONENT_CTOR:
	case DEMANGLE_COMPONENT_DTOR:
	case DEMANGLE_COMPONENT_TEMPLATE_PARAM:
	case DEMANGLE_COMPONENT_FUNCTION_PARAM:
	case DEMANGLE_COMPONENT_CHARACTER:
	case DEMANGLE_COMPONENT_NUMBER:
	case DEMANGLE_COMPONENT_UNNAMED_TYPE:
		return false;
	default:
		return true;
	}
}

/* NOLINTNEXTLINE(misc-no-recursion): MAX_TREE_DEPTH bounds it. */
static bool is_small(struct tree *tree, const struct demangle_component *node,
		     int depth)
{
	/* Other releases of libiberty have other leaves: follow only nodes. */
	if ((uintptr_t)node - (uintptr_t)tree->nodes >=
		    tree->count * sizeof(*node) ||
	    !has_children(node))
		return true;
	if (++tree->visits > MAX_TREE_NODES || depth > MAX_TREE_DEPTH)
		return false;
	if (node->type == DEMANGLE_COMPONENT_LAMBDA ||
	    node->type == DEMANGLE_COMPONENT_DEFAULT_ARG)
		return is_small(tree, node->u.s_unary_num.sub, depth + 1);
	return is_small(tree, node->u.s_binary.left, depth + 1) &&
	       is_small(tree, node->u.s_binary.right, depth + 1);
}

static bool unfolds_to_small_tree(const char *name, size_t length)
{
	op_auto(free) void *nodes = NULL;
	const struct demangle_component *root =
		cplus_demangle_v3_components(name, CXX_OPTIONS, &nodes);
	struct tree tree = { .nodes = nodes, .count = 2 * length };

	return root && is_small(&tree, root, 0);
}

/*
 * The printer reserves stack for templates times references to their
 * parameters. And it searches a parameter pack's whole unfolded tree without
 * printing, so append() cannot stop it.
 */
static bool is_affordable_cxx(const char *name, size_t length)
{
	size_t templates = 0, references = 0, substitutions = 0;
	bool has_pack = false;

	if (length > MAX_MANGLED_CXX)
		return false;
	for (const char *at = name; *at; at++) {
		templates += *at == 'I';
		substitutions += *at == 'S';
		references += (*at == 'R' || *at == 'O') &&
			      (at[1] == 'T' || at[1] == 'S');
		has_pack |= (*at == 'D' && at[1] == 'p') ||
			    (*at == 's' &&
			     (at[1] == 'p' || at[1] == 'Z' || at[1] == 'P'));
	}
	return templates * references <= MAX_SCOPE_COPIES &&
	       (!has_pack || substitutions <= FEW_SUBSTITUTIONS ||
		unfolds_to_small_tree(name, length));
}

/* Rust's older names are valid C++ too, so Rust has the first try. */
static bool demangle_rust(const char *name, enum op_demangling style,
			  struct op_buffer *text)
{
	if (name[1] != 'R' && !strstr(name, "17h"))
		return false;
	return run(rust_demangle_callback, name,
		   style == OP_DEMANGLE_VERBOSE ? DMGL_VERBOSE : 0, text);
}

static bool demangle_cxx(const char *name, size_t length,
			 struct op_buffer *text)
{
	return name[1] == 'Z' && is_affordable_cxx(name, length) &&
	       run(cplus_demangle_v3_callback, name, CXX_OPTIONS, text);
}

const char *op_demangle(const char *name, enum op_demangling style,
			struct op_buffer *scratch)
{
	if (style == OP_DEMANGLE_NONE ||
	    !(op_starts_with(name, "_Z") || op_starts_with(name, "_R")))
		return name;
	const char *tag = strchrnul(name, '@'); /* such as @plt, which stays */
	const char *unique = strstr(name, ".llvm."); /* added by ThinLTO */
	size_t length = (unique && unique < tag ? unique : tag) - name;
	char bare[MAX_MANGLED];

	if (length >= sizeof(bare))
		return name;
	*(char *)mempcpy(bare, name, length) = '\0';
	bool is_rust = demangle_rust(bare, style, scratch);

	if ((!is_rust && !demangle_cxx(bare, length, scratch)) ||
	    op_failed(op_buffer_append(scratch, tag, strlen(tag) + 1)))
		return name;
	if (style == OP_DEMANGLE_SMART && !is_rust)
		op_shorten_templates((char *)scratch->items);
	return (const char *)scratch->items;
}

bool op_function_matches(const char *glob, const char *symbol, const char *name)
{
	if (!strcmp(glob, name) || !fnmatch(glob, name, 0) ||
	    !fnmatch(glob, symbol, 0))
		return true;
	op_auto(free) char *called =
		strchr(name, '(') ? op_format("%s(*", glob) : NULL;

	return called && !fnmatch(called, name, 0);
}

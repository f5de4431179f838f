#include "trace/report/expression.h"

#include <ctype.h>

#include "libutil/op_text.h"

/* An operator of C is its one or two characters. */
#define PAIR(a, b) ((a) | (b) << 8)

enum {
	CONSTANT = 1,
	FIELD,
	ITEM,
	LENGTH,
	MASK
};

struct trace_expression {
	int operation;
	uint64_t value;
	const struct trace_field *field;
	struct trace_expression *left, *right, *otherwise;
};

void trace_expression_destroy(struct trace_expression *expression)
{
	if (!expression)
		return;
	trace_expression_destroy(expression->left);
	trace_expression_destroy(expression->right);
	trace_expression_destroy(expression->otherwise);
	free(expression);
}

/* A cast only ever drops bits, and one to a long drops none. */
static uint64_t mask_of(const char *type)
{
	static const struct {
		const char *name;
		uint64_t mask;
	} narrow[] = {
		{ "u8", UINT8_MAX },   { "s8", UINT8_MAX },
		{ "char", UINT8_MAX }, { "u16", UINT16_MAX },
		{ "s16", UINT16_MAX }, { "short", UINT16_MAX },
		{ "u32", UINT32_MAX }, { "s32", UINT32_MAX },
		{ "int", UINT32_MAX },
	};

	if (op_starts_with(type, "unsigned "))
		type += strlen("unsigned ");
	for (size_t i = 0; i < OP_COUNT_OF(narrow); i++)
		if (!strcmp(type, narrow[i].name))
			return narrow[i].mask;
	return UINT64_MAX;
}

static bool is_arithmetic(const char *sign)
{
	static const char *const signs[] = {
		"!", "~",  "|",	 "&",  "<",  ">",  "-",	 "+",  "/",  "%",
		"*", "!=", "==", "||", "&&", "<<", ">>", "<=", ">=",
	};

	for (size_t i = 0; i < OP_COUNT_OF(signs); i++)
		if (!strcmp(sign, signs[i]))
			return true;
	return false;
}

static bool compile_operator(const struct trace_type *type,
			     const struct tep_print_arg_op *op,
			     struct trace_expression *node)
{
	if (!op->op || !op->left || !op->right)
		return false;
	if (!strcmp(op->op, "[") && op->left->type == TEP_PRINT_FIELD) {
		node->operation = ITEM;
		node->field = trace_type_field(type, op->left->field.name);
		node->right = trace_expression_compile(type, op->right);
		return node->right && node->field &&
		       node->field->place == TRACE_PLACE_FIXED &&
		       node->field->kind != TRACE_FIELD_NUMBER;
	}
	node->operation = PAIR(op->op[0], op->op[0] ? op->op[1] : 0);
	node->left = trace_expression_compile(type, op->left);
	if (node->operation == '?' && op->right->type == TEP_PRINT_OP) {
		node->right =
			trace_expression_compile(type, op->right->op.left);
		node->otherwise =
			trace_expression_compile(type, op->right->op.right);
		return node->left && node->right && node->otherwise;
	}
	node->right = trace_expression_compile(type, op->right);
	return node->left && node->right && is_arithmetic(op->op);
}

static bool compile(const struct trace_type *type,
		    const struct tep_print_arg *arg,
		    struct trace_expression *node)
{
	switch (arg->type) {
	case TEP_PRINT_NULL: /* what stands before a unary operator */
		node->operation = CONSTANT;
		return true;
	case TEP_PRINT_ATOM:
		node->operation = CONSTANT;
		node->value = strtoull(arg->atom.atom, NULL, 0);
		return node->value || isdigit((unsigned char)*arg->atom.atom);
	case TEP_PRINT_FIELD:
		node->operation = FIELD;
		return (node->field = trace_type_field(type, arg->field.name));
	case TEP_PRINT_DYNAMIC_ARRAY_LEN:
		node->operation = LENGTH;
		return (node->field = trace_type_field(
				type, arg->dynarray.field->name));
	case TEP_PRINT_TYPE:
		node->operation = MASK;
		node->value = mask_of(arg->typecast.type);
		return (node->left = trace_expression_compile(
				type, arg->typecast.item));
	case TEP_PRINT_OP:
		return compile_operator(type, &arg->op, node);
	default:
		return false;
	}
}

struct trace_expression *
trace_expression_compile(const struct trace_type *type,
			 const struct tep_print_arg *arg)
{
	struct trace_expression *node = calloc(1, sizeof(*node));

	if (!node || !arg || !compile(type, arg, node)) {
		trace_expression_destroy(node);
		return NULL;
	}
	return node;
}

static uint64_t calculate(int operation, uint64_t left, uint64_t right)
{
	switch (operation) {
	case '!':
		return !right;
	case '~':
		return ~right;
	case '|':
		return left | right;
	case '&':
		return left & right;
	case '<':
		return left < right;
	case '>':
		return left > right;
	case '-':
		return left - right;
	case '+':
		return left + right;
	case '*':
		return left * right;
	case '/':
		return right ? left / right : 0;
	case '%':
		return right ? left % right : 0;
	case PAIR('!', '='):
		return left != right;
	case PAIR('=', '='):
		return left == right;
	case PAIR('|', '|'):
		return left || right;
	case PAIR('&', '&'):
		return left && right;
	case PAIR('<', '<'):
		return left << (right & 63);
	case PAIR('>', '>'):
		return left >> (right & 63);
	case PAIR('<', '='):
		return left <= right;
	default:
		return left >= right;
	}
}

static uint64_t item_of(const struct trace_field *field, uint64_t i,
			const struct trace_event *event)
{
	struct trace_field item = *field;

	if (i >= event->size)
		return 0;
	item.size = field->item_size;
	item.offset += i * item.size;
	return trace_field_bits(&item, event);
}

uint64_t trace_evaluate(const struct trace_expression *expression,
			const struct trace_event *event)
{
	const struct trace_expression *left = expression->left;
	const struct trace_expression *right = expression->right;

	switch (expression->operation) {
	case CONSTANT:
		return expression->value;
	case FIELD:
		return trace_field_bits(expression->field, event);
	case ITEM:
		return item_of(expression->field, trace_evaluate(right, event),
			       event);
	case LENGTH:
		return trace_field_bytes(expression->field, event).size;
	case MASK:
		return trace_evaluate(left, event) & expression->value;
	case '?':
		return trace_evaluate(trace_evaluate(left, event) ?
					      right :
					      expression->otherwise,
				      event);
	default:
		return calculate(expression->operation,
				 trace_evaluate(left, event),
				 trace_evaluate(right, event));
	}
}

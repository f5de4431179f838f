#include "libutil/op_text.h"
#include "trace/report/condition_tree.h"

#define NAME_CHARACTERS \
	"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

enum {
	LONGEST = 4096
}; /* as in the kernel; it bounds the recursion too */

struct parser {
	struct trace_condition *condition;
	const char *at;
};

static bool take(struct parser *parser, const char *sign)
{
	parser->at += strspn(parser->at, " \t\r\n");
	if (!op_starts_with(parser->at, sign))
		return false;
	parser->at += strlen(sign);
	return true;
}

static struct op_error *expected(const struct parser *parser, const char *what)
{
	return op_error_hint(
		*parser->at ?
			op_error_new(OP_ERROR_USAGE, "expected %s at \"%s\"",
				     what, parser->at) :
			op_error_new(OP_ERROR_USAGE, "expected %s at its end",
				     what),
		"write it like 'pid == 12 && (prio < 100 || comm ~ \"kworker*\")'");
}

static size_t last(const struct parser *parser)
{
	return parser->condition->nodes.count - 1;
}

static struct op_error *add(struct parser *parser, enum test test, size_t left)
{
	struct node node = { .test = test,
			     .left = left,
			     .right = last(parser) };

	return op_vector_push(&parser->condition->nodes, node);
}

static struct op_error *take_test(struct parser *parser, enum test *ret)
{
	static const struct {
		const char *sign;
		enum test test;
	} signs[] = {
		{ "==", TEST_EQUAL },	{ "!=", TEST_UNEQUAL },
		{ "=~", TEST_REGEX },	{ "!~", TEST_NOT_REGEX },
		{ "<=", TEST_AT_MOST }, { ">=", TEST_AT_LEAST },
		{ "<", TEST_LESS },	{ ">", TEST_MORE },
		{ "&", TEST_BITS },	{ "~", TEST_GLOB },
	};

	for (size_t i = 0; i < OP_COUNT_OF(signs); i++)
		if (take(parser, signs[i].sign)) {
			*ret = signs[i].test;
			return NULL;
		}
	return expected(parser, "one of == != < <= > >= & ~ =~ !~");
}

static struct op_error *take_value(struct parser *parser, struct node *node)
{
	const char *quote = take(parser, "\"") ? "\"" :
			    take(parser, "'")  ? "'" :
						 NULL;
	size_t length = strcspn(parser->at, quote ?: " \t\r\n()&|=<>");

	node->text = strndup(parser->at, length);
	if (!node->text)
		return op_error_nomem();
	parser->at += length;
	if (quote)
		return take(parser, quote) ?
			       NULL :
			       expected(parser, "a closing quote");
	bool negative = *node->text == '-';

	node->is_number =
		op_parse_number(node->text + negative, 0, &node->number);
	node->number = negative ? -node->number : node->number;
	return length ? NULL : expected(parser, "a value");
}

static struct op_error *compile_regex(struct node *node)
{
	op_auto(free) regex_t *regex = malloc(sizeof(*regex));
	char reason[128];

	if (!regex)
		return op_error_nomem();
	/* trace-cmd's flags */
	int code = regcomp(regex, node->text, REG_ICASE | REG_NOSUB);

	if (!code) {
		node->regex = op_take(&regex);
		return NULL;
	}
	regerror(code, regex, reason, sizeof(reason));
	return op_error_new(OP_ERROR_USAGE, "\"%s\": %s", node->text, reason);
}

static struct op_error *parse_comparison(struct parser *parser)
{
	size_t length = strspn(parser->at, NAME_CHARACTERS);

	if (!length)
		return expected(parser, "a field");
	OP_TRY(add(parser, TEST_EQUAL, 0));
	struct node *node = &parser->condition->nodes.items[last(parser)];

	node->field = strndup(parser->at, length);
	if (!node->field)
		return op_error_nomem();
	parser->at += length;
	OP_TRY(take_test(parser, &node->test));
	OP_TRY(take_value(parser, node));
	return node->test >= TEST_REGEX ? compile_regex(node) : NULL;
}

static struct op_error *parse_list(struct parser *parser, enum test test);

static struct op_error *parse_factor(struct parser *parser)
{
	if (take(parser, "!")) {
		OP_TRY(parse_factor(parser));
		return add(parser, TEST_NOT, 0);
	}
	if (!take(parser, "("))
		return parse_comparison(parser);
	OP_TRY(parse_list(parser, TEST_OR));
	return take(parser, ")") ? NULL : expected(parser, "\")\"");
}

static struct op_error *parse_operand(struct parser *parser, enum test test)
{
	return test == TEST_OR ? parse_list(parser, TEST_AND) :
				 parse_factor(parser);
}

static struct op_error *parse_list(struct parser *parser, enum test test)
{
	OP_TRY(parse_operand(parser, test));
	while (take(parser, test == TEST_OR ? "||" : "&&")) {
		size_t left = last(parser);

		OP_TRY(parse_operand(parser, test));
		OP_TRY(add(parser, test, left));
	}
	return NULL;
}

OP_DEFINE_DROP(condition, struct trace_condition *, trace_condition_destroy)

struct op_error *trace_condition_parse(const char *text,
				       struct trace_condition **ret)
{
	op_auto(condition) struct trace_condition *condition =
		calloc(1, sizeof(*condition));
	struct parser parser = { condition, text };

	if (!condition)
		return op_error_nomem();
	if (strlen(text) > LONGEST)
		return op_error_new(OP_ERROR_USAGE,
				    "it is longer than %d bytes", LONGEST);
	OP_TRY(parse_list(&parser, TEST_OR));
	if (*parser.at)
		return expected(&parser, "&& or ||");
	*ret = op_take(&condition);
	return NULL;
}

void trace_condition_destroy(struct trace_condition *condition)
{
	if (!condition)
		return;
	op_for_each (node, &condition->nodes) {
		free(node->field);
		free(node->text);
		if (node->regex)
			regfree(node->regex);
		free(node->regex);
	}
	op_vector_clear(&condition->nodes);
	free(condition);
}

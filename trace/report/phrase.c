#include "trace/report/phrase.h"

#include <ctype.h>

enum kind {
	LITERAL,
	FIELD,
	KERNEL_STRING,
	FLAGS,
	SYMBOL,
	CHOICE
};

struct label {
	int64_t value; /* -1 for a name that the kernel left unresolved */
	struct trace_bytes text;
};

struct trace_phrase {
	enum kind kind;
	int width;
	struct trace_bytes text; /* a literal, or what parts flags */
	const struct trace_field *field;
	struct trace_strings *strings;
	struct trace_expression *number;
	OP_VECTOR(struct label) labels;
	struct trace_phrase *chosen, *otherwise;
};

void trace_phrase_destroy(struct trace_phrase *phrase)
{
	if (!phrase)
		return;
	trace_expression_destroy(phrase->number);
	op_vector_clear(&phrase->labels);
	trace_phrase_destroy(phrase->chosen);
	trace_phrase_destroy(phrase->otherwise);
	free(phrase);
}

/* Old kernels leave enums by name, and libtraceevent knows some of those. */
static bool add_labels(struct trace_phrase *phrase,
		       const struct tep_print_flag_sym *from)
{
	for (; from; from = from->next) {
		if (!from->value || !from->str ||
		    strstr(from->value, "_SOFTIRQ") ||
		    op_starts_with(from->value, "HRTIMER_"))
			return false;
		struct label label = { -1, trace_bytes_of(from->str) };

		if (isdigit((unsigned char)*from->value))
			label.value = (int64_t)strtoull(from->value, NULL, 0);
		if (op_failed(op_vector_push(&phrase->labels, label)))
			return false;
	}
	return phrase->number;
}

static bool compile_field(struct trace_phrase *phrase,
			  const struct trace_field *field,
			  struct trace_stream *stream)
{
	phrase->field = field;
	phrase->strings = &stream->strings;
	if (!field || (field->place != TRACE_PLACE_FIXED &&
		       field->place != TRACE_PLACE_REST))
		return false;
	phrase->kind = field->kind == TRACE_FIELD_NUMBER &&
				       field->size == stream->file.long_size ?
			       KERNEL_STRING :
			       FIELD;
	return true;
}

static bool compile_choice(struct trace_phrase *phrase,
			   const struct trace_type *type,
			   const struct tep_print_arg_op *op,
			   struct trace_stream *stream)
{
	if (!op->op || *op->op != '?' || !op->right ||
	    op->right->type != TEP_PRINT_OP)
		return false;
	phrase->kind = CHOICE;
	phrase->number = trace_expression_compile(type, op->left);
	phrase->chosen = trace_phrase_compile(type, op->right->op.left,
					      phrase->width, stream);
	phrase->otherwise = trace_phrase_compile(type, op->right->op.right,
						 phrase->width, stream);
	return phrase->number && phrase->chosen && phrase->otherwise;
}

static bool compile(struct trace_phrase *phrase, const struct trace_type *type,
		    const struct tep_print_arg *arg,
		    struct trace_stream *stream)
{
	switch (arg->type) {
	case TEP_PRINT_ATOM:
		phrase->text = trace_bytes_of(arg->atom.atom);
		return true;
	case TEP_PRINT_FIELD:
		return compile_field(phrase,
				     trace_type_field(type, arg->field.name),
				     stream);
	case TEP_PRINT_STRING:
		phrase->kind = FIELD;
		return (phrase->field =
				trace_type_field(type, arg->string.string));
	case TEP_PRINT_FLAGS:
		phrase->kind = FLAGS;
		phrase->text = trace_bytes_of(arg->flags.delim ?: "");
		phrase->number =
			trace_expression_compile(type, arg->flags.field);
		return add_labels(phrase, arg->flags.flags);
	case TEP_PRINT_SYMBOL:
		phrase->kind = SYMBOL;
		phrase->number =
			trace_expression_compile(type, arg->symbol.field);
		return add_labels(phrase, arg->symbol.symbols);
	case TEP_PRINT_OP:
		return compile_choice(phrase, type, &arg->op, stream);
	default:
		return false;
	}
}

struct trace_phrase *trace_phrase_compile(const struct trace_type *type,
					  const struct tep_print_arg *arg,
					  int width,
					  struct trace_stream *stream)
{
	struct trace_phrase *phrase = calloc(1, sizeof(*phrase));

	if (!phrase)
		return NULL;
	phrase->width = width;
	if (arg && compile(phrase, type, arg, stream))
		return phrase;
	trace_phrase_destroy(phrase);
	return NULL;
}

static void put_unnamed(struct trace_out *out, uint64_t value)
{
	trace_put_string(out, "0x");
	trace_put_hex(out, value, 0, ' ');
}

static void put_flags(struct trace_out *out, const struct trace_phrase *phrase,
		      int64_t bits)
{
	struct trace_bytes between = {};

	op_for_each (label, &phrase->labels) {
		if (!bits && label->value < 0) {
			trace_put_padded(out, label->text, phrase->width);
			return;
		}
		if (label->value <= 0 || (bits & label->value) != label->value)
			continue;
		trace_put_text(out, between);
		trace_put_padded(out, label->text, phrase->width);
		between = phrase->text;
		bits &= ~label->value;
	}
	if (bits) {
		trace_put_text(out, between);
		put_unnamed(out, bits);
	}
}

static void put_symbol(struct trace_out *out, const struct trace_phrase *phrase,
		       int64_t value)
{
	op_for_each (label, &phrase->labels)
		if (label->value == value) {
			trace_put_padded(out, label->text, phrase->width);
			return;
		}
	put_unnamed(out, value);
}

static void put_kernel_string(struct trace_out *out,
			      const struct trace_phrase *phrase,
			      uint64_t address)
{
	struct trace_bytes text = trace_string_at(phrase->strings, address);

	if (text.data)
		trace_put_text(out, text);
	else
		trace_put_hex(out, address, 0, ' ');
}

static void put_field(struct trace_out *out, const struct trace_phrase *phrase,
		      const struct trace_event *event, bool ends_line)
{
	struct trace_bytes text = trace_field_text(phrase->field, event);

	text.size -= ends_line && text.size && text.data[text.size - 1] == '\n';
	trace_put_padded(out, text, phrase->width);
}

void trace_put_phrase(struct trace_out *out, const struct trace_phrase *phrase,
		      const struct trace_event *event, bool ends_line)
{
	while (phrase->kind == CHOICE)
		phrase = trace_evaluate(phrase->number, event) ?
				 phrase->chosen :
				 phrase->otherwise;
	if (phrase->kind == FIELD)
		put_field(out, phrase, event, ends_line);
	else if (phrase->kind == LITERAL)
		trace_put_padded(out, phrase->text, phrase->width);
	else if (phrase->kind == KERNEL_STRING)
		put_kernel_string(out, phrase,
				  trace_field_bits(phrase->field, event));
	else if (phrase->kind == FLAGS)
		put_flags(out, phrase,
			  (int64_t)trace_evaluate(phrase->number, event));
	else
		put_symbol(out, phrase,
			   (int64_t)trace_evaluate(phrase->number, event));
}

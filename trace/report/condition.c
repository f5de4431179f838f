#include <fnmatch.h>

#include "trace/report/condition_tree.h"
#include "trace/report/out.h"

enum subject {
	ABSENT,
	FIELD,
	TID,
	CPU,
	FLAGS,
	PREEMPT_COUNT,
	COMM
};

/* An array, with an item for each node. */
struct trace_binding {
	enum subject subject;
	const struct trace_field *field;
};

static struct trace_binding find_subject(const struct trace_type *type,
					 const char *name)
{
	static const struct {
		const char *name;
		enum subject subject;
	} common[] = {
		{ "common_pid", TID },
		{ "CPU", CPU },
		{ "common_cpu", CPU },
		{ "common_flags", FLAGS },
		{ "COMM", COMM },
		{ "common_preempt_count", PREEMPT_COUNT },
		{ "common_comm", COMM },
		{ "cpu", CPU },
		{ "comm", COMM },
	};
	const struct trace_field *field = trace_type_field(type, name);

	for (size_t i = 0; !field && i < OP_COUNT_OF(common); i++)
		if (!strcmp(name, common[i].name))
			return (struct trace_binding){ common[i].subject,
						       NULL };
	return (struct trace_binding){ field ? FIELD : ABSENT, field };
}

static bool is_text(const struct trace_binding *binding)
{
	return binding->subject == COMM ||
	       (binding->field && binding->field->kind != TRACE_FIELD_NUMBER);
}

static bool suits(const struct node *node, const struct trace_binding *binding)
{
	if (is_text(binding))
		return node->test <= TEST_UNEQUAL || node->test >= TEST_GLOB;
	return binding->subject != ABSENT && node->is_number &&
	       node->test < TEST_GLOB;
}

struct op_error *trace_condition_bind(struct trace_condition *condition,
				      const struct trace_type *type,
				      struct trace_binding **ret)
{
	struct trace_binding *bindings =
		calloc(condition->nodes.count, sizeof(*bindings));

	if (!bindings)
		return op_error_nomem();
	for (size_t i = 0; i < condition->nodes.count; i++) {
		struct node *node = &condition->nodes.items[i];

		if (!node->field)
			continue;
		struct trace_binding binding = find_subject(type, node->field);

		node->field_found |= binding.subject != ABSENT;
		if (suits(node, &binding)) {
			node->field_suits = true;
			bindings[i] = binding;
		}
	}
	*ret = bindings;
	return NULL;
}

struct op_error *trace_condition_check(const struct trace_condition *condition)
{
	op_for_each (node, &condition->nodes) {
		if (node->field && !node->field_found)
			return op_error_new(OP_ERROR_MISSING,
					    "there is no field \"%s\"",
					    node->field);
		if (node->field && !node->field_suits)
			return op_error_hint(
				op_error_new(
					OP_ERROR_USAGE,
					"%s cannot be compared with \"%s\" in that way",
					node->field, node->text),
				"numbers take == != < <= > >= &, and text takes == != ~ =~ !~");
	}
	return NULL;
}

static bool text_holds(const struct node *node, struct trace_bytes bytes)
{
	char text[4096];
	size_t size = OP_MIN(bytes.size, sizeof(text) - 1);

	memcpy(text, bytes.data, size);
	text[size] = '\0';
	if (node->regex)
		return !regexec(node->regex, text, 0, NULL, 0) ==
		       (node->test == TEST_REGEX);
	if (node->test == TEST_GLOB)
		return !fnmatch(node->text, text, 0);
	return !strcmp(node->text, text) == (node->test == TEST_EQUAL);
}

static bool number_holds(const struct node *node, uint64_t value,
			 bool is_signed)
{
	int order = is_signed ?
			    OP_COMPARE((int64_t)value, (int64_t)node->number) :
			    OP_COMPARE(value, node->number);

	switch (node->test) {
	case TEST_EQUAL:
		return order == 0;
	case TEST_UNEQUAL:
		return order != 0;
	case TEST_LESS:
		return order < 0;
	case TEST_AT_MOST:
		return order <= 0;
	case TEST_MORE:
		return order > 0;
	case TEST_AT_LEAST:
		return order >= 0;
	default:
		return value & node->number;
	}
}

static bool comparison_holds(const struct node *node,
			     const struct trace_binding *binding,
			     const struct trace_event *event)
{
	const struct trace_field *field = binding->field;

	switch (binding->subject) {
	case FIELD:
		if (is_text(binding))
			return text_holds(node, trace_field_text(field, event));
		return number_holds(node, trace_field_number(field, event),
				    field->is_signed);
	case COMM:
		return text_holds(node, trace_bytes_of(event->comm));
	case TID:
		return number_holds(node, event->tid, true);
	case CPU:
		return number_holds(node, event->cpu, true);
	case FLAGS:
		return number_holds(node, event->flags, true);
	case PREEMPT_COUNT:
		return number_holds(node, event->preempt_count, true);
	default:
		return false;
	}
}

static bool holds(const struct node *nodes,
		  const struct trace_binding *bindings, size_t at,
		  const struct trace_event *event)
{
	const struct node *node = &nodes[at];

	if (node->field)
		return comparison_holds(node, &bindings[at], event);
	bool right = holds(nodes, bindings, node->right, event);

	if (node->test == TEST_NOT)
		return !right;
	return right == (node->test == TEST_OR) ?
		       right :
		       holds(nodes, bindings, node->left, event);
}

bool trace_condition_holds(const struct trace_condition *condition,
			   const struct trace_binding *binding,
			   const struct trace_event *event)
{
	return holds(condition->nodes.items, binding,
		     condition->nodes.count - 1, event);
}

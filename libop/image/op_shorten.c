#include "libop/image/op_shorten.h"

#include <ctype.h>
#include <string.h>

#include "libutil/op_text.h"

enum {
	MAX_DEPTH = 64,
	MAX_ARGUMENTS = 5, /* of std::unordered_map */
};

/* A part of the name. */
struct span {
	const char *at, *end;
};

/* A list of template arguments that has been opened but not yet closed. */
struct list {
	char *arguments[MAX_ARGUMENTS];
	int count;
};

static bool eat(struct span *span, const char *text, size_t length)
{
	if ((size_t)(span->end - span->at) < length ||
	    memcmp(span->at, text, length) != 0)
		return false;
	span->at += length;
	return true;
}

/* Whether @span reads as @pattern, where 1 and 2 stand for @arguments. */
static bool matches(struct span span, const char *pattern,
		    const struct span *arguments)
{
	for (; *pattern; pattern++) {
		struct span part = { pattern, pattern + 1 };

		if (*pattern == '1' || *pattern == '2')
			part = arguments[*pattern - '1'];
		if (*pattern == '>')
			eat(&span, " ", 1);
		if (!eat(&span, part.at, part.end - part.at))
			return false;
	}
	return span.at == span.end;
}

static bool is_default(struct span last, const struct span *arguments)
{
	static const char *const defaults[] = {
		"std::allocator<1>",
		"std::allocator<std::pair<1 const, 2>>",
		"std::char_traits<1>",
		"std::less<1>",
		"std::equal_to<1>",
		"std::hash<1>",
		"std::default_delete<1>",
	};

	for (size_t i = 0; i < OP_COUNT_OF(defaults); i++)
		if (matches(last, defaults[i], arguments))
			return true;
	return false;
}

static struct span argument(const struct list *list, int i, const char *end)
{
	if (i + 1 < list->count)
		end = list->arguments[i + 1] - strlen(", ");
	return (struct span){ list->arguments[i], end };
}

/* The list ends at @end; returns where it ends without its defaults. */
static char *drop_defaults(struct list *list, char *end)
{
	while (list->count > 1 && list->count <= MAX_ARGUMENTS) {
		struct span first[] = { argument(list, 0, end),
					argument(list, 1, end) };

		if (!is_default(argument(list, list->count - 1, end), first))
			break;
		end = list->arguments[--list->count] - strlen(", ");
	}
	return end;
}

static bool is_name_part(char c)
{
	return isalnum((unsigned char)c) || c == '_' || c == ':';
}

/* The start of the qualified name that ends at @end. */
static char *name_before(const char *text, char *end)
{
	while (end > text && is_name_part(end[-1]))
		end--;
	return end;
}

/* Turn std::basic_X<char into std::X; NULL if that is not what @name is. */
static char *use_typedef(char *name, const struct list *list, const char *end)
{
	static const char prefix[] = "std::basic_";
	struct span type = { list->arguments[0], end };
	bool wide = matches(type, "wchar_t", NULL);

	if (!op_starts_with(name, prefix) ||
	    !(wide || matches(type, "char", NULL)))
		return NULL;
	const char *stem = name + strlen(prefix);
	size_t length = list->arguments[0] - 1 - stem;
	char *out = name + strlen("std::");

	if (wide)
		*out++ = 'w';
	return (char *)memmove(out, stem, length) + length;
}

/* Write the end of @list at or before @out, and return what follows it. */
static char *close_list(const char *text, struct list *list, char *out)
{
	char *name = name_before(text, list->arguments[0] - 1);
	char *limit = out;

	if (out[-1] == ' ' && out[-2] != ',')
		out--;
	if (op_starts_with(name, "std::")) {
		out = drop_defaults(list, out);
		char *end = use_typedef(name, list, out);

		if (end)
			return end;
	}
	if (out[-1] == '>' && out < limit)
		*out++ = ' ';
	*out++ = '>';
	return out;
}

static void drop_inline_namespaces(char *name)
{
	static const char *const spaces[] = { "std::__cxx11::", "std::__1::" };
	char *out = name;

	for (const char *in = name; *in;) {
		size_t skipped = 0;

		for (size_t i = 0; *in == 's' && i < OP_COUNT_OF(spaces); i++)
			if (op_starts_with(in, spaces[i]))
				skipped = strlen(spaces[i]);
		if (skipped) {
			out = mempcpy(out, "std::", strlen("std::"));
			in += skipped;
		} else {
			*out++ = *in++;
		}
	}
	*out = '\0';
}

static void start_argument(struct list *list, char *start)
{
	if (list->count < MAX_ARGUMENTS)
		list->arguments[list->count] = start;
	list->count++;
}

/*
 * Inner lists close first, so each is compared in its short form. The angles of
 * operators upset the nesting, but then no pattern matches and nothing is lost.
 */
void op_shorten_templates(char *name)
{
	struct list lists[MAX_DEPTH];
	char *out = name;
	int depth = 0;

	drop_inline_namespaces(name);
	for (const char *in = name; *in; in++) {
		struct list *list =
			depth && depth <= MAX_DEPTH ? &lists[depth - 1] : NULL;
		char c = *in;

		if (c == '>' && depth)
			depth--;
		if (c == '>' && list && out > list->arguments[0]) {
			out = close_list(name, list, out);
			continue;
		}
		*out++ = c;
		if (c == '<' && depth++ < MAX_DEPTH)
			lists[depth - 1] = (struct list){ { out }, 1 };
		else if (c == ' ' && list && out[-2] == ',')
			start_argument(list, out);
	}
	*out = '\0';
}

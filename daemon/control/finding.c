#include "daemon/control/finding.h"

#include <stdarg.h>
#include <string.h>

#include "libutil/op_text.h"

enum {
	TOPIC_WIDTH = 15,
	VERDICT_WIDTH = 8,
	MARGIN = TOPIC_WIDTH + VERDICT_WIDTH,
	SCREEN_WIDTH = 80
};

void finding_set(struct finding *finding, enum verdict verdict,
		 const char *format, ...)
{
	va_list arguments;

	finding->verdict = verdict;
	va_start(arguments, format);
	vsnprintf(finding->text, sizeof(finding->text), format, arguments);
	va_end(arguments);
}

void finding_cure(struct finding *finding, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(finding->cure, sizeof(finding->cure), format, arguments);
	va_end(arguments);
}

void finding_from_error(struct finding *finding, enum verdict verdict,
			struct op_error *err)
{
	finding_set(finding, verdict, "%s", err->message);
	finding_cure(finding, "%s", err->hint ? err->hint : "");
	op_error_destroy(err);
}

bool finding_cure_by_options(struct finding *finding,
			     const struct kconfig *config, enum feature_id id)
{
	struct additions additions = { "" };

	feature_additions(config, id, &additions);
	if (*additions.text)
		finding_cure(finding, "build the kernel with %s",
			     additions.text);
	return *additions.text;
}

/* A 'quoted command' counts as one word, so that it can be copied. */
static size_t word_length(const char *text)
{
	const char *quote = *text == '\'' ? strchr(text + 1, '\'') : NULL;
	size_t quoted = quote ? quote - text : 0;

	return quoted + strcspn(text + quoted, " ");
}

/* The first line goes on from @column. */
static void print_wrapped(const char *text, size_t column, int indent)
{
	char word[sizeof((struct finding){ 0 }.text)];

	for (const char *at = text; *at; at += strspn(at, " ")) {
		size_t length = word_length(at);

		if (at != text && column + 1 + length > SCREEN_WIDTH)
			column = printf("\n%*s", indent, "") - 1;
		else if (at != text)
			column += printf(" ");
		*(char *)mempcpy(word, at, length) = '\0';
		column += op_write_printable(stdout, word);
		at += length;
	}
	putchar('\n');
}

void finding_print(const char *topic, const struct finding *finding)
{
	static const char *const words[] = { "yes", "partly", "no", "untried" };

	printf("%-*s%-*s", TOPIC_WIDTH, topic, VERDICT_WIDTH,
	       words[finding->verdict]);
	print_wrapped(finding->text, MARGIN, MARGIN);
	if (!*finding->cure)
		return;
	int column = printf("  -> ");

	print_wrapped(finding->cure, column, column);
}

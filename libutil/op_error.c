#include "libutil/op_error.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>

struct op_error op_out_of_memory = { OP_ERROR_NOMEM, ENOMEM, "out of memory",
				     NULL };

/* The text of a variadic function's arguments, or NULL without memory. */
#define FORMAT_ARGUMENTS(format)                             \
	({                                                   \
		va_list args;                                \
		char *formatted;                             \
		va_start(args, format);                      \
		if (vasprintf(&formatted, format, args) < 0) \
			formatted = NULL;                    \
		va_end(args);                                \
		formatted;                                   \
	})

struct op_error *op_error_new(enum op_error_kind kind, const char *format, ...)
{
	op_auto(free) char *message = FORMAT_ARGUMENTS(format);
	struct op_error *err = message ? malloc(sizeof(*err)) : NULL;

	if (!err)
		return &op_out_of_memory;
	*err = (struct op_error){ .kind = kind, .message = op_take(&message) };
	return err;
}

struct op_error *op_error_os(int code, const char *format, ...)
{
	op_auto(free) char *what = FORMAT_ARGUMENTS(format);

	if (!what)
		return &op_out_of_memory;
	struct op_error *err =
		op_error_new(OP_ERROR_OS, "%s: %s", what, strerror(code));
	if (err != &op_out_of_memory)
		err->os_code = code;
	return err;
}

struct op_error *op_error_wrap(struct op_error *err, const char *format, ...)
{
	op_auto(free) char *context = FORMAT_ARGUMENTS(format);
	char *message;

	if (err == &op_out_of_memory || !context ||
	    asprintf(&message, "%s: %s", context, err->message) < 0)
		return err;
	free(err->message);
	err->message = message;
	return err;
}

struct op_error *op_error_hint(struct op_error *err, const char *format, ...)
{
	if (err != &op_out_of_memory) {
		free(err->hint);
		err->hint = FORMAT_ARGUMENTS(format);
	}
	return err;
}

void op_error_destroy(struct op_error *err)
{
	if (!err || err == &op_out_of_memory)
		return;
	free(err->message);
	free(err->hint);
	free(err);
}

void op_notify(const struct op_notifier *notifier, const char *format, ...)
{
	if (!notifier->notify)
		return;
	op_auto(free) char *message = FORMAT_ARGUMENTS(format);
	notifier->notify(notifier->context,
			 message ? message : op_out_of_memory.message);
}

void op_notify_error(const struct op_notifier *notifier, struct op_error *err)
{
	if (!err)
		return;
	if (err->hint)
		op_notify(notifier, "%s; %s", err->message, err->hint);
	else
		op_notify(notifier, "%s", err->message);
	op_error_destroy(err);
}

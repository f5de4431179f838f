/* op_error.h: errors that name their cause and their cure. NULL is success. */
#ifndef OP_ERROR_H
#define OP_ERROR_H
#include "libutil/op_scope.h"

enum op_error_kind {
	OP_ERROR_NOMEM,
	OP_ERROR_OS, /* a system call failed; see os_code */
	OP_ERROR_USAGE, /* the user asked for something impossible */
	OP_ERROR_DATA, /* a file or record is damaged */
	OP_ERROR_MISSING, /* what was looked for is not there */
	OP_ERROR_BUSY, /* someone else holds it */
};

struct op_error {
	enum op_error_kind kind;
	int os_code; /* errno, or 0 */
	char *message; /* the cause; no full stop or newline at its end */
	char *hint; /* the cure, or NULL */
};

#define OP_FAILS __attribute__((returns_nonnull, warn_unused_result))

/* None of these fails: without memory they return the out-of-memory error. */
extern struct op_error op_out_of_memory;

OP_FAILS static inline struct op_error *op_error_nomem(void)
{
	return &op_out_of_memory;
}

OP_FAILS OP_PRINTF(2) struct op_error *op_error_new(enum op_error_kind kind,
						    const char *format, ...);
/** The message ends with strerror(@code). */
OP_FAILS OP_PRINTF(2) struct op_error *op_error_os(int code, const char *format,
						   ...);
/** Put "context: " before the message of @err, and return it. */
OP_FAILS OP_PRINTF(2) struct op_error *op_error_wrap(struct op_error *err,
						     const char *format, ...);
/** Set the cure of @err, and return it. */
OP_FAILS OP_PRINTF(2) struct op_error *op_error_hint(struct op_error *err,
						     const char *format, ...);
void op_error_destroy(struct op_error *err);
OP_DEFINE_DROP(error, struct op_error *, op_error_destroy)

/** Return from the caller if @call fails. */
#define OP_TRY(call)                              \
	do {                                      \
		struct op_error *tried_ = (call); \
		if (tried_)                       \
			return tried_;            \
	} while (0)

/** For callers with a way round: whether @err is a failure. Destroys it. */
static inline _Bool op_failed(struct op_error *err)
{
	_Bool failed = err != NULL;

	op_error_destroy(err);
	return failed;
}

/**
 * Where a library sends what the user should hear although the work goes on.
 * Programs supply it, so that libraries never print. A zeroed one is silent.
 */
struct op_notifier {
	void (*notify)(void *context, const char *message);
	void *context;
};

OP_PRINTF(2)
void op_notify(const struct op_notifier *notifier, const char *format, ...);
/** Pass on the cause and cure of @err, if any, and destroy it. */
void op_notify_error(const struct op_notifier *notifier, struct op_error *err);
#endif

/* op_scope.h: resources that are released when their variable leaves scope. */
#ifndef OP_SCOPE_H
#define OP_SCOPE_H
#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define op_auto(kind) __attribute__((cleanup(op_drop_##kind)))

/** Make op_auto(@kind) call @release on a pointer of @type, unless NULL. */
#define OP_DEFINE_DROP(kind, type, release)                \
	static inline void op_drop_##kind(typeof(type) *p) \
	{                                                  \
		if (*p)                                    \
			release(*p);                       \
	}

/** Hand on the pointer at @p and disarm its guard. */
#define op_take(p)                          \
	({                                  \
		typeof(*(p)) taken_ = *(p); \
		*(p) = NULL;                \
		taken_;                     \
	})

static inline int op_take_fd(int *fd)
{
	int taken = *fd;

	*fd = -1;
	return taken;
}

/** Also usable by hand: closes *@fd if it is open and sets it to -1. */
static inline void op_drop_fd(int *fd)
{
	if (*fd >= 0)
		close(op_take_fd(fd));
}

static inline void op_drop_free(void *pointer)
{
	free(*(void **)pointer);
}

OP_DEFINE_DROP(file, FILE *, fclose)
OP_DEFINE_DROP(dir, DIR *, closedir)

#define OP_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define OP_MIN(a, b) ((a) < (b) ? (a) : (b))
#define OP_MAX(a, b) ((a) > (b) ? (a) : (b))
/** -1, 0 or 1, as qsort() wants it. */
#define OP_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define OP_INLINE static inline __attribute__((always_inline))
#define OP_PRINTF(n) __attribute__((format(printf, n, (n) + 1)))
#endif

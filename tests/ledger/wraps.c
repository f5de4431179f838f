/* The linker sends the writer's calls through these, which note the phase. */
#include "libop/db/op_session_private.h"
#include "tests/ledger/phase.h"

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
#define WRAP(function, which, parameters, arguments)                \
	typeof(function) __real_##function, __wrap_##function;      \
	struct op_error *__wrap_##function parameters               \
	{                                                           \
		enum phase outer = phase_enter(which);              \
		struct op_error *err = __real_##function arguments; \
                                                                    \
		phase_leave(outer);                                 \
		return err;                                         \
	}

WRAP(op_session_compact, PHASE_COMPACTION, (struct op_session_writer * writer),
     (writer))
/* Several volumes become one of their own level. */
WRAP(op_session_roll_up, end - begin > 1 ? PHASE_COMPACTION : PHASE_ROLL_UP,
     (struct op_session_writer * writer, size_t begin, size_t end,
      enum op_level level),
     (writer, begin, end, level))
WRAP(op_history_expire, PHASE_RETENTION, (struct op_session_writer * writer),
     (writer))
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

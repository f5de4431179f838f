#include "libop/fleet/op_cargo_sql.h"

#include "libop/fleet/op_cargo_row.h"

/* clang-format off */
#define JOINED(name) \
	"arrayMap((x0, x1, x2) -> x0 + x1 * 256 + x2 * 65536, " \
	name "0, " name "1, " name "2)"
#define SUMMED(name) "arrayCumSum(" JOINED(name) ")"
#define BYTES(number) "toFixedString(reinterpretAsString(" number "), 8)"
/* op_fleet_id(), in a lambda that has the secret as its "key". */
#define ID(bytes) "reinterpretAsUInt64(SHA1(concat(key, " bytes ")))"
#define KEYS(array) "arrayResize(emptyArrayString(), length(" array "), secret)"
#define REPEATED(items, times) \
	"arrayReduce('groupArrayArray', " \
	"arrayMap((v, n) -> arrayResize([v], n, v), " items ", " times "))"

/*
 * A lambda copies what it captures for each element, so "i -> items[i]" would
 * take quadratic memory. PICK() repeats each item as often as it is asked for,
 * and sorts the copies into place. PLAN() prepares that for positions counted
 * from 0, in arrays as long as @like, and asks for each item once more.
 */
#define PLAN(plan, positions, like) \
	"arrayConcat(" positions ", range(length(" like "))) AS " plan "_all, " \
	"arrayReduce('sumMap', [" plan "_all], " \
	"[arrayMap(i -> toUInt64(1), " plan "_all)]).2 AS " plan "_times, " \
	"arraySort((p, i) -> i, arrayEnumerate(" plan "_all), " plan "_all) " \
	"AS " plan "_order"
#define PICK(plan, items, like) \
	"arrayResize(arraySort((v, p) -> p, " REPEATED(items, plan "_times") \
	", " plan "_order), length(" like "))"

/* As op_fleet_names.c makes them. */
#define FUNCTION_IDS \
	"arrayMap((known, key, i, n, a, z, t) -> if(known != 0, known, " \
	"bitOr(bitAnd(" \
	ID("'\\x03', " BYTES("i") ", " BYTES("length(n)") ", n, " \
	   BYTES("a") ", " BYTES("z") ", " BYTES("t")) \
	", 0xfffffffffffffffe), empty(n))), known_functions, " KEYS("names") \
	", images, names, " JOINED("starts") ", " JOINED("sizes") ", tickets)"

_Static_assert(OP_FLEET_FUNCTIONS == 3 && OP_FLEET_UNNAMED == 1, "");

/*
 * After each stack. Half of any 16 bytes of frames are ids, which nobody can
 * choose, so frames do not hold it. No end of it is also its start.
 */
#define END "'<opscope:stack/>'"

/* Defines "spelled": for each group, the bytes of a new stack, or none. */
#define WITH_STACKS \
	"WITH " FUNCTION_IDS " AS function_ids, " \
	PLAN("callers", SUMMED("caller_step"), "names") ", " \
	"arrayPushFront(arrayMap((f, d) -> " \
	"concat('', " BYTES("f") ", " BYTES("d") "), " \
	PICK("callers", "function_ids", "call0") ", " JOINED("call") "), " \
	END ") AS frame_bytes, " \
	PLAN("frames", "arrayMap((l, h) -> l + toUInt64(h) * 65536, " \
	     "frame_low, frame_high)", "arrayPushFront(call0, 0)") ", " \
	"arrayPopBack(splitByString(" END ", arrayStringConcat(" \
	PICK("frames", "frame_bytes", "frame_low") "))) AS spelled"

/*
 * On old servers ARRAY JOIN copies each column that has not had its last use,
 * and a view can have no subquery. So ignore() uses them up.
 */
static void join(struct op_sql *sql, const char *database, const char *array)
{
	op_sql_add(sql, " FROM %s.inbox ARRAY JOIN arraySlice(%s, 1 + ignore(0",
		   database, array);
	for (const struct op_fleet_column *at = op_cargo_columns; at->name; at++)
		op_sql_add(sql, ", %s", at->name);
	op_sql_add(sql, ")) AS ");
}

void op_cargo_select_functions(struct op_sql *sql, const char *database)
{
	op_sql_add(sql, "SELECT week AS day, id, image, name, start, size, ticket");
	join(sql, database, FUNCTION_IDS);
	op_sql_add(sql,
		"id, known_functions AS known_id, images AS image, names AS name, "
		JOINED("starts") " AS start, " JOINED("sizes") " AS size, "
		"tickets AS ticket WHERE known_id = 0");
}

void op_cargo_select_stacks(struct op_sql *sql, const char *database)
{
	op_sql_add(sql, "%s",
		WITH_STACKS " SELECT week AS day, "
		"reinterpretAsUInt64(SHA1(concat(secret, frames))) AS id, "
		"arrayMap(f -> reinterpretAsUInt64(substring(f, 1, 8)), "
		"extractAll(frames, '\\\\C{16}') AS pairs) AS functions, "
		"arrayMap(f -> reinterpretAsUInt64(substring(f, 9, 8)), pairs) "
		"AS displacements");
	join(sql, database, "arrayFilter(e -> notEmpty(e), spelled)");
	op_sql_add(sql, "frames");
}

/* As tuples, so that one sort serves all their columns. */
#define MOMENTS \
	"arrayMap((m0, m1, m2, m3, m4, m5, m6, m7, m8, m9) -> " \
	"(m0, m1, m2, m3, m4, m5, m6, m7, m8, m9), whiches, " \
	SUMMED("time_step") ", fractions, events, applications, comms, " \
	"cgroups, tgids, tids, " JOINED("processor") ")"
#define MOMENT_POSITIONS \
	"arrayMap((m, n) -> toUInt64(m % n), " SUMMED("moment_step") ", " \
	"arrayResize(emptyArrayUInt64(), length(leaf0), length(tids)))"
#define STACK_IDS \
	"arrayMap((e, known, key) -> if(empty(e), known, " ID("e") "), " \
	"spelled, known_stacks, " KEYS("group0") ")"

void op_cargo_select_counts(struct op_sql *sql, const char *database)
{
	op_sql_add(sql, "%s FROM %s.inbox ARRAY JOIN %s",
		WITH_STACKS ", " PLAN("leaves", JOINED("leaf"), "names") ", "
		PLAN("moments", MOMENT_POSITIONS, "tids") " "
		"SELECT days[moment.1 + 1 AS which] AS day, "
		"sessions[which] AS session, batches[which] AS batch, "
		"runs[which] AS run, toDateTime(toUInt32(moment.2), 'UTC') AS time, "
		"moment.3 AS nanoseconds, resolutions[which] AS resolution, "
		"moment.4 AS event, moment.5 AS application, moment.6 AS comm, "
		"moment.7 AS cgroup, moment.8 AS tgid, moment.9 AS tid, "
		"toUInt32(moment.10 - 1) AS cpu, stack, function, displacement, "
		"displacement * bitAnd(function, 1) AS unnamed_displacement, "
		"samples, samples * unit + excess AS weight",
		database,
		PICK("moments", MOMENTS, "leaf0") " AS moment, "
		REPEATED(STACK_IDS, JOINED("group")) " AS stack, "
		PICK("leaves", "function_ids", "leaf0") " AS function, "
		JOINED("place") " AS displacement, " JOINED("times") " AS samples, "
		JOINED("unit") " AS unit, excesses AS excess");
}
/* clang-format on */

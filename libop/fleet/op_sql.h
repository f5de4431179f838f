/* op_sql.h: writing statements, in which any bytes stay data. */
#ifndef OP_SQL_H
#define OP_SQL_H
#include "libutil/op_bytes.h"

/** A zeroed one is empty. Running out of memory shows in op_sql_check(). */
struct op_sql {
	struct op_writer writer;
};

/** Add SQL. Texts from outside go through op_sql_quote() instead. */
OP_PRINTF(2) void op_sql_add(struct op_sql *sql, const char *format, ...);
/** Add a string literal, in printable ASCII. */
void op_sql_quote_bytes(struct op_sql *sql, const void *data, size_t size);

static inline void op_sql_quote(struct op_sql *sql, const char *text)
{
	op_sql_quote_bytes(sql, text, strlen(text));
}

static inline struct op_error *op_sql_check(const struct op_sql *sql)
{
	return sql->writer.failed ? op_error_nomem() : NULL;
}

/** Valid until the next addition. */
static inline const char *op_sql_text(const struct op_sql *sql)
{
	if (sql->writer.failed || !sql->writer.buffer.count)
		return "";
	return (const char *)sql->writer.buffer.items;
}

/** Add all of @part, or its failure. */
void op_sql_append(struct op_sql *sql, const struct op_sql *part);

static inline void op_sql_clear(struct op_sql *sql)
{
	op_vector_clear(&sql->writer.buffer);
	sql->writer.failed = false;
}
#define op_drop_sql op_sql_clear

/** Whether @text can name a database or a cluster without quotes. */
bool op_sql_is_name(const char *text);
#endif

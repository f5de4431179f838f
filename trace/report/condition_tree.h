/* condition_tree.h: a parsed condition; for the condition files only. */
#ifndef TRACE_REPORT_CONDITION_TREE_H
#define TRACE_REPORT_CONDITION_TREE_H
#include <regex.h>

#include "libutil/op_vector.h"
#include "trace/report/condition.h"

enum test {
	TEST_AND,
	TEST_OR,
	TEST_NOT,
	TEST_EQUAL, /* this and the rest are comparisons */
	TEST_UNEQUAL,
	TEST_LESS,
	TEST_AT_MOST,
	TEST_MORE,
	TEST_AT_LEAST,
	TEST_BITS,
	TEST_GLOB,
	TEST_REGEX,
	TEST_NOT_REGEX,
};

struct node {
	enum test test;
	size_t left, right; /* positions of operands */
	char *field, *text;
	bool is_number;
	uint64_t number;
	regex_t *regex;
	bool field_found, field_suits; /* in any type */
};

struct trace_condition {
	OP_VECTOR(struct node) nodes; /* the last is the root */
};
#endif

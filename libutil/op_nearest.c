#include "libutil/op_nearest.h"

#include <ctype.h>
#include <string.h>

enum {
	LONGEST = 96, /* of names that are compared */
	SUGGESTIONS = 3
};

static int fold(char letter)
{
	return letter == '_' ? '-' : tolower((unsigned char)letter);
}

size_t op_edit_distance(const char *a, size_t rows, const char *b,
			size_t columns)
{
	unsigned char cost[LONGEST + 1][LONGEST + 1];

	if (rows > LONGEST || columns > LONGEST)
		return SIZE_MAX;
	for (size_t j = 0; j <= columns; j++)
		cost[0][j] = j;
	for (size_t i = 1; i <= rows; i++) {
		cost[i][0] = i;
		for (size_t j = 1; j <= columns; j++) {
			int least = OP_MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
			bool differ = fold(a[i - 1]) != fold(b[j - 1]);

			least = OP_MIN(least, cost[i - 1][j - 1] + differ);
			if (i > 1 && j > 1 &&
			    fold(a[i - 1]) == fold(b[j - 2]) &&
			    fold(a[i - 2]) == fold(b[j - 1]))
				least = OP_MIN(least, cost[i - 2][j - 2] + 1);
			cost[i][j] = least;
		}
	}
	return cost[rows][columns];
}

struct op_error *op_nearest_consider(struct op_nearest *nearest,
				     const char *name, size_t away)
{
	if (away > nearest->best)
		return NULL;
	if (away < nearest->best)
		op_texts_clear(&nearest->names);
	nearest->best = away;
	op_for_each (other, &nearest->names)
		if (!strcasecmp(*other, name))
			return NULL;
	return nearest->names.count < SUGGESTIONS ?
		       op_texts_add(&nearest->names, "%s", name) :
		       NULL;
}

struct op_error *op_nearest_hint(struct op_error *err,
				 const struct op_nearest *nearest,
				 const char *advice)
{
	char *const *names = nearest->names.items;
	size_t count = nearest->names.count;

	if (!count)
		return op_error_hint(err, "%s", advice);
	return op_error_hint(err, "did you mean %s%s%s%s%s? %s", names[0],
			     count > 1 ? " or " : "", count > 1 ? names[1] : "",
			     count > 2 ? " or " : "", count > 2 ? names[2] : "",
			     advice);
}

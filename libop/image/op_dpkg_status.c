#include "libop/image/op_dpkg_status.h"

#include <string.h>

#include "libutil/op_file.h"
#include "libutil/op_text.h"

enum {
	MAX_STATUS_SIZE = 64 << 20
};

static bool take_field(char *line, const char *key, const char **value)
{
	if (*line != *key || !op_starts_with(line, key))
		return false;
	char *word = line + strlen(key);

	word[strcspn(word, " \n")] = '\0';
	*value = word;
	return true;
}

static struct op_error *read_line(struct op_dpkg_status *status, char *line)
{
	struct op_dpkg_package next = { "", "", "", "", "" };

	if (take_field(line, "Package: ", &next.name))
		return op_vector_push(&status->packages, next);
	if (!status->packages.count)
		return NULL;
	struct op_dpkg_package *package =
		&status->packages.items[status->packages.count - 1];

	take_field(line, "Architecture: ", &package->architecture);
	take_field(line, "Source: ", &package->source);
	take_field(line, "Version: ", &package->version);
	take_field(line, "Installed-Size: ", &package->kilobytes);
	return NULL;
}

struct op_error *op_dpkg_status_read(struct op_dpkg_status *status,
				     const char *root)
{
	op_auto(free) char *path = op_format("%s/var/lib/dpkg/status", root);

	if (!path)
		return op_error_nomem();
	OP_TRY(op_read_file(AT_FDCWD, path, MAX_STATUS_SIZE, &status->text));
	for (char *line = (char *)status->text.items, *end;
	     (end = strchr(line, '\n')); line = end + 1)
		if (*line !=
		    ' ') /* as most lines are, which continue a field */
			OP_TRY(read_line(status, line));
	return NULL;
}

void op_dpkg_status_clear(struct op_dpkg_status *status)
{
	op_vector_clear(&status->text);
	op_vector_clear(&status->packages);
}

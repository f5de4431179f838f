#include "libop/query/op_cgroup_names.h"

#include <ctype.h>
#include <fnmatch.h>
#include <limits.h>
#include <string.h>

#include "libutil/op_text.h"

#define HEX_DIGITS "0123456789abcdef"

enum {
	ID_DIGITS = 64,
	SHORT_ID_DIGITS = 12
};

/* How a runtime names the directory of a container. The first match counts. */
static const struct container_form {
	const char *runtime;
	const char *parent; /* a glob for the path above it */
	const char *prefix, *suffix;
	bool named; /* a name stands between those, not an id */
} forms[] = {
	{ "docker", "*", "docker-", ".scope", false },
	{ "containerd", "*", "cri-containerd-", ".scope", false },
	{ "containerd", "*", "nerdctl-", ".scope", false },
	{ "cri-o", "*", "crio-", ".scope", false },
	{ "cri-o", "*", "crio-", "", false },
	{ "podman", "*", "libpod-", ".scope", false },
	{ "podman", "*", "libpod-", "", false },
	{ "podman", "*", "libpod-payload-", "", false },
	{ "containerd", "*:cri-containerd", "", "", false },
	{ "kubepods", "*/kubepods*", "", "", false },
	{ "docker", "*/docker", "", "", false },
	{ "docker", "*/moby", "", "", false },
	{ "container", "*", "", "", false },
	{ "lxc", "*", "lxc.payload.", "", true },
	{ "lxc", "*/lxc.payload", "", "", true },
	{ "lxc", "/lxc", "", "", true },
	{ "nspawn", "*", "systemd-nspawn@", ".service", true },
	{ NULL, "*/machine.slice", "machine-qemu\\x2d", ".scope", true },
	{ "nspawn", "*/machine.slice", "machine-", ".scope", true },
};

struct op_path_part op_whole_path(const char *path)
{
	return (struct op_path_part){ path, (int)strnlen(path, INT_MAX) };
}

/* What lies between @prefix and @suffix in @name, if it has both. */
static struct op_path_part middle_of(struct op_path_part name,
				     const char *prefix, const char *suffix)
{
	int before = (int)strlen(prefix), after = (int)strlen(suffix);
	int length = name.length - before - after;

	if (length <= 0 || !op_starts_with(name.text, prefix) ||
	    !op_starts_with(name.text + before + length, suffix))
		return (struct op_path_part){ "", 0 };
	return (struct op_path_part){ name.text + before, length };
}

static const struct container_form *form_of(const char *cgroup,
					    struct op_path_part name)
{
	char parent[PATH_MAX];

	snprintf(parent, sizeof(parent), "%.*s",
		 (int)OP_MAX(name.text - cgroup - 1, 0), cgroup);
	for (size_t i = 0; i < OP_COUNT_OF(forms); i++) {
		struct op_path_part id =
			middle_of(name, forms[i].prefix, forms[i].suffix);
		bool is_id = id.length == ID_DIGITS &&
			     strspn(id.text, HEX_DIGITS) == ID_DIGITS;

		if ((forms[i].named ? id.length : is_id) &&
		    !fnmatch(forms[i].parent, parent, 0))
			return &forms[i];
	}
	return NULL;
}

/* Move @name to the next part of its path. False at the end. */
static bool next_name(struct op_path_part *name, const char *separators)
{
	name->text += name->length;
	name->text += strspn(name->text, separators);
	name->length = (int)strcspn(name->text, separators);
	return name->length;
}

struct op_container op_cgroup_container(const char *cgroup)
{
	struct op_container found = { "", { "", 0 } };

	/* Without systemd's driver, containerd joins three names with colons.
	 */
	for (struct op_path_part name = { cgroup, 0 };
	     next_name(&name, "/:");) {
		const struct container_form *form = form_of(cgroup, name);

		if (form && form->runtime)
			found = (struct op_container){
				form->runtime,
				middle_of(name, form->prefix, form->suffix)
			};
	}
	return found;
}

struct op_path_part op_cgroup_unit(const char *cgroup)
{
	struct op_path_part found = { "", 0 };

	for (struct op_path_part name = { cgroup, 0 }; next_name(&name, "/");)
		if (middle_of(name, "", ".service").length ||
		    middle_of(name, "", ".scope").length)
			found = name;
	return found;
}

/* The byte that an escape at @text stands for, or 0. */
static char unescaped(const char *text)
{
	if (!op_starts_with(text, "\\x") || !isxdigit((unsigned char)text[2]) ||
	    !isxdigit((unsigned char)text[3]))
		return 0;
	return (char)strtol((char[]){ text[2], text[3], 0 }, NULL, 16);
}

char *op_cgroup_readable(struct op_path_part part)
{
	char *text = strndup(part.text, part.length), *to = text;

	if (!text)
		return NULL;
	for (const char *from = text; *from;) {
		size_t digits = strspn(from, HEX_DIGITS);
		size_t kept = digits == ID_DIGITS ? SHORT_ID_DIGITS : digits;
		char byte = unescaped(from);

		if (digits) {
			memmove(to, from, kept);
			to += kept;
			from += digits;
		} else if (byte && byte != '/') {
			*to++ = byte;
			from += strlen("\\x2d");
		} else {
			*to++ = *from++;
		}
	}
	*to = 0;
	return text;
}

char *op_container_label(struct op_container container)
{
	op_auto(free) char *name = op_cgroup_readable(container.id);

	return name ? op_format("%s/%s", container.runtime, name) : NULL;
}

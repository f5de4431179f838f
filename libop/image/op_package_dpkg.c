/*
 * dpkg's database, read directly and the likely lists first: "dpkg -S" takes
 * many times as long as a whole report.
 */
#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

#include "libop/image/op_dpkg_status.h"
#include "libop/image/op_package.h"
#include "libutil/op_file.h"
#include "libutil/op_sort.h"
#include "libutil/op_text.h"
#include "libutil/op_time.h"

enum {
	MAX_FILE_SIZE = 64 << 20,
	MAX_FIELD = 128,
};

/* Read once for all the messages of a report. */
static struct {
	char *root;
	int info; /* the directory of lists; open if root is set */
	struct op_dpkg_status status;
} database;

struct owner {
	const struct op_dpkg_package *package;
	char architecture[MAX_FIELD]; /* with its colon, if its list names it */
};

/* How likely @package is to hold a binary called @file, of @size bytes. */
static int promise(const struct op_dpkg_package *package, const char *file,
		   off_t size)
{
	const char *name = package->name;
	const char *ending = strrchr(name, '-') ?: "";
	int shared = 0;

	if (!strcmp(package->architecture, "all") ||
	    strtoll(package->kilobytes, NULL, 10) < size / 1024)
		return -3;
	while (file[shared] &&
	       tolower((unsigned char)file[shared]) == name[shared])
		shared++;
	if (!strcmp(ending, "-dev") || !strcmp(ending, "-dbg"))
		return shared > 4 ? 1 : -2;
	if (shared > 3 || !file[shared])
		return shared + 2;
	if (op_starts_with(name, "lib") != op_starts_with(file, "lib"))
		return -1;
	return strstr(name, "util") != NULL;
}

/* Where /usr is merged, a package may list /bin/ls for /usr/bin/ls. */
static bool lists_path(const char *text, const char *path)
{
	const char *tail = op_starts_with(path, "/usr/") ? path + 4 : path;
	size_t length = strlen(tail);

	for (const char *at = text; (at = strstr(at, tail)); at++) {
		const char *line = at;

		if (at - text >= 4 && op_starts_with(at - 4, "/usr"))
			line -= 4;
		if (at[length] == '\n' && (line == text || line[-1] == '\n'))
			return true;
	}
	return false;
}

static int open_named_list(const struct owner *owner)
{
	op_auto(free) char *name = op_format("%s%s.list", owner->package->name,
					     owner->architecture);

	return name && !strchr(name, '/') ?
		       openat(database.info, name,
			      O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW) :
		       -1;
}

/* Those that can be installed for several architectures have a list for each.
 */
static int open_list(struct owner *owner)
{
	snprintf(owner->architecture, sizeof(owner->architecture), ":%s",
		 owner->package->architecture);
	int fd = open_named_list(owner);

	if (fd >= 0)
		return fd;
	*owner->architecture = '\0';
	return open_named_list(owner);
}

/* A file that is newer than its list was replaced, and has no owner. */
static bool find_owner(const char *path, const struct stat *file,
		       struct owner *ret)
{
	op_auto(vector) OP_VECTOR(struct op_sort_entry) order = {};
	op_auto(vector) struct op_buffer text = {};
	const struct op_dpkg_package *packages = database.status.packages.items;
	size_t count = database.status.packages.count;

	if (op_failed(op_vector_reserve(&order, count)))
		return false;
	for (size_t i = 0; i < count; i++)
		order.items[order.count++] = (struct op_sort_entry){
			PATH_MAX - promise(&packages[i], basename(path),
					   file->st_size),
			i
		};
	op_failed(op_sort(order.items, order.count));
	op_for_each (entry, &order) {
		ret->package = &packages[entry->item];
		op_auto(fd) int fd = open_list(ret);
		struct stat list;

		if (fd >= 0 &&
		    !op_failed(op_read_all(fd, "list", MAX_FILE_SIZE, &text)) &&
		    lists_path((const char *)text.items, path))
			return !fstat(fd, &list) &&
			       op_nanoseconds(list.st_mtim) >=
				       op_nanoseconds(file->st_mtim);
	}
	return false;
}

/* The first word after @key, which starts with a newline. */
static void read_field(const char *text, const char *key, char value[MAX_FIELD])
{
	const char *at = strstr(text, key);

	at = at ? at + strlen(key) + strspn(at + strlen(key), "\"") : "";
	snprintf(value, MAX_FIELD, "%.*s", (int)strcspn(at, " \"\n"), at);
}

static const char *read_release(const char *root, struct op_buffer *text)
{
	op_auto(free) char *path = op_format("%s/usr/lib/os-release", root);

	if (!path ||
	    op_failed(op_read_file(AT_FDCWD, path, MAX_FILE_SIZE, text)))
		return "";
	return (const char *)text->items;
}

/* The -dbgsym packages lie in an archive that apt does not know by default. */
static char *dbgsym_advice(const char *root, const struct owner *owner)
{
	op_auto(vector) struct op_buffer buffer = {};
	const char *release = read_release(root, &buffer);
	char id[MAX_FIELD], suite[MAX_FIELD], archive[2 * MAX_FIELD] = "debug";

	read_field(release, "\nID=", id);
	read_field(release, "\nVERSION_CODENAME=", suite);
	if (!strcmp(id, "ubuntu"))
		snprintf(archive, sizeof(archive), "ddebs");
	else if (!strcmp(id, "debian") && *suite)
		snprintf(archive, sizeof(archive), "debian-debug %s-debug",
			 suite);
	return op_format("%s-dbgsym%s=%s (add the %s archive to apt's sources)",
			 owner->package->name, owner->architecture,
			 owner->package->version, archive);
}

static char *advice(const char *root, const struct owner *owner)
{
	const struct op_dpkg_package *package = owner->package;
	const char *source = *package->source ? package->source : package->name;
	const char *stem = NULL;

	/* These few have a -dbg package in the main archive instead. */
	if (!strcmp(package->name, "libc6"))
		stem = package->name;
	else if (!fnmatch("python3.[0-9]*", source, 0) ||
		 !fnmatch("openjdk-[0-9]*", source, 0))
		stem = source;
	if (!stem)
		return dbgsym_advice(root, owner);
	return op_format("%s-dbg%s=%s", stem, owner->architecture,
			 package->version);
}

static bool load_database(const char *root)
{
	if (database.root && !strcmp(database.root, root))
		return true;
	op_auto(free) char *home = op_format("%s/var/lib/dpkg/info", root);
	op_auto(fd) int info = home ? open(home, O_PATH | O_CLOEXEC) : -1;

	if (database.root)
		close(database.info);
	free(op_take(&database.root));
	op_dpkg_status_clear(&database.status);
	if (info < 0 ||
	    op_failed(op_dpkg_status_read(&database.status, root)) ||
	    !(database.root = strdup(root)))
		return false;
	database.info = op_take_fd(&info);
	return true;
}

char *op_dpkg_debug_package(const char *root, const char *path,
			    const struct stat *file)
{
	struct owner owner;

	if (!load_database(root) || !find_owner(path, file, &owner) ||
	    !*owner.package->version)
		return NULL;
	return advice(root, &owner);
}

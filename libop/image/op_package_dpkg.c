/*
 * dpkg's database, read directly and the likely lists first: "dpkg -S" takes
 * many times as long as a whole report.
 */
#include <fnmatch.h>
#include <string.h>

#include "libop/image/op_package.h"
#include "libutil/op_file.h"
#include "libutil/op_text.h"
#include "libutil/op_time.h"

enum {
	MAX_FILE_SIZE = 64 << 20,
	MAX_FIELD = 128,
};

/* One package's list of files. */
struct list {
	char *name; /* PACKAGE[:ARCHITECTURE].list */
	int promise;
};

/* Read once for all the messages of a report. */
static struct {
	char *root;
	DIR *info;
	OP_VECTOR(struct list) lists;
	struct op_buffer status_buffer;
	const char *status;
} database;

/* How likely the package of @list is to hold a binary called @file. */
static int promise(const char *list, const char *file)
{
	static const char *const without_code[] = {
		"-dev",	  "-doc",  "-data",  "-common",	 "-src",  "-dbg",
		"fonts-", "-perl", "-cross", "python3-", "node-",
	};
	int shared = 0;

	while (file[shared] && file[shared] == list[shared])
		shared++;
	for (size_t i = 0; i < OP_COUNT_OF(without_code); i++)
		if (strstr(list, without_code[i]))
			return shared > 4 ? 1 : -2;
	if (shared > 3 || !file[shared])
		return shared + 2;
	if (op_starts_with(list, "lib") != op_starts_with(file, "lib"))
		return -1;
	return strstr(list, "util") != NULL;
}

static int by_falling_promise(const void *left, const void *right)
{
	const struct list *a = left, *b = right;

	return OP_COMPARE(b->promise, a->promise) ?: strcmp(a->name, b->name);
}

static struct op_error *find_lists(void)
{
	for (struct dirent *entry; (entry = readdir(database.info));) {
		const char *ending = strrchr(entry->d_name, '.');

		if (!ending || strcmp(ending, ".list") != 0)
			continue;
		OP_TRY(op_vector_reserve(&database.lists, 1));
		char *name = strdup(entry->d_name);

		if (!name)
			return op_error_nomem();
		database.lists.items[database.lists.count++].name = name;
	}
	return NULL;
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

/* PACKAGE[:ARCHITECTURE], or NULL. A file newer than its list was replaced. */
static char *find_owner(const char *path, int64_t modified)
{
	op_auto(vector) struct op_buffer text = {};

	op_for_each (list, &database.lists)
		list->promise = promise(list->name, basename(path));
	op_vector_sort(&database.lists, by_falling_promise);
	op_for_each (list, &database.lists) {
		op_auto(fd) int fd =
			openat(dirfd(database.info), list->name,
			       O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
		struct stat status;

		if (fd < 0 ||
		    op_failed(op_read_all(fd, "list", MAX_FILE_SIZE, &text)) ||
		    !lists_path((const char *)text.items, path))
			continue;
		if (fstat(fd, &status) ||
		    op_nanoseconds(status.st_mtim) < modified)
			return NULL;
		return strndup(list->name,
			       strlen(list->name) - strlen(".list"));
	}
	return NULL;
}

/* The first word after @key, which starts with a newline, in one paragraph. */
static void read_field(const char *paragraph, const char *key,
		       char value[MAX_FIELD])
{
	const char *end = strstr(paragraph, "\n\n") ?: strchr(paragraph, 0);
	const char *at = memmem(paragraph, end - paragraph, key, strlen(key));

	at = at ? at + strlen(key) + strspn(at + strlen(key), "\"") : "";
	snprintf(value, MAX_FIELD, "%.*s", (int)strcspn(at, " \"\n"), at);
}

static const char *read_text(const char *root, const char *path,
			     struct op_buffer *text)
{
	op_auto(free) char *whole = op_format("%s%s", root, path);

	if (!whole ||
	    op_failed(op_read_file(AT_FDCWD, whole, MAX_FILE_SIZE, text)))
		return "";
	return (const char *)text->items;
}

struct package {
	const char *name;
	const char *architecture; /* "", or with its colon */
	char source[MAX_FIELD], version[MAX_FIELD];
};

static bool read_status(struct package *package)
{
	const char *text = database.status;
	op_auto(free) char *title = op_format("Package: %s\n", package->name);
	char architecture[MAX_FIELD];

	for (const char *at = text; title && (at = strstr(at, title)); at++) {
		read_field(at, "\nArchitecture: ", architecture);
		if ((at > text && at[-1] != '\n') ||
		    (*package->architecture &&
		     strcmp(package->architecture + 1, architecture) != 0))
			continue;
		read_field(at, "\nSource: ", package->source);
		read_field(at, "\nVersion: ", package->version);
		return *package->version;
	}
	return false;
}

/* The -dbgsym packages lie in an archive that apt does not know by default. */
static char *dbgsym_advice(const char *root, const struct package *package)
{
	op_auto(vector) struct op_buffer buffer = {};
	const char *release = read_text(root, "/usr/lib/os-release", &buffer);
	char id[MAX_FIELD], suite[MAX_FIELD], archive[2 * MAX_FIELD] = "debug";

	read_field(release, "\nID=", id);
	read_field(release, "\nVERSION_CODENAME=", suite);
	if (!strcmp(id, "ubuntu"))
		snprintf(archive, sizeof(archive), "ddebs");
	else if (!strcmp(id, "debian") && *suite)
		snprintf(archive, sizeof(archive), "debian-debug %s-debug",
			 suite);
	return op_format("%s-dbgsym%s=%s (add the %s archive to apt's sources)",
			 package->name, package->architecture, package->version,
			 archive);
}

static char *advice(const char *root, const struct package *package)
{
	const char *source = *package->source ? package->source : package->name;
	const char *stem = NULL;

	/* These few have a -dbg package in the main archive instead. */
	if (!strcmp(package->name, "libc6"))
		stem = package->name;
	else if (!fnmatch("python3.[0-9]*", source, 0) ||
		 !fnmatch("openjdk-[0-9]*", source, 0))
		stem = source;
	if (!stem)
		return dbgsym_advice(root, package);
	return op_format("%s-dbg%s=%s", stem, package->architecture,
			 package->version);
}

static void forget_database(void)
{
	free(op_take(&database.root));
	if (database.info)
		closedir(op_take(&database.info));
	op_for_each (list, &database.lists)
		free(list->name);
	op_vector_clear(&database.lists);
}

static bool load_database(const char *root)
{
	if (database.root && !strcmp(database.root, root))
		return true;
	op_auto(free) char *home = op_format("%s/var/lib/dpkg/info", root);

	forget_database();
	database.info = home ? opendir(home) : NULL;
	if (!database.info || op_failed(find_lists()))
		return false;
	database.status = read_text(root, "/var/lib/dpkg/status",
				    &database.status_buffer);
	database.root = strdup(root);
	return true;
}

char *op_dpkg_debug_package(const char *root, const char *path,
			    int64_t modified)
{
	op_auto(free) char *owner =
		load_database(root) ? find_owner(path, modified) : NULL;

	if (!owner)
		return NULL;
	op_auto(free) char *name = strndup(owner, strcspn(owner, ":"));
	struct package package = { .name = name,
				   .architecture = strchrnul(owner, ':') };

	return name && read_status(&package) ? advice(root, &package) : NULL;
}

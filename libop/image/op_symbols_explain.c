/* The message that says why an image lacks names, and how to get them. */
#include <string.h>

#include "libop/image/op_package.h"
#include "libop/image/op_symbols_private.h"

static void write_image(FILE *out, const struct op_build *build)
{
	if (build->code == OP_CODE_KERNEL)
		fprintf(out, "kernel%s%s", *build->kernel_release ? " " : "",
			build->kernel_release);
	else
		fprintf(out, "%s%s",
			build->code == OP_CODE_MODULE ? "module " : "",
			build->path);
	if (op_build_has_build_id(build))
		fprintf(out, " (build-id %s)", build->id);
	else if (*build->id)
		fprintf(out, " (no build-id; hash %s)", build->id);
	else
		fputs(" (build-id unknown)", out);
}

/* Whether @finding only says that the binary itself is stripped. */
static bool says_stripped(const struct op_symbols *symbols, const char *finding)
{
	const char *path = symbols->build.path;

	return symbols->build.code == OP_CODE_USER &&
	       op_starts_with(finding, path) &&
	       !strcmp(finding + strlen(path), " is stripped");
}

static const char *shortfall(const struct op_symbols *symbols)
{
	if (op_symbols_source(symbols) == OP_SOURCE_RUNTIME)
		return symbols->layers[OP_LAYER_MINI] ?
			       "is stripped, and its MiniDebugInfo names only "
			       "some of its code" :
			       "is stripped, and Go's function table names "
			       "only its Go code";
	op_for_each (finding, &symbols->findings)
		if (says_stripped(symbols, *finding))
			return "is stripped";
	if (op_symbols_source(symbols) != OP_SOURCE_NONE ||
	    symbols->build.has_exported)
		return "has names for its exported functions only";
	if (symbols->build.code == OP_CODE_KERNEL)
		return "has no vmlinux with symbols";
	if (symbols->build.code == OP_CODE_MODULE)
		return "has no file with symbols";
	return "has no symbols";
}

static void write_places(FILE *out, const struct op_symbols *symbols)
{
	const struct op_build *build = &symbols->build;
	const char *separator = " in ";

	if (!symbols->places.count)
		return;
	fputs("; looked", out);
	/* Debian's links only repeat the build-id. */
	if (*build->debuglink &&
	    !(op_build_has_build_id(build) &&
	      op_starts_with(build->debuglink, build->id + 2) && build->id[2]))
		fprintf(out, " for %s", build->debuglink);
	op_for_each (place, &symbols->places) {
		fprintf(out, "%s%s", separator, *place);
		separator = ", ";
	}
}

static void write_cause(FILE *out, const struct op_symbols *symbols,
			const char *lack)
{
	const char *separator = ": ";

	write_image(out, &symbols->build);
	fprintf(out, " %s", lack);
	if (!symbols->binary && symbols->build.code == OP_CODE_USER) {
		fputs(": the file that ran was not found", out);
		separator = "; ";
	}
	op_for_each (finding, &symbols->findings) {
		if (says_stripped(symbols, *finding))
			continue;
		fprintf(out, "%s%s", separator, *finding);
		separator = "; ";
	}
	write_places(out, symbols);
}

static struct op_error *add_kernel_cure(struct op_error *err,
					const struct op_build *build)
{
	const char *release =
		*build->kernel_release ? build->kernel_release : "RELEASE";

	return op_error_hint(
		err,
		"install linux-image-%s-dbg (Debian), linux-image-%s-dbgsym "
		"(Ubuntu) or kernel-debuginfo-%s (Fedora), or give the "
		"directory that holds %s with --image-path",
		release, release, release,
		build->code == OP_CODE_MODULE ? "its .ko file" : "its vmlinux");
}

static char *debug_package(const struct op_symbols *symbols)
{
	if (!symbols->package_root || !symbols->binary)
		return NULL;
	return op_debug_package(symbols->package_root, symbols->build.path,
				symbols->binary);
}

static struct op_error *add_cure(struct op_error *err,
				 const struct op_symbols *symbols)
{
	const struct op_build *build = &symbols->build;

	if (build->code != OP_CODE_USER || !strcmp(build->path, "[vdso]"))
		return add_kernel_cure(err, build);
	if (!*build->id && !symbols->binary)
		return op_error_hint(err,
				     "record again while the file is in place "
				     "and readable");
	op_auto(free) char *package = debug_package(symbols);
	const char *or_servers =
		op_build_has_build_id(build) && !symbols->has_servers ?
			", or set DEBUGINFOD_URLS" :
			"";

	if (package)
		return op_error_hint(err, "install %s%s", package, or_servers);
	if (op_build_has_build_id(build) || *build->debuglink)
		return op_error_hint(
			err,
			"install the debug file of that build, give its "
			"directory with --debug-dir or that of an "
			"unstripped copy with --image-path%s",
			or_servers);
	if (!symbols->binary)
		return op_error_hint(err,
				     "give the directory of a copy of that "
				     "file with --image-path");
	return op_error_hint(err,
			     "no debug file can be matched to it: build it "
			     "unstripped or with -Wl,--build-id, and "
			     "record again");
}

/* The table whose names were lost after it had been indexed, if any. */
static const struct op_symtab *stale_table(const struct op_symbols *symbols)
{
	for (int layer = 0; layer < OP_LAYERS; layer++) {
		const struct op_symtab *table = symbols->layers[layer];

		if (table && op_strtab_stale(&table->strings))
			return table;
	}
	return NULL;
}

struct op_error *op_symbols_explain_missing(const struct op_symbols *symbols,
					    const char *lack)
{
	const struct op_symtab *stale = stale_table(symbols);
	op_auto(free) char *cause = NULL;
	size_t size;

	FILE *out = open_memstream(&cause, &size);
	if (!out)
		return op_error_nomem();
	if (stale) {
		write_image(out, &symbols->build);
		fprintf(out, " lost its names: %s changed while it was read",
			stale->path);
	} else {
		write_cause(out, symbols, lack);
	}
	if (fclose(out))
		return op_error_nomem();
	return add_cure(op_error_new(OP_ERROR_MISSING, "%s", cause), symbols);
}

struct op_error *op_symbols_explain(const struct op_symbols *symbols)
{
	if (op_symbols_complete(symbols) && !stale_table(symbols))
		return NULL;
	return op_symbols_explain_missing(symbols, shortfall(symbols));
}

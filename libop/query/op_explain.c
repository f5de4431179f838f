#include "libop/query/op_explain.h"

struct reason {
	const char *cause, *cure;
};

static const struct reason unidentified = {
	"could not be read while recording and has no known build-id, so no file can be proved to be the one that ran",
	"record as a user who may read it, or link it with --build-id"
};

static const struct reason outside_symbols = {
	"has samples outside every function in its symbol table, as in linker stubs or unsized assembly",
	"opreport --details shows their addresses; give assembly code a .type and a .size"
};

static const struct reason by_kind[OP_IMAGE_KINDS] = {
	[OP_IMAGE_VDSO] = { "exports only its entry points",
			    "install the kernel's debug package" },
	[OP_IMAGE_KERNEL] = { "stands for a kernel whose addresses or build-id were hidden while recording",
			      "record as root, or with kernel.kptr_restrict=0" },
	[OP_IMAGE_MODULE] = { "is a module whose symbols and build-id were hidden while recording",
			      "record as root, or with kernel.kptr_restrict=0" },
	[OP_IMAGE_KERNEL_CODE] = { "is code that the kernel generated and does not list",
				   "record with net.core.bpf_jit_kallsyms=1" },
	[OP_IMAGE_JIT] = { "has code that its JIT compiler's map does not list",
			   "have the runtime write its map from its start" },
	[OP_IMAGE_UNKNOWN] = { "stands for addresses in no known mapping: the process ended before its maps were read, or records were lost",
			       "start recording before the process; opreport --stats shows losses" },
};

static struct reason reason_for(const struct op_image_info *image,
				bool searched)
{
	if (searched)
		return outside_symbols;
	return by_kind[image->key.kind].cause ? by_kind[image->key.kind] :
						unidentified;
}

static const char *id_title(const char *id)
{
	if (!*id)
		return "";
	return strchr(id, ':') ? " (no build-id; hash " : " (build-id ";
}

static struct op_error *own_reason(const struct op_profile *profile,
				   const struct op_image_info *image,
				   const struct op_symbols *symbols)
{
	struct reason reason = reason_for(image, symbols != NULL);
	const char *id = op_profile_text(profile, image->key.id);

	if (symbols && image->key.kind == OP_IMAGE_FILE_OFFSETS)
		reason = (struct reason){
			"could not be read while recording, and its debug file alone cannot place its samples",
			"name the binary itself, or give its directory with --image-path"
		};
	return op_error_hint(
		op_error_new(OP_ERROR_MISSING, "%s%s%s%s %s",
			     op_profile_text(profile, image->key.path),
			     id_title(id), id, *id ? ")" : "", reason.cause),
		"%s", reason.cure);
}

/* The recorder's @problem is "cause; cure". */
static int length_of_cause(const char *problem)
{
	const char *cure = strrchr(problem, ';');

	return cure ? (int)(cure - problem) : (int)strlen(problem);
}

/*
 * Only the recorder knows what one of its markers stands for, and without a
 * build-id no file that is found today can help.
 */
static bool is_up_to_recorder(const struct op_profile *profile,
			      const struct op_image_info *image)
{
	const char *problem = op_profile_text(profile, image->problem);

	if (image->key.kind == OP_IMAGE_UNKNOWN)
		return *problem;
	return !*op_profile_text(profile, image->key.id) &&
	       strchr(problem, ';');
}

static struct op_error *explain_as_recorded(const char *path,
					    const char *problem)
{
	int cause = length_of_cause(problem);
	const char *cure = problem + cause + strspn(problem + cause, "; ");

	return op_error_hint(op_error_new(OP_ERROR_MISSING, "%s: %.*s", path,
					  cause, problem),
			     "%s",
			     *cure ? cure : by_kind[OP_IMAGE_UNKNOWN].cure);
}

struct op_error *op_explain_anonymous(const struct op_profile *profile,
				      const struct op_image_info *image,
				      size_t others)
{
	const char *problem = op_profile_text(profile, image->problem);
	char more[64] = "";

	if (others)
		snprintf(more, sizeof(more), ", like %zu more range%s,", others,
			 others > 1 ? "s" : "");
	if (!*problem)
		problem =
			"no perf map or jitdump file was found; record again while the runtime writes one, as with node --perf-basic-prof or java -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit";
	int cause = length_of_cause(problem);
	const char *cure = problem + cause + strspn(problem + cause, "; ");

	return op_error_hint(
		op_error_new(
			OP_ERROR_MISSING,
			"%s%s is code that no file backs, as a JIT compiler makes it, and %.*s",
			op_profile_text(profile, image->key.path), more, cause,
			problem),
		"%s",
		*cure ? cure :
			"record again with a whole map or jitdump file of the process's own; see \"JIT code\" in missing-names.md");
}

struct op_error *op_explain_unnamed(const struct op_profile *profile,
				    const struct op_image_info *image,
				    const struct op_symbols *symbols)
{
	const char *problem = op_profile_text(profile, image->problem);

	if (is_up_to_recorder(profile, image))
		return explain_as_recorded(
			op_profile_text(profile, image->key.path), problem);
	struct op_error *why = symbols ? op_symbols_explain(symbols) : NULL;

	if (!why)
		why = own_reason(profile, image, symbols);
	/* With the binary at hand, the search has said all that the recorder
	 * did. */
	if (!*problem || (symbols && op_symbols_binary(symbols)))
		return why;
	op_auto(error) struct op_error *now = why;
	/* For a file, today's search knows the cure better. */
	int length = image->key.kind == OP_IMAGE_FILE_OFFSETS ?
			     length_of_cause(problem) :
			     (int)strlen(problem);

	return op_error_hint(op_error_new(OP_ERROR_MISSING, "%s (%.*s)",
					  now->message, length, problem),
			     "%s", now->hint ? now->hint : unidentified.cure);
}

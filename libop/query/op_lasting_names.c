#include "libop/query/op_lasting_names.h"

#include <ctype.h>

#include "libop/query/op_images.h"

enum {
	CARGO_HASH_DIGITS = 16
};

static bool is_all(const char *text, const char *characters)
{
	return *text && !text[strspn(text, characters)];
}

static bool is_suffix(const char *word)
{
	static const char *const words[] = {
		"isra", "constprop", "part",	   "cold",	  "lto_priv",
		"llvm", "__uniq",    "localalias", "specialized", "__part",
	};

	for (size_t i = 0; i < OP_COUNT_OF(words); i++)
		if (!strcmp(word, words[i]))
			return true;
	return is_all(word, "0123456789");
}

bool op_cut_symbol(char *symbol, bool dotted_names)
{
	char *version = strchr(symbol, '@');
	bool cut = false;

	if (dotted_names)
		return false;
	if (version &&
	    (version[1] == '@' || isupper((unsigned char)version[1])))
		*version = 0;
	for (char *dot;
	     (dot = strrchr(symbol, '.')) && dot > symbol && is_suffix(dot + 1);
	     cut = true)
		*dot = 0;
	return cut;
}

/* Where the "-1.2.3", "3.11" or "-HASH" at the end of @name begins. */
static char *version_of(char *name)
{
	char *dash = strrchr(name, '-'), *start = strchr(name, 0);

	if (dash && strlen(dash + 1) == CARGO_HASH_DIGITS &&
	    is_all(dash + 1, "0123456789abcdef"))
		return dash;
	while (start > name && strchr("0123456789.", start[-1]))
		start--;
	/* Without a dot, as in libpcre2-8, digits may tell libraries apart. */
	if (!strchr(start, '.'))
		return strchr(name, 0);
	return start > name && start[-1] == '-' ? start - 1 : start;
}

static void cut_versions(char *name)
{
	char *ending = strstr(name, ".so.") ?: strrchr(name, '.');
	bool is_library = ending && op_starts_with(ending, ".so") &&
			  (!ending[3] || ending[3] == '.');

	if (is_library)
		*ending = 0;
	char *end = version_of(name);

	if (end == name)
		end = strchr(name, 0);
	memcpy(end, is_library ? ".so" : "", is_library ? sizeof(".so") : 1);
}

char *op_image_stem(const struct op_profile *profile,
		    const struct op_image_info *image)
{
	const char *path = op_profile_text(profile, image->key.path);

	if (image->key.kind == OP_IMAGE_KERNEL)
		return strdup("[kernel]");
	if (image->key.kind == OP_IMAGE_JIT)
		return strdup("[jit]");
	char *stem = strdup(op_image_base_name(path));
	char *process = stem ? strstr(stem, " (tgid:") : NULL;

	if (process)
		*process = 0;
	if (stem && op_image_is_file(image))
		cut_versions(stem);
	return stem;
}

#include "libop/image/op_modules.h"

#include <string.h>
#include <sys/stat.h>

#include "libop/image/op_kernel_file.h"
#include "libutil/op_text.h"

/* "name size users dependents state address", and maybe its taints. */
static bool parse(char *line, const char *sysfs, struct op_module *ret)
{
	const char *address = strstr(line, " 0x");
	const char *name = strsep(&line, " ");

	if (!address || !line)
		return false;
	*ret = (struct op_module){ .size = strtoull(line, NULL, 10),
				   .text = strtoull(address + 1, NULL, 16) };
	snprintf(ret->name, sizeof(ret->name), "%s", name);
	op_auto(free) char *note =
		op_format("%s/%s/notes/.note.gnu.build-id", sysfs, name);
	struct stat status;

	ret->id = note ? op_read_build_id_note(note) : NULL;
	if (note && !stat(note, &status))
		ret->loading = status.st_ino;
	return true;
}

static bool is_same(const struct op_module *a, const struct op_module *b)
{
	return a->text == b->text && a->loading == b->loading &&
	       !strcmp(a->name, b->name) &&
	       !strcmp(a->id ? a->id : "", b->id ? b->id : "");
}

static const struct op_module *find_same(const struct op_modules *modules,
					 const struct op_module *module)
{
	op_for_each (other, modules)
		if (is_same(other, module))
			return other;
	return NULL;
}

struct op_error *op_modules_update(struct op_modules *modules, FILE *list,
				   const char *sysfs, int64_t now,
				   bool *changed)
{
	op_auto(modules) struct op_modules loaded = {};
	op_auto(free) char *line = NULL;
	struct op_module module;
	size_t size = 0;

	while (getline(&line, &size, list) > 0) {
		OP_TRY(op_vector_reserve(&loaded, 1));
		if (!parse(line, sysfs, &module))
			continue;
		const struct op_module *before = find_same(modules, &module);

		module.certain_since = before ? before->certain_since : now;
		*changed |= !before;
		loaded.items[loaded.count++] = module;
	}
	*changed |= loaded.count != modules->count;
	op_modules_clear(modules);
	*modules = loaded;
	loaded = (struct op_modules){};
	return NULL;
}

const struct op_module *op_modules_find(const struct op_modules *modules,
					const char *name, uint64_t address)
{
	op_for_each (module, modules)
		if (address - module->text < module->size &&
		    !strcmp(module->name, name))
			return module;
	return NULL;
}

void op_modules_clear(struct op_modules *modules)
{
	op_for_each (module, modules)
		free(module->id);
	op_vector_clear(modules);
}

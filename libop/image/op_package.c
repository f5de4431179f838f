#include "libop/image/op_package.h"

#include <spawn.h>
#include <string.h>
#include <sys/wait.h>

#include "libop/image/op_elf_parts.h"
#include "libop/image/op_tree.h"
#include "libutil/op_file.h"

enum {
	MAX_ANSWER = 4096
};

static bool may_be_packaged(const char *path)
{
	static const char *const tops[] = { "/usr/", "/lib", "/bin/", "/sbin/",
					    "/opt/" };

	for (size_t i = 0; i < OP_COUNT_OF(tops); i++)
		if (op_starts_with(path, tops[i]))
			return !op_starts_with(path, "/usr/local/");
	return false;
}

/* Users paste this into a shell, and a binary's note may hold anything. */
static bool is_plain(const char *word)
{
	return *word && *word != '-' &&
	       !word[strspn(word, "abcdefghijklmnopqrstuvwxyz0123456789+-._~^:"
				  "ABCDEFGHIJKLMNOPQRSTUVWXYZ")];
}

static char *rpm_advice(const char *package)
{
	if (!package || !is_plain(package))
		return NULL;
	return op_format("the debuginfo of %s ('dnf debuginfo-install')",
			 package);
}

/* The value after @key, which ends with its quote, in the JSON of a note. */
static char *note_value(const Elf_Data *note, const char *key)
{
	const char *end = (const char *)note->d_buf + note->d_size;
	const char *at = memmem(note->d_buf, note->d_size, key, strlen(key));

	if (!at)
		return NULL;
	at += strlen(key);
	const char *quote = memchr(at, '"', end - at);

	return quote ? strndup(at, quote - at) : NULL;
}

/* Since Fedora 36 a binary says where it is from, even in a container. */
static char *ask_note(const struct op_elf *binary)
{
	GElf_Shdr header;

	if (!op_elf_find_section(binary, ".note.package", &header) ||
	    header.sh_size > MAX_ANSWER)
		return NULL;
	const Elf_Data *note = op_elf_chunk(binary, header.sh_offset,
					    header.sh_size, ELF_T_BYTE);
	if (!note)
		return NULL;
	op_auto(free) char *type = note_value(note, "\"type\":\"");
	op_auto(free) char *name = note_value(note, "\"name\":\"");
	op_auto(free) char *version = note_value(note, "\"version\":\"");

	if (!type || !name || !version || strcmp(type, "rpm") != 0)
		return NULL;
	op_auto(free) char *package = op_format("%s-%s", name, version);

	return rpm_advice(package);
}

/* What the command prints if it succeeds, or NULL. */
static char *output_of(char *const *words)
{
	op_auto(vector) struct op_buffer text = {};
	posix_spawn_file_actions_t actions;
	int ends[2], status;
	pid_t child;

	if (pipe2(ends, O_CLOEXEC))
		return NULL;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null",
					 O_WRONLY, 0);
	bool ran =
		!posix_spawnp(&child, *words, &actions, NULL, words, environ);

	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	bool got = !op_failed(op_read_all(ends[0], *words, MAX_ANSWER, &text));

	close(ends[0]);
	if (!ran || waitpid(child, &status, 0) < 0 || status || !got)
		return NULL;
	return (char *)op_take(&text.items);
}

static char *ask_rpm(const char *root, const char *path)
{
	static const char *const homes[] = { "/usr/lib/sysimage/rpm",
					     "/var/lib/rpm" };

	for (size_t i = 0; i < OP_COUNT_OF(homes); i++) {
		op_auto(free) char *given = op_format("%s%s", root, homes[i]);
		op_auto(free) char *home = given ? realpath(given, NULL) : NULL;
		char *words[] = { "rpm",     "--dbpath", home,	       "--qf",
				  "%{NVRA}", "-qf",	 (char *)path, NULL };

		if (!home)
			continue;
		op_auto(free) char *package = output_of(words);

		return rpm_advice(package);
	}
	return NULL;
}

/* A package database speaks of the file that is there now. */
static char *ask_databases(const char *root, const char *path,
			   struct op_elf *binary)
{
	op_auto(elf) struct op_elf *installed = NULL;
	op_auto(free) char *whole = op_format("%s%s", root, path);

	if (!whole || op_failed(op_tree_open_elf(root, whole, &installed)) ||
	    strcmp(op_elf_build_id(installed), op_elf_build_id(binary)) != 0)
		return NULL;
	return op_dpkg_debug_package(root, path, op_elf_status(installed)) ?:
		       ask_rpm(root, path);
}

char *op_debug_package(const char *root, const char *path,
		       struct op_elf *binary)
{
	char *noted = ask_note(binary);

	if (noted || !may_be_packaged(path) || !*op_elf_build_id(binary))
		return noted;
	return ask_databases(root, path, binary);
}

#include <errno.h>
#include <libgen.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "daemon/control/daemon.h"
#include "libutil/op_file.h"

enum {
	MESSAGE_LIMIT = 1 << 16
};

/* The one beside us is of our own build, whatever PATH says. */
static struct op_error *add_program(struct op_texts *words)
{
	op_auto(free) char *self = realpath("/proc/self/exe", NULL);

	if (!self)
		return op_error_os(
			errno, "cannot find oprofiled through /proc/self/exe");
	return op_texts_add(words, "%s/oprofiled", dirname(self));
}

static struct op_error *add_setting(struct op_texts *words,
				    const struct settings *settings,
				    const struct setting *row)
{
	const char *option = row->daemon_option;

	if (row->kind == SETTING_NUMBER || row->kind == SETTING_SEPARATION) {
		uint32_t number = *SETTING_FIELD(const uint32_t, settings, row);

		return number ? op_texts_add(words, "--%s=%u", option, number) :
				NULL;
	}
	if (row->kind == SETTING_PATH || row->kind == SETTING_NAME) {
		const char *path = *SETTING_FIELD(char *const, settings, row);

		return path ? op_texts_add(words, "--%s=%s", option, path) :
			      NULL;
	}
	op_for_each (item, SETTING_FIELD(const struct op_texts, settings, row))
		OP_TRY(op_texts_add(words, "--%s=%s", option, *item));
	return NULL;
}

/* @messages, a file rather than a pipe, may stay open in the daemon. */
static struct op_error *run(char **words, int messages, int *status)
{
	posix_spawn_file_actions_t actions;
	pid_t pid;

	/* If our caller ignores SIGCHLD, there would be no status to wait for.
	 */
	signal(SIGCHLD, SIG_DFL);
	posix_spawn_file_actions_init(&actions);
	int code = posix_spawn_file_actions_adddup2(&actions, messages,
						    STDERR_FILENO);

	if (!code)
		code = posix_spawn(&pid, words[0], &actions, NULL, words,
				   environ);
	posix_spawn_file_actions_destroy(&actions);
	if (code)
		return op_error_os(code, "cannot run %s", words[0]);
	if (TEMP_FAILURE_RETRY(waitpid(pid, status, 0)) < 0)
		return op_error_os(errno, "cannot wait for %s", words[0]);
	return NULL;
}

/* Its last line is the error if it failed; any others are warnings. */
static struct op_error *pass_on(int messages, int status)
{
	op_auto(vector) struct op_buffer said = { 0 };

	lseek(messages, 0, SEEK_SET);
	OP_TRY(op_read_all(messages, "oprofiled's messages", MESSAGE_LIMIT,
			   &said));
	const char *text = (char *)said.items;
	const char *before =
		said.count ? memrchr(text, '\n', said.count - 1) : NULL;
	const char *last = before ? before + 1 : text;
	bool refused = WIFEXITED(status) && WEXITSTATUS(status) && *last;

	fwrite(text, 1, refused ? (size_t)(last - text) : said.count, stderr);
	if (refused)
		return op_error_new(OP_ERROR_USAGE, "%.*s",
				    (int)strcspn(last, "\n"), last);
	if (status)
		return op_error_new(
			OP_ERROR_OS, "oprofiled failed to start: %s",
			WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) :
					      "it gave no reason");
	return NULL;
}

static struct op_error *spell_out(struct op_texts *words,
				  const struct settings *settings, bool paused,
				  bool verbose)
{
	OP_TRY(add_program(words));
	OP_TRY(op_texts_add(words, "--daemonize"));
	for (size_t id = 0; id < SETTING_COUNT; id++)
		if (setting_table[id].daemon_option)
			OP_TRY(add_setting(words, settings,
					   &setting_table[id]));
	if (!settings->callgraph) /* which a stored --unwind must not undo */
		OP_TRY(op_texts_add(words, "--callgraph=0"));
	if (!settings->vmlinux)
		OP_TRY(op_texts_add(words, "--no-vmlinux"));
	if (paused)
		OP_TRY(op_texts_add(words, "--paused"));
	if (verbose)
		OP_TRY(op_texts_add(words, "--verbose"));
	return op_vector_push(words, NULL);
}

struct op_error *daemon_launch(const struct settings *settings, bool paused,
			       bool verbose)
{
	op_auto(texts) struct op_texts words = { 0 };
	op_auto(fd) int messages = memfd_create("messages", MFD_CLOEXEC);
	int status = 0;

	if (messages < 0)
		return op_error_os(errno, "cannot start oprofiled");
	OP_TRY(spell_out(&words, settings, paused, verbose));
	OP_TRY(run(words.items, messages, &status));
	return pass_on(messages, status);
}

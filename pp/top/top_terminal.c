#include "pp/top/top_terminal.h"

#include <signal.h>
#include <string.h>
#include <term.h>
#include <termios.h>

enum {
	ESCAPE_DELAY_MS = 50
};

/* No part of curses is safe in a signal handler, so this is made beforehand. */
static struct {
	struct termios modes;
	char sequence[256];
} farewell;

static SCREEN *screen;

static void restore_and_die(int number)
{
	(void)!write(STDOUT_FILENO, farewell.sequence,
		     strlen(farewell.sequence));
	tcsetattr(STDIN_FILENO, TCSAFLUSH, &farewell.modes);
	raise(number);
}

static int add_to_farewell(int byte)
{
	size_t length = strlen(farewell.sequence);

	if (byte && length + 1 < sizeof(farewell.sequence))
		farewell.sequence[length] = (char)byte;
	return byte;
}

static void prepare_farewell(void)
{
	const char *parts[] = { exit_attribute_mode, clear_screen,
				cursor_normal, exit_ca_mode, keypad_local };

	tcgetattr(STDIN_FILENO, &farewell.modes);
	for (size_t i = 0; i < OP_COUNT_OF(parts); i++)
		if (parts[i])
			tputs(parts[i], 1, add_to_farewell);
}

static bool kills_by_default(int number)
{
	static const int others[] = { SIGCHLD, SIGCONT, SIGTSTP, SIGTTIN,
				      SIGTTOU, SIGURG,	SIGWINCH };

	for (size_t i = 0; i < OP_COUNT_OF(others); i++)
		if (number == others[i])
			return false;
	return true;
}

static void replace_handlers(sighandler_t from, sighandler_t to)
{
	struct sigaction wanted = { .sa_handler = to,
				    .sa_flags = SA_RESETHAND };
	struct sigaction found;

	/* With SIGTTOU blocked, a job in the background can restore too. */
	sigfillset(&wanted.sa_mask);
	for (int number = 1; number < NSIG; number++)
		if (kills_by_default(number) &&
		    !sigaction(number, NULL, &found) &&
		    found.sa_handler == from)
			sigaction(number, &wanted, NULL);
}

struct op_error *top_terminal_check(void)
{
	int status = 0;

	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
		return op_error_hint(
			op_error_new(
				OP_ERROR_USAGE,
				"standard input and output must be a terminal"),
			"use ssh -t or docker -it for one, or operf and opreport in a script");
	if (setupterm(NULL, STDOUT_FILENO, &status) == OK && cursor_address)
		return NULL;
	return op_error_hint(
		op_error_new(OP_ERROR_USAGE,
			     "cannot draw on a terminal of type \"%s\"",
			     getenv("TERM") ?: ""),
		"set TERM to a known one, such as xterm");
}

static void choose_colours(void)
{
	const char *refusal = getenv("NO_COLOR");

	if ((refusal && *refusal) || !has_colors())
		return;
	start_color();
	short background = use_default_colors() == OK ? -1 : COLOR_BLACK;

	init_pair(TOP_HOT, COLOR_RED, background);
	init_pair(TOP_WARM, COLOR_GREEN, background);
	init_pair(TOP_QUIET, COLOR_CYAN, background);
}

struct op_error *top_terminal_open(void)
{
	prepare_farewell();
	del_curterm(cur_term); /* newterm() makes its own */
	replace_handlers(SIG_DFL, restore_and_die);
	screen = newterm(NULL, stdout, stdin);
	if (!screen)
		return op_error_new(OP_ERROR_OS, "cannot set the terminal up");
	cbreak();
	noecho();
	keypad(stdscr, true);
	nodelay(stdscr, true);
	set_escdelay(ESCAPE_DELAY_MS);
	curs_set(0);
	choose_colours();
	return NULL;
}

void top_terminal_close(void)
{
	if (screen) {
		endwin();
		delscreen(op_take(&screen));
	}
	replace_handlers(restore_and_die, SIG_DFL);
}

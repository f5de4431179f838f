/* top_terminal.h: taking the terminal over, and giving it back whatever
 * happens. */
#ifndef TOP_TERMINAL_H
#define TOP_TERMINAL_H
#define NCURSES_WIDECHAR 1
#include <curses.h>

#include "libutil/op_error.h"

/** Colour pairs. They are plain without colours, or with NO_COLOR. */
enum top_colour {
	TOP_PLAIN,
	TOP_HOT,
	TOP_WARM,
	TOP_QUIET,
};

/** Fails, with the cure, unless there is a terminal that can show a screen. */
struct op_error *top_terminal_check(void);
/** After that, start curses. A fatal signal restores the terminal first. */
struct op_error *top_terminal_open(void);
void top_terminal_close(void);
#endif

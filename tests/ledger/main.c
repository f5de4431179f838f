/* ledger: shows that faults in writing a history lose and double no flush. */
#include "libutil/op_text.h"
#include "tests/ledger/ledger.h"
#include "tests/ledger/phase.h"
#include "tests/ledger/saboteur.h"
#include "tests/ledger/trials.h"

static const char usage[] =
	"usage: ledger kill DIR KILLS SEED\n"
	"       ledger inject DIR FLUSHES STRIDE SEED\n"
	"       ledger write DIR           print each flush's number, for ever\n"
	"       ledger write-unsynced DIR  the same, with syncs suppressed\n"
	"       ledger recover DIR FLUSH   audit what a crash left, and go on";

static _Noreturn void write_for_ever(const char *path)
{
	struct ledger ledger = {};
	int number = ledger_begin(path);

	must(ledger_open(&ledger, path));
	for (;;) {
		dprintf(STDOUT_FILENO, "flushed %d.\n", number);
		must(ledger_append(&ledger, ++number));
	}
}

static int number_in(const char *word)
{
	return (int)strtol(word, NULL, 10);
}

int main(int argc, char **argv)
{
	const char *verb = argc > 2 ? argv[1] : "";

	phase_share();
	if (!strcmp(verb, "write-unsynced"))
		suppress_syncs();
	if (op_starts_with(verb, "write"))
		write_for_ever(argv[2]);
	if (!strcmp(verb, "kill") && argc == 5)
		run_kills(argv[2], number_in(argv[3]), number_in(argv[4]));
	else if (!strcmp(verb, "inject") && argc == 6)
		run_injections(argv[2], number_in(argv[3]), number_in(argv[4]),
			       number_in(argv[5]));
	else if (!strcmp(verb, "recover") && argc == 4)
		printf("%d\n", ledger_recover(argv[2], number_in(argv[3])));
	else
		fail("%s", usage);
	return EXIT_SUCCESS;
}

/* trials.h: the ways in which a ledger's writer is made to suffer. */
#ifndef TRIALS_H
#define TRIALS_H

/** Kill a writer @count times while two readers audit, and print where. */
void run_kills(const char *path, int count, long seed);
/**
 * In each kind of append among @flushes, spoil each system call on files in
 * turn, in each way. With @stride above 1, only one in so many trials is run.
 */
void run_injections(const char *path, int flushes, int stride, long seed);
#endif

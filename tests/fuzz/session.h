/*
 * session.h: what the targets of the database share. Their input is a file in
 * loose form: without checksums, sizes and compression, which would stop nearly
 * every mutation at the door.
 */
#ifndef FUZZ_SESSION_H
#define FUZZ_SESSION_H
#include "libop/db/op_manifest.h"
#include "tests/fuzz/fuzz.h"

#define FUZZ_SESSION "oprofile_data/samples/current"

/** In a segment it begins and ends a column; in a part it parts them. */
#define FUZZ_COLUMN "<|>"
/** A volume is the start of its index, its head and its parts, between these.
 */
#define FUZZ_PART "<#>"

enum {
	FUZZ_PACKED_PART = 0x80 /* in its kind: the columns are as stored */
};

/** Record a session that has one small file of each level. */
void fuzz_record(void);
/** Add two later flushes to the session, and roll up what it held. */
void fuzz_record_on(void);

/** Write the loose segment @in, which starts at its resolution, as @flush. */
void fuzz_seal_segment(struct op_reader in, uint64_t flush,
		       struct op_writer *out);
/** Begin an empty session. */
void fuzz_new_session(void);
/** Put @file into it, under the name of @entry. */
void fuzz_add_file(struct op_manifest_entry entry, struct op_buffer file);

/**
 * Run opreport on the session, or record on, as @choice picks. False if that
 * fails or meets damage.
 */
bool fuzz_use_session(unsigned int choice);
/** How many choices differ. */
extern const unsigned int fuzz_session_uses;
#endif

/*
 * encoder.h: the packets that one processor's trace unit would write for user
 * code. Times are in nanoseconds, and never go back.
 */
#ifndef ENCODER_H
#define ENCODER_H
#include <intel-pt.h>

#include "tests/pt/truth.h"

enum {
	RETURN_STACK_DEPTH = 64
};

struct encoder {
	const struct options *options;
	struct trace trace;
	struct pt_encoder *library;
	uint8_t packet[32];
	bool is_enabled, has_overflowed;
	uint64_t address; /* of the next instruction, while it is enabled */
	uint64_t last_ip;
	uint64_t ticks, cyc_ticks; /* now, and at the last CYC packet */
	size_t next_psb;
	struct pt_packet_tnt outcomes;
	uint64_t returns[RETURN_STACK_DEPTH];
	unsigned return_top, return_count;
};

/** @encoder must not move afterwards. */
void encoder_init(struct encoder *encoder, const struct options *options);
void encoder_switch_in(struct encoder *encoder, uint64_t time);
void encoder_switch_out(struct encoder *encoder, uint64_t time);
/** The kernel returns to @address. */
void encoder_enable(struct encoder *encoder, uint64_t address, uint64_t time);
/** An interrupt comes before the next instruction. */
void encoder_interrupt(struct encoder *encoder, uint64_t time);
void encoder_step(struct encoder *encoder, const struct step *step,
		  uint64_t time);
/** Drop all packets from now on. */
void encoder_overflow(struct encoder *encoder);
void encoder_recover(struct encoder *encoder);
#endif

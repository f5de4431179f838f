/* encoder.c: see the chapter on Processor Trace in Intel's manual, volume 3. */
#include "tests/pt/encoder.h"

enum {
	SHORT_TNT_BITS = 6,
	TICKS_PER_MTC = TICKS_PER_CRYSTAL << MTC_SHIFT,
};

#define PUT(encoder, kind, ...) \
	put(encoder, (struct pt_packet){ .type = (kind), __VA_ARGS__ })

static void put(struct encoder *encoder, struct pt_packet packet)
{
	if (encoder->has_overflowed)
		return;
	pt_enc_sync_set(encoder->library, 0);
	int size = pt_enc_next(encoder->library, &packet);

	if (size < 0)
		errx(EXIT_FAILURE, "cannot encode: %s", pt_errstr(-size));
	must(op_buffer_append(&encoder->trace.bytes, encoder->packet, size));
}

static void put_cycles(struct encoder *encoder)
{
	uint64_t cycles = encoder->ticks - encoder->cyc_ticks;

	if (encoder->options->timing == CYC && cycles)
		PUT(encoder, ppt_cyc, .payload.cyc = { cycles });
	encoder->cyc_ticks = encoder->ticks;
}

static void flush_outcomes(struct encoder *encoder)
{
	if (encoder->outcomes.bit_size)
		PUT(encoder, ppt_tnt_8, .payload.tnt = encoder->outcomes);
	encoder->outcomes = (struct pt_packet_tnt){ 0 };
}

/* With CYC each outcome has a packet, so that every branch has its time. */
static void put_outcome(struct encoder *encoder, bool is_taken)
{
	put_cycles(encoder);
	encoder->outcomes.payload = encoder->outcomes.payload << 1 | is_taken;
	if (++encoder->outcomes.bit_size == SHORT_TNT_BITS ||
	    encoder->options->timing == CYC)
		flush_outcomes(encoder);
}

static void put_ip(struct encoder *encoder, enum pt_packet_type type,
		   uint64_t address)
{
	uint64_t change = address ^ encoder->last_ip;
	enum pt_ip_compression form = change >> 32 ? pt_ipc_sext_48 :
				      change >> 16 ? pt_ipc_update_32 :
						     pt_ipc_update_16;

	flush_outcomes(encoder);
	put_cycles(encoder);
	PUT(encoder, type, .payload.ip = { form, address });
	encoder->last_ip = address;
}

static void put_mode(struct encoder *encoder)
{
	PUT(encoder, ppt_mode,
	    .payload.mode = { pt_mol_exec, { .exec = { .csl = 1 } } });
}

static void put_time(struct encoder *encoder)
{
	if (encoder->options->timing >= TSC)
		PUT(encoder, ppt_tsc, .payload.tsc = { encoder->ticks });
	if (encoder->options->timing >= MTC)
		PUT(encoder, ppt_tma,
		    .payload.tma = { encoder->ticks / TICKS_PER_CRYSTAL,
				     encoder->ticks % TICKS_PER_CRYSTAL });
	PUT(encoder, ppt_cbr, .payload.cbr = { BUS_RATIO });
}

static void put_psb(struct encoder *encoder)
{
	flush_outcomes(encoder);
	put_cycles(encoder);
	PUT(encoder, ppt_psb);
	encoder->last_ip = encoder->return_count = 0;
	put_time(encoder);
	if (encoder->is_enabled) {
		put_mode(encoder);
		put_ip(encoder, ppt_fup, encoder->address);
	}
	PUT(encoder, ppt_psbend);
	encoder->next_psb =
		encoder->trace.bytes.count + encoder->options->psb_bytes;
}

static void advance(struct encoder *encoder, uint64_t time)
{
	uint64_t ticks = time * TICKS_PER_NS;

	while (encoder->options->timing >= MTC &&
	       encoder->ticks / TICKS_PER_MTC < ticks / TICKS_PER_MTC) {
		uint64_t count = encoder->ticks / TICKS_PER_MTC + 1;

		encoder->ticks = count * TICKS_PER_MTC;
		flush_outcomes(encoder);
		put_cycles(encoder);
		PUT(encoder, ppt_mtc, .payload.mtc = { count });
	}
	encoder->ticks = ticks;
}

static void cut_if_due(struct encoder *encoder)
{
	struct trace *trace = &encoder->trace;
	size_t count = trace->cuts.count;
	size_t start = count ? trace->cuts.items[count - 1].offset : 0;
	struct cut cut = { trace->bytes.count, encoder->ticks / TICKS_PER_NS };

	if (cut.offset - start >= (size_t)encoder->options->piece_bytes)
		must(op_vector_push(&trace->cuts, cut));
}

void encoder_init(struct encoder *encoder, const struct options *options)
{
	struct pt_config config;

	pt_config_init(&config);
	config.begin = encoder->packet;
	config.end = encoder->packet + sizeof(encoder->packet);
	encoder->options = options;
	encoder->library = pt_alloc_encoder(&config);
	if (!encoder->library)
		errx(EXIT_FAILURE, "cannot make an encoder");
}

void encoder_switch_in(struct encoder *encoder, uint64_t time)
{
	encoder->ticks = encoder->cyc_ticks = time * TICKS_PER_NS;
	encoder->return_count = 0;
	if (encoder->trace.bytes.count)
		put_time(encoder);
	else
		put_psb(encoder);
}

void encoder_switch_out(struct encoder *encoder, uint64_t time)
{
	advance(encoder, time);
	while (encoder->trace.bytes.count % 8)
		PUT(encoder, ppt_pad);
}

void encoder_enable(struct encoder *encoder, uint64_t address, uint64_t time)
{
	advance(encoder, time);
	put_cycles(encoder);
	put_mode(encoder);
	put_ip(encoder, ppt_tip_pge, address);
	encoder->is_enabled = true;
	encoder->address = address;
}

static void disable(struct encoder *encoder)
{
	flush_outcomes(encoder);
	put_cycles(encoder);
	PUT(encoder, ppt_tip_pgd, .payload.ip = { pt_ipc_suppressed, 0 });
	encoder->is_enabled = false;
}

void encoder_interrupt(struct encoder *encoder, uint64_t time)
{
	advance(encoder, time);
	put_ip(encoder, ppt_fup, encoder->address);
	disable(encoder);
}

static void push_return(struct encoder *encoder, const struct step *step)
{
	/* A call to the next instruction only asks where it is. */
	if (step->kind == CALL && step->next == step->return_address)
		return;
	encoder->returns[encoder->return_top++ % RETURN_STACK_DEPTH] =
		step->return_address;
	if (encoder->return_count < RETURN_STACK_DEPTH)
		encoder->return_count++;
}

static void put_return(struct encoder *encoder, uint64_t target)
{
	if (!encoder->options->no_return_compression && encoder->return_count &&
	    encoder->returns[--encoder->return_top % RETURN_STACK_DEPTH] ==
		    target) {
		encoder->return_count--;
		put_outcome(encoder, true);
		return;
	}
	/* Decoders differ on whether this one pops their stack. */
	encoder->return_count = 0;
	put_ip(encoder, ppt_tip, target);
}

void encoder_step(struct encoder *encoder, const struct step *step,
		  uint64_t time)
{
	advance(encoder, time);
	if (step->kind == CALL || step->kind == INDIRECT_CALL)
		push_return(encoder, step);
	if (step->kind == TAKEN || step->kind == NOT_TAKEN)
		put_outcome(encoder, step->kind == TAKEN);
	else if (step->kind == INDIRECT_JUMP || step->kind == INDIRECT_CALL)
		put_ip(encoder, ppt_tip, step->next);
	else if (step->kind == RETURN)
		put_return(encoder, step->next);
	else if (step->kind == SYSTEM_CALL)
		disable(encoder);
	encoder->address = step->next;
	if (encoder->trace.bytes.count >= encoder->next_psb)
		put_psb(encoder);
	cut_if_due(encoder);
}

void encoder_overflow(struct encoder *encoder)
{
	flush_outcomes(encoder);
	encoder->has_overflowed = true;
}

void encoder_recover(struct encoder *encoder)
{
	flush_outcomes(encoder);
	encoder->has_overflowed = false;
	encoder->last_ip = encoder->return_count = 0;
	encoder->cyc_ticks = encoder->ticks;
	PUT(encoder, ppt_ovf);
	if (encoder->is_enabled)
		put_ip(encoder, ppt_fup, encoder->address);
}

#include "trace/pt/packets.h"

#include <errno.h>
#include <intel-pt.h>
#include <inttypes.h>

#include "libutil/op_file.h"

enum {
	TRACE_TYPE_INTEL_PT = 1,
	INFO_SNAPSHOT_MODE = 8,
	WINDOW_SIZE = 1 << 20,
	LONGEST_PACKET = 16,
	PADDING = 8, /* a piece's size is rounded up to this */
	LINE_SIZE = 160,
};

static const char psb[] = "\x02\x82\x02\x82\x02\x82\x02\x82"
			  "\x02\x82\x02\x82\x02\x82\x02\x82";

static const char *const names[] = {
	[ppt_pad] = "PAD",	   [ppt_psb] = "PSB",
	[ppt_psbend] = "PSBEND",   [ppt_fup] = "FUP",
	[ppt_tip] = "TIP",	   [ppt_tip_pge] = "TIP.PGE",
	[ppt_tip_pgd] = "TIP.PGD", [ppt_tnt_8] = "TNT",
	[ppt_tnt_64] = "TNT",	   [ppt_mode] = "MODE",
	[ppt_pip] = "PIP",	   [ppt_vmcs] = "VMCS",
	[ppt_cbr] = "CBR",	   [ppt_tsc] = "TSC",
	[ppt_tma] = "TMA",	   [ppt_mtc] = "MTC",
	[ppt_cyc] = "CYC",	   [ppt_stop] = "TraceSTOP",
	[ppt_ovf] = "OVF",	   [ppt_mnt] = "MNT",
	[ppt_exstop] = "EXSTOP",   [ppt_mwait] = "MWAIT",
	[ppt_pwre] = "PWRE",	   [ppt_pwrx] = "PWRX",
	[ppt_ptw] = "PTWRITE",
};

/* What a piece leaves to the next of its CPU or thread. */
struct stream {
	uint32_t key;
	bool is_in_step;
	uint64_t end, last_ip;
};

/* Where the buffer of a CPU, or else a thread, was full. */
struct truncation {
	struct {
		uint64_t owner, offset;
	} key;
};

struct printer {
	FILE *out;
	int fd;
	OP_VECTOR(struct op_perf_aux) pieces;
	OP_TABLE(struct truncation) truncations;
	OP_TABLE(struct stream) streams;
	struct stream *stream;
	unsigned char *window;
	uint64_t window_offset; /* in the trace */
	uint64_t gap_offset, pad_offset, pads;
	const char *gap_reason; /* while it is out of step */
};

static char *put_hex(char *at, uint64_t value, int least_digits)
{
	int digits =
		OP_MAX((67 - __builtin_clzll(value | 1)) / 4, least_digits);

	for (int i = digits; i--; value >>= 4)
		at[i] = "0123456789abcdef"[value & 0xf];
	return at + digits;
}

static char *put_field(char *at, const char *label, uint64_t value)
{
	return put_hex(stpcpy(stpcpy(at, label), "0x"), value, 1);
}

static char *put_outcomes(char *at, struct pt_packet_tnt tnt)
{
	*at++ = ' ';
	for (int bit = tnt.bit_size; bit--;)
		*at++ = tnt.payload >> bit & 1 ? 'T' : 'N';
	return at;
}

static char *put_ip(char *at, struct pt_packet_ip ip, uint64_t *last)
{
	static const uint64_t kept[8] = {
		[pt_ipc_update_16] = UINT64_MAX << 16,
		[pt_ipc_update_32] = UINT64_MAX << 32,
		[pt_ipc_update_48] = UINT64_MAX << 48,
	};

	if (ip.ipc == pt_ipc_suppressed)
		return at;
	*last = (*last & kept[ip.ipc & 7]) | ip.ip;
	if (ip.ipc == pt_ipc_sext_48 && ip.ip >> 47)
		*last |= UINT64_MAX << 48;
	return put_field(at, " ", *last);
}

static const char *mode_text(struct pt_packet_mode mode)
{
	if (mode.leaf == pt_mol_tsx)
		return mode.bits.tsx.abrt ? ".TSX aborted" :
		       mode.bits.tsx.intx ? ".TSX inside" :
					    ".TSX outside";
	return mode.bits.exec.csl ? ".Exec 64-bit" :
	       mode.bits.exec.csd ? ".Exec 32-bit" :
				    ".Exec 16-bit";
}

static char *put_power(char *at, const struct pt_packet *packet)
{
	const typeof(packet->payload) *load = &packet->payload;

	switch (packet->type) {
	case ppt_mwait:
		at = put_field(at, " hints=", load->mwait.hints);
		return put_field(at, " extensions=", load->mwait.ext);
	case ppt_pwre:
		at = put_field(at, " state=", load->pwre.state);
		return put_field(at, " sub-state=", load->pwre.sub_state);
	case ppt_pwrx:
		at = put_field(at, " last=", load->pwrx.last);
		return put_field(at, " deepest=", load->pwrx.deepest);
	default:
		return at;
	}
}

static char *put_payload(char *at, const struct pt_packet *packet,
			 uint64_t *last_ip)
{
	const typeof(packet->payload) *load = &packet->payload;

	switch (packet->type) {
	case ppt_tnt_8:
	case ppt_tnt_64:
		return put_outcomes(at, load->tnt);
	case ppt_fup:
	case ppt_tip:
	case ppt_tip_pge:
	case ppt_tip_pgd:
		return put_ip(at, load->ip, last_ip);
	case ppt_psb:
		*last_ip = 0;
		return at;
	case ppt_mode:
		return stpcpy(at, mode_text(load->mode));
	case ppt_pip:
		return stpcpy(put_field(at, " ", load->pip.cr3),
			      load->pip.nr ? " guest" : "");
	case ppt_vmcs:
		return put_field(at, " ", load->vmcs.base);
	case ppt_cbr:
		return put_field(at, " ", load->cbr.ratio);
	case ppt_tsc:
		return put_field(at, " ", load->tsc.tsc);
	case ppt_tma:
		return put_field(put_field(at, " ctc=", load->tma.ctc),
				 " fc=", load->tma.fc);
	case ppt_mtc:
		return put_field(at, " ", load->mtc.ctc);
	case ppt_cyc:
		return put_field(at, " ", load->cyc.value);
	case ppt_mnt:
		return put_field(at, " ", load->mnt.payload);
	case ppt_ptw:
		return put_field(at, " ", load->ptw.payload);
	default:
		return put_power(at, packet);
	}
}

static void end_pads(struct printer *printer)
{
	if (printer->pads)
		fprintf(printer->out, "%08" PRIx64 "  PAD %" PRIu64 "\n",
			printer->pad_offset, printer->pads);
	printer->pads = 0;
}

static void print_packet(struct printer *printer, uint64_t offset,
			 const struct pt_packet *packet)
{
	char line[LINE_SIZE], *at;

	if (packet->type == ppt_pad) {
		if (!printer->pads++)
			printer->pad_offset = offset;
		return;
	}
	end_pads(printer);
	at = stpcpy(put_hex(line, offset, 8), "  ");
	at = stpcpy(at, names[packet->type]);
	at = put_payload(at, packet, &printer->stream->last_ip);
	*at++ = '\n';
	fwrite_unlocked(line, 1, at - line, printer->out);
}

static void begin_gap(struct printer *printer, uint64_t offset,
		      const char *reason)
{
	end_pads(printer);
	printer->stream->is_in_step = false;
	printer->gap_offset = offset;
	printer->gap_reason = reason;
}

static void end_gap(struct printer *printer, uint64_t offset)
{
	if (offset > printer->gap_offset)
		fprintf(printer->out,
			"%08" PRIx64 "  gap of %" PRIu64 " bytes: %s\n",
			printer->gap_offset, offset - printer->gap_offset,
			printer->gap_reason);
}

/* These two start at @at in the window, and return how far they came. */
static size_t skip_to_psb(struct printer *printer, size_t at, size_t size)
{
	const unsigned char *found =
		memmem(printer->window + at, size - at, psb, strlen(psb));

	if (!found)
		return size;
	printer->stream->is_in_step = true;
	end_gap(printer, printer->window_offset + (found - printer->window));
	return found - printer->window;
}

static size_t print_run(struct printer *printer,
			struct pt_packet_decoder *decoder, size_t at,
			size_t limit)
{
	struct pt_packet packet;

	pt_pkt_sync_set(decoder, at);
	for (; at < limit; at += packet.size) {
		uint64_t offset = printer->window_offset + at;
		int status = pt_pkt_next(decoder, &packet, sizeof(packet));

		if (status < 0 || packet.type >= OP_COUNT_OF(names) ||
		    !names[packet.type]) {
			begin_gap(printer, offset,
				  status == -pte_eos ?
					  "a packet is cut off" :
					  "a damaged or unknown packet");
			return at + 1;
		}
		print_packet(printer, offset, &packet);
	}
	return at;
}

/* Unless it @is_last, the end of the window is left for the next. */
static struct op_error *print_window(struct printer *printer, size_t size,
				     bool is_last, size_t *used)
{
	const struct pt_config config = { .size = sizeof(config),
					  .begin = printer->window,
					  .end = printer->window + size };
	struct pt_packet_decoder *decoder = pt_pkt_alloc_decoder(&config);
	size_t limit = is_last ? size : size - LONGEST_PACKET, at = 0;

	if (!decoder)
		return op_error_nomem();
	while (at < limit) {
		if (printer->stream->is_in_step)
			at = print_run(printer, decoder, at, limit);
		else if ((at = skip_to_psb(printer, at, size)) == size)
			at = limit;
	}
	pt_pkt_free_decoder(decoder);
	*used = at;
	return NULL;
}

static uint64_t owner_of(uint32_t cpu, uint32_t tid)
{
	return cpu != OP_NONE ? cpu : (uint64_t)tid << 32;
}

/* A piece that starts where the last one ended goes on from it. */
static struct op_error *begin_piece(struct printer *printer,
				    const struct op_perf_aux *piece,
				    bool is_snapshot)
{
	struct stream fresh = { .key = piece->index, .is_in_step = true };
	bool has_cpu = piece->cpu != OP_NONE;
	uint32_t position;

	OP_TRY(op_table_intern(&printer->streams, &fresh, &position));
	printer->stream = &printer->streams.items[position];
	fprintf(printer->out, "# %s %u: %" PRIu64 " bytes\n",
		has_cpu ? "CPU" : "thread", has_cpu ? piece->cpu : piece->tid,
		piece->size);
	if (is_snapshot || !printer->stream->is_in_step ||
	    printer->stream->end - piece->trace_offset >= PADDING)
		begin_gap(printer, piece->trace_offset,
			  "before the first synchronisation point");
	printer->stream->end = piece->trace_offset + piece->size;
	return NULL;
}

/* Padding hides its exact end, so the truncation is sought in its last word. */
static void end_piece(struct printer *printer, const struct op_perf_aux *piece)
{
	struct stream *stream = printer->stream;
	struct truncation wanted = { { owner_of(piece->cpu, piece->tid), 0 } };

	end_pads(printer);
	if (!stream->is_in_step)
		end_gap(printer, stream->end);
	for (int padding = 0; padding < PADDING; padding++) {
		wanted.key.offset = stream->end - padding;
		if (!op_table_find(&printer->truncations, &wanted.key))
			continue;
		fprintf(printer->out,
			"%08" PRIx64 "  gap: the trace buffer was full\n",
			wanted.key.offset);
		stream->is_in_step = false;
	}
}

static struct op_error *print_piece(struct printer *printer,
				    const struct op_perf_aux *piece,
				    bool is_snapshot)
{
	OP_TRY(begin_piece(printer, piece, is_snapshot));
	for (uint64_t done = 0; done < piece->size && !ferror(printer->out);) {
		size_t size = OP_MIN(piece->size - done, WINDOW_SIZE), used;

		if (!op_read_at(printer->fd, printer->window, size,
				piece->file_offset + done))
			return op_error_os(errno, "cannot read the trace");
		printer->window_offset = piece->trace_offset + done;
		OP_TRY(print_window(printer, size, done + size == piece->size,
				    &used));
		done += used;
	}
	end_piece(printer, piece);
	return NULL;
}

static struct op_error *note_piece(void *context, const struct op_perf_aux *aux)
{
	return op_vector_push(&((struct printer *)context)->pieces, *aux);
}

static struct op_error *note_record(void *context, struct op_perf_item *item)
{
	struct printer *printer = context;
	struct op_fields in = item->saved.body;
	uint64_t end = op_field64(&in);
	uint32_t position;

	end += op_field64(&in);
	if (item->saved.type != PERF_RECORD_AUX ||
	    !(op_field64(&in) & PERF_AUX_FLAG_TRUNCATED))
		return NULL;
	struct truncation found = {
		{ owner_of(item->record.cpu, item->record.tid), end }
	};

	return op_table_intern(&printer->truncations, &found, &position);
}

static struct op_error *print_all(struct printer *printer,
				  struct op_perf_data *data)
{
	const struct op_perf_header *header = op_perf_data_header(data);
	const struct op_perf_visitor visitor = { note_record, note_piece,
						 printer };

	if (header->is_stream)
		return op_error_hint(op_error_new(OP_ERROR_USAGE,
						  "a trace cannot be read from "
						  "a pipe"),
				     "save it to a file first");
	/* What lies before any damage is still shown. */
	op_auto(error) struct op_error *damage =
		op_perf_data_read(data, &visitor);

	if (header->aux_type != TRACE_TYPE_INTEL_PT)
		return op_take(&damage) ?:
					  op_error_new(OP_ERROR_DATA,
						       "%s holds no Intel PT trace",
						       op_perf_data_name(data));
	bool is_snapshot = header->aux_info.count > INFO_SNAPSHOT_MODE &&
			   header->aux_info.items[INFO_SNAPSHOT_MODE];

	op_for_each (piece, &printer->pieces)
		OP_TRY(print_piece(printer, piece, is_snapshot));
	if (op_perf_data_tally(data)->is_truncated)
		fputs("# gap: the file is cut off\n", printer->out);
	return op_take(&damage);
}

struct op_error *pt_print_packets(struct op_perf_data *data, FILE *out)
{
	op_auto(free) unsigned char *window = malloc(WINDOW_SIZE);
	struct printer printer = { out, op_perf_data_fd(data),
				   .window = window };
	struct op_error *err =
		window ? print_all(&printer, data) : op_error_nomem();

	op_vector_clear(&printer.pieces);
	op_table_clear(&printer.truncations);
	op_table_clear(&printer.streams);
	return err;
}

/*
 * A CPU may hold addresses back while a packet of branch bits fills, so some of
 * the bits before an address may be of later branches. By "Deferred TIPs" in
 * Intel's manual, it sends them all once that packet is full, or before a
 * packet of another kind. Known code tells the order; this is for unknown code.
 */
#include "libop/pt/op_pt_flow_private.h"

enum {
	SHORT_BITS = 6,
	LONG_BITS = 47
};

static bool has_bits(const struct pt_packet *packet)
{
	return packet->type == ppt_tnt_8 || packet->type == ppt_tnt_64;
}

/* False unless a packet ends with the last bit that the flow has read. */
static bool catch_up(struct op_pt_period *period, struct pt_packet *packet)
{
	while (period->scanned_bits < period->bits) {
		if (pt_pkt_next(period->scanner, packet, sizeof(*packet)) < 0)
			return false;
		if (has_bits(packet))
			period->scanned_bits += packet->payload.tnt.bit_size;
	}
	return period->scanned_bits == period->bits && has_bits(packet);
}

static uint32_t count_doubtful(struct pt_packet_decoder *scanner,
			       const struct pt_packet *bits)
{
	bool is_full = bits->payload.tnt.bit_size ==
		       (bits->type == ppt_tnt_8 ? SHORT_BITS : LONG_BITS);
	struct pt_packet next;
	uint32_t count = 0;

	while (pt_pkt_next(scanner, &next, sizeof(next)) >= 0) {
		/* Then only the last address can have sent them early. */
		if (has_bits(&next))
			return count - (count && !is_full);
		if (next.type == ppt_tip)
			count++;
		else if (next.type != ppt_cyc && next.type != ppt_pad)
			break;
	}
	return count;
}

struct op_error *op_pt_count_deferred(struct op_pt_period *period,
				      uint32_t *ret)
{
	struct pt_packet bits = { .type = ppt_pad };
	uint64_t offset;

	*ret = UINT32_MAX;
	if (!period->scanner) {
		period->scanner = pt_pkt_alloc_decoder(
			pt_qry_get_config(period->decoder));
		if (!period->scanner)
			return op_error_nomem();
		pt_pkt_sync_set(period->scanner, 0);
	}
	if (!catch_up(period, &bits) ||
	    pt_pkt_get_offset(period->scanner, &offset) < 0)
		return NULL;
	*ret = count_doubtful(period->scanner, &bits);
	pt_pkt_sync_set(period->scanner, offset);
	return NULL;
}

/*
 * top_wire.h: what the recorder's processes tell the display, over a
 * SOCK_SEQPACKET socket. The collector parses untrusted files, so the display
 * trusts none of it.
 */
#ifndef TOP_WIRE_H
#define TOP_WIRE_H
#include <stdint.h>

#include "libutil/op_vector.h"

enum top_message_kind {
	TOP_NO_MESSAGE, /* none is complete yet */
	TOP_CLOSED, /* and none will come */
	TOP_STARTED,
	TOP_SEGMENT, /* one flush; the only kind that may take many packets */
	TOP_NOTE,
	TOP_ENDED, /* with how, in words */
	TOP_FAILED, /* with the cause and the cure */
};

/** Send a flush. One that fails midway is never delivered. */
struct op_error *top_send_segment(int socket, const struct op_buffer *segment);
/** Send a message of any other @kind, if the display still listens. */
OP_PRINTF(3)
void top_send_text(int socket, enum top_message_kind kind, const char *format,
		   ...);

enum {
	TOP_PACKET_BYTES = 16 << 10
};

/** A zeroed one is empty. */
struct top_inbox {
	struct op_buffer segment; /* whole after TOP_SEGMENT */
	char text[TOP_PACKET_BYTES + 1]; /* of the other kinds */
};

/** Read up to the end of the next message, without waiting. */
struct op_error *top_receive(int socket, struct top_inbox *inbox,
			     enum top_message_kind *ret);
#endif

#include "pp/top/top_wire.h"

#include <errno.h>
#include <stdarg.h>
#include <sys/socket.h>

#include "libop/db/op_segment.h"

struct header {
	uint32_t kind;
	uint32_t offset, total; /* of this packet in a segment, and its size */
};

/* In one piece, since the collector may call send() but not sendmsg(). */
static bool send_packet(int socket, struct header header, const void *data,
			size_t size)
{
	char packet[sizeof(header) + TOP_PACKET_BYTES];

	memcpy(mempcpy(packet, &header, sizeof(header)), data, size);
	return TEMP_FAILURE_RETRY(send(socket, packet, sizeof(header) + size,
				       MSG_NOSIGNAL)) >= 0;
}

struct op_error *top_send_segment(int socket, const struct op_buffer *segment)
{
	for (size_t at = 0; at < segment->count; at += TOP_PACKET_BYTES) {
		struct header header = { TOP_SEGMENT, at, segment->count };

		if (!send_packet(socket, header, segment->items + at,
				 OP_MIN(segment->count - at, TOP_PACKET_BYTES)))
			return op_error_os(errno, "cannot reach the display");
	}
	return NULL;
}

void top_send_text(int socket, enum top_message_kind kind, const char *format,
		   ...)
{
	char text[TOP_PACKET_BYTES];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	send_packet(socket, (struct header){ .kind = kind }, text,
		    strlen(text));
}

static struct op_error *add_part(struct top_inbox *inbox, struct header header,
				 size_t size, enum top_message_kind *ret)
{
	struct op_buffer *segment = &inbox->segment;

	if (!header.offset)
		segment->count = 0;
	if (header.offset != segment->count || header.offset > header.total ||
	    header.total > OP_SEGMENT_LIMIT)
		return NULL;
	OP_TRY(op_buffer_append(segment, inbox->text, size));
	if (segment->count == header.total)
		*ret = TOP_SEGMENT;
	return NULL;
}

struct op_error *top_receive(int socket, struct top_inbox *inbox,
			     enum top_message_kind *ret)
{
	struct header header = {};
	struct iovec parts[] = { { &header, sizeof(header) },
				 { inbox->text, TOP_PACKET_BYTES } };
	struct msghdr packet = { .msg_iov = parts, .msg_iovlen = 2 };

	for (*ret = TOP_NO_MESSAGE; *ret == TOP_NO_MESSAGE;) {
		ssize_t size = recvmsg(socket, &packet, MSG_DONTWAIT);

		if (size < 0 && (errno == EAGAIN || errno == EINTR))
			break;
		if (size < (ssize_t)sizeof(header)) {
			*ret = TOP_CLOSED;
			break;
		}
		size -= (ssize_t)sizeof(header);
		inbox->text[size] = 0;
		if (header.kind == TOP_SEGMENT)
			OP_TRY(add_part(inbox, header, size, ret));
		else if (header.kind <= TOP_FAILED)
			*ret = header.kind;
	}
	return NULL;
}

/* ctf.h: what the files of the CTF writer share. */
#ifndef TRACE_REPORT_CTF_H
#define TRACE_REPORT_CTF_H
#include <babeltrace2/babeltrace.h>

#include "libutil/op_error.h"
#include "trace/report/event.h"

/* clang-format off */
#define CTF_FUNCTIONS(X) \
	X(clock_class_create) X(clock_class_put_ref) X(clock_class_set_name) \
	X(clock_class_set_origin_is_unix_epoch) \
	X(component_class_source_create) X(component_class_source_put_ref) \
	X(component_class_source_set_initialize_method) \
	X(component_sink_borrow_input_port_by_index_const) \
	X(component_source_borrow_output_port_by_index_const) \
	X(event_borrow_common_context_field) X(event_borrow_payload_field) \
	X(event_class_create) X(event_class_put_ref) X(event_class_set_name) \
	X(event_class_set_payload_field_class) \
	X(field_array_borrow_element_field_by_index) \
	X(field_array_dynamic_set_length) \
	X(field_class_array_dynamic_create) \
	X(field_class_integer_set_field_value_range) \
	X(field_class_integer_set_preferred_display_base) \
	X(field_class_integer_signed_create) \
	X(field_class_integer_unsigned_create) X(field_class_put_ref) \
	X(field_class_string_create) X(field_class_structure_append_member) \
	X(field_class_structure_borrow_member_by_name_const) \
	X(field_class_structure_create) \
	X(field_integer_signed_set_value) X(field_integer_unsigned_set_value) \
	X(field_string_append_with_length) X(field_string_clear) \
	X(field_structure_borrow_member_field_by_index) \
	X(graph_add_sink_component) \
	X(graph_add_source_component_with_initialize_method_data) \
	X(graph_connect_ports) X(graph_create) X(graph_put_ref) \
	X(graph_run_once) \
	X(message_discarded_events_create_with_default_clock_snapshots) \
	X(message_discarded_events_set_count) X(message_event_borrow_event) \
	X(message_event_create_with_packet_and_default_clock_snapshot) \
	X(message_iterator_class_create) X(message_iterator_class_put_ref) \
	X(message_iterator_class_set_initialize_method) \
	X(message_packet_beginning_create_with_default_clock_snapshot) \
	X(message_packet_end_create_with_default_clock_snapshot) \
	X(message_put_ref) X(message_stream_beginning_create) \
	X(message_stream_end_create) \
	X(packet_borrow_context_field) X(packet_create) X(packet_put_ref) \
	X(plugin_borrow_sink_component_class_by_name_const) X(plugin_find) \
	X(plugin_put_ref) \
	X(self_component_get_data) X(self_component_set_data) \
	X(self_component_source_add_output_port) \
	X(self_message_iterator_borrow_component) \
	X(stream_class_create) X(stream_class_put_ref) \
	X(stream_class_set_default_clock_class) \
	X(stream_class_set_event_common_context_field_class) \
	X(stream_class_set_packet_context_field_class) \
	X(stream_class_set_supports_discarded_events) \
	X(stream_class_set_supports_packets) \
	X(stream_create) X(stream_put_ref) X(stream_set_name) \
	X(trace_class_create) X(trace_class_put_ref) X(trace_create) \
	X(trace_put_ref) X(trace_set_environment_entry_integer) \
	X(trace_set_environment_entry_string) \
	X(value_map_create) X(value_map_insert_bool_entry) \
	X(value_map_insert_string_entry) X(value_put_ref)
/* clang-format on */

/**
 * libbabeltrace2, which is loaded at first use, so that it and GLib do not slow
 * every start. bt.x is its bt_x.
 */
extern struct ctf_library {
#define CTF_MEMBER(name) typeof(bt_##name) *(name);
	CTF_FUNCTIONS(CTF_MEMBER)
} bt;

struct op_error *ctf_load(void);

/** Its own messages name its objects' addresses, and not the cause. */
OP_FAILS static inline struct op_error *ctf_failure(void)
{
	return op_error_new(OP_ERROR_OS, "libbabeltrace2 failed to write it");
}

/** For the library's functions that give a status, of which 0 is success. */
#define CTF_TRY(call)                         \
	do {                                  \
		if (call)                     \
			return ctf_failure(); \
	} while (0)

enum {
	CTF_BATCH = 8
};

/** A graph that writes the messages it is given. A zeroed one is closed. */
struct ctf_sink {
	bt_self_component *component; /* to make classes with */
	bt_self_message_iterator *iterator; /* to make messages with */
	bt_graph *graph;
	const bt_message *queue[CTF_BATCH];
	size_t queued;
	bool ended;
};

/** @path must not exist. */
struct op_error *ctf_sink_open(struct ctf_sink *sink, const char *path);
/** Takes @message, which may be the NULL of a failure. */
struct op_error *ctf_sink_put(struct ctf_sink *sink, const bt_message *message);
struct op_error *ctf_sink_finish(struct ctf_sink *sink);
/** Only once finished. With the trace released too, the metadata is written. */
void ctf_sink_close(struct ctf_sink *sink);

/** One of our types as LTTng has it. */
struct ctf_type {
	uint32_t key; /* its index */
	bt_event_class *class; /* its stream class keeps it */
	uint64_t priorities; /* a bit for each field that is one */
};

/** Give @stream_class the cpu_id of packets, and the task of events. */
struct op_error *ctf_add_contexts(bt_trace_class *trace_class,
				  bt_stream_class *stream_class);
struct op_error *ctf_add_type(bt_trace_class *trace_class,
			      bt_stream_class *stream_class,
			      const struct trace_type *type,
			      struct ctf_type *ret);
struct op_error *ctf_fill_event(bt_event *to, const struct ctf_type *type,
				const struct trace_event *event);
#endif

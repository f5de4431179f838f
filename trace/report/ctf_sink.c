/*
 * libbabeltrace2's sink pulls messages from a source, while a walk pushes them.
 * So our source hands over a short queue, and the graph runs whenever it fills.
 */
#include <dlfcn.h>

#include "trace/report/ctf.h"

struct ctf_library bt;

struct op_error *ctf_load(void)
{
	static const struct {
		const char *name;
		void *pointer;
	} functions[] = {
#define CTF_ENTRY(name) { "bt_" #name, &bt.name },
		CTF_FUNCTIONS(CTF_ENTRY)
	};
	void *library = dlopen("libbabeltrace2.so.0", RTLD_LAZY);
	void *found = library;

	for (size_t i = 0; found && i < OP_COUNT_OF(functions); i++) {
		found = dlsym(library, functions[i].name);
		memcpy(functions[i].pointer, &found, sizeof(found));
	}
	if (found)
		return NULL;
	return op_error_hint(op_error_new(OP_ERROR_MISSING,
					  "cannot write CTF: %s", dlerror()),
			     "install libbabeltrace2");
}

static bt_component_class_initialize_method_status
start_source(bt_self_component_source *source,
	     bt_self_component_source_configuration *configuration,
	     const bt_value *parameters, void *data)
{
	struct ctf_sink *sink = data;

	(void)configuration, (void)parameters;
	sink->component = bt_self_component_source_as_self_component(source);
	bt.self_component_set_data(sink->component, sink);
	return (int)bt.self_component_source_add_output_port(source, "out",
							     NULL, NULL);
}

static struct ctf_sink *sink_of(bt_self_message_iterator *iterator)
{
	return bt.self_component_get_data(
		bt.self_message_iterator_borrow_component(iterator));
}

static bt_message_iterator_class_initialize_method_status
start_iterator(bt_self_message_iterator *iterator,
	       bt_self_message_iterator_configuration *configuration,
	       bt_self_component_port_output *port)
{
	(void)configuration, (void)port;
	sink_of(iterator)->iterator = iterator;
	return BT_MESSAGE_ITERATOR_CLASS_INITIALIZE_METHOD_STATUS_OK;
}

static bt_message_iterator_class_next_method_status
hand_over(bt_self_message_iterator *iterator, bt_message_array_const messages,
	  uint64_t capacity, uint64_t *count)
{
	struct ctf_sink *sink = sink_of(iterator);

	if (!sink->queued && sink->ended)
		return BT_MESSAGE_ITERATOR_CLASS_NEXT_METHOD_STATUS_END;
	if (!sink->queued)
		return BT_MESSAGE_ITERATOR_CLASS_NEXT_METHOD_STATUS_AGAIN;
	*count = OP_MIN(capacity, (uint64_t)sink->queued);
	sink->queued -= *count;
	for (size_t i = 0; i < *count; i++)
		messages[i] = sink->queue[i];
	for (size_t i = 0; i < sink->queued; i++)
		sink->queue[i] = sink->queue[*count + i];
	return BT_MESSAGE_ITERATOR_CLASS_NEXT_METHOD_STATUS_OK;
}

static struct op_error *add_source(struct ctf_sink *sink,
				   const bt_component_source **ret)
{
	bt_message_iterator_class *iterators =
		bt.message_iterator_class_create(hand_over);

	CTF_TRY(!iterators);
	bt.message_iterator_class_set_initialize_method(iterators,
							start_iterator);
	bt_component_class_source *class =
		bt.component_class_source_create("optrace", iterators);

	bt.message_iterator_class_put_ref(iterators);
	CTF_TRY(!class);
	bt.component_class_source_set_initialize_method(class, start_source);
	bool failed = bt.graph_add_source_component_with_initialize_method_data(
		sink->graph, class, "trace", NULL, sink, BT_LOGGING_LEVEL_NONE,
		ret);

	bt.component_class_source_put_ref(class);
	return failed ? ctf_failure() : NULL;
}

static struct op_error *add_files(struct ctf_sink *sink, const char *path,
				  const bt_component_sink **ret)
{
	const bt_plugin *plugin = NULL;

	/* Only the system's plugins: none from the environment or from HOME. */
	if (bt.plugin_find("ctf", false, false, true, true, false, &plugin))
		return op_error_hint(
			op_error_new(OP_ERROR_MISSING,
				     "libbabeltrace2 lacks its ctf plugin"),
			"install babeltrace2");
	bt_value *parameters = bt.value_map_create();
	bool failed =
		!parameters ||
		bt.value_map_insert_string_entry(parameters, "path", path) ||
		bt.value_map_insert_bool_entry(parameters,
					       "assume-single-trace", true) ||
		bt.value_map_insert_bool_entry(parameters, "quiet", true) ||
		bt.graph_add_sink_component(
			sink->graph,
			bt.plugin_borrow_sink_component_class_by_name_const(
				plugin, "fs"),
			"files", parameters, BT_LOGGING_LEVEL_NONE, ret);

	bt.value_put_ref(parameters);
	bt.plugin_put_ref(plugin);
	return failed ? ctf_failure() : NULL;
}

static struct op_error *run(struct ctf_sink *sink)
{
	do
		CTF_TRY(bt.graph_run_once(sink->graph) < 0);
	while (sink->queued);
	return NULL;
}

struct op_error *ctf_sink_open(struct ctf_sink *sink, const char *path)
{
	const bt_component_source *source = NULL;
	const bt_component_sink *files = NULL;

	sink->graph = bt.graph_create(0);
	CTF_TRY(!sink->graph);
	OP_TRY(add_source(sink, &source));
	OP_TRY(add_files(sink, path, &files));
	CTF_TRY(bt.graph_connect_ports(
		sink->graph,
		bt.component_source_borrow_output_port_by_index_const(source,
								      0),
		bt.component_sink_borrow_input_port_by_index_const(files, 0),
		NULL));
	return run(sink); /* which makes the iterator */
}

struct op_error *ctf_sink_put(struct ctf_sink *sink, const bt_message *message)
{
	CTF_TRY(!message);
	sink->queue[sink->queued++] = message;
	return sink->queued == CTF_BATCH ? run(sink) : NULL;
}

struct op_error *ctf_sink_finish(struct ctf_sink *sink)
{
	OP_TRY(run(sink));
	sink->ended = true;
	return run(sink);
}

void ctf_sink_close(struct ctf_sink *sink)
{
	bt.graph_put_ref(op_take(&sink->graph));
}

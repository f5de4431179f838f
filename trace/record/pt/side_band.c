#include "trace/record/pt/side_band.h"

#include <inttypes.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>

#include "libop/collect/op_mapped_file.h"
#include "libop/collect/op_reader.h"
#include "libop/image/op_kernel_file.h"
#include "libop/image/op_modules.h"
#include "libop/image/op_vdso.h"
#include "libop/process/op_procfs.h"
#include "libutil/op_file.h"

enum {
	HAS_BUILD_ID_SIZE = 1 << 15,
	MAX_KNOWN_FILES = 1 << 16,
};

struct mapping_record {
	struct perf_event_header header;
	uint32_t pid, tid;
	uint64_t start, size, offset;
	union {
		struct {
			uint32_t major, minor;
			uint64_t inode, generation;
		};
		struct {
			uint32_t build_id_size;
			uint8_t build_id[OP_MAX_MAPPED_BUILD_ID];
		};
	};
	uint32_t protection, flags;
	char path[];
};

static struct op_perf_build_id build_id_of(const char *hex)
{
	struct op_perf_build_id id = {};

	for (; hex && strlen(hex) >= 2 && id.size < sizeof(id.bytes); hex += 2)
		id.bytes[id.size++] =
			strtoul((char[]){ hex[0], hex[1], 0 }, NULL, 16);
	return id;
}

static struct op_error *find_build_id(int fd, const void *path,
				      struct op_buffer *answer)
{
	op_auto(elf) struct op_elf *elf = NULL;

	OP_TRY(op_elf_open(fd, path, &elf));
	const char *hex = op_elf_build_id(elf) ?: "";

	return op_buffer_append(answer, hex, strlen(hex) + 1);
}

static struct op_perf_build_id read_build_id(int fd, const char *path)
{
	op_auto(vector) struct op_buffer hex = {};

	if (op_failed(op_read_confined(fd, path, find_build_id, path, &hex)) ||
	    !hex.count || hex.items[hex.count - 1])
		return (struct op_perf_build_id){};
	return build_id_of((const char *)hex.items);
}

/* Its path may be a container's, or lead to a newer file by now. */
static int open_mapped(const struct mapping_record *map)
{
	const struct op_file_identity identity = {
		.device = makedev(map->major, map->minor), .inode = map->inode
	};
	op_auto(texts) struct op_texts routes = {};

	op_error_destroy(
		op_texts_add(&routes, "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, map->pid, map->start, map->start + map->size) ?:
			op_texts_add(&routes, "/proc/%u/root%s", map->pid, map->path) ?:
			op_texts_add(&routes, "%s", map->path));
	op_for_each (route, &routes) {
		op_auto(fd) int fd = op_open_regular(AT_FDCWD, *route);

		if (fd >= 0 && op_file_maps_as(fd, &identity))
			return op_take_fd(&fd);
	}
	return -1;
}

/* The kernel gives it only since Linux 5.12, and only if it is in memory. */
static struct op_error *add_build_id(struct pt_side_band *side_band,
				     struct mapping_record *map)
{
	if (map->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID || !map->inode ||
	    !op_path_is_file(map->path))
		return NULL;
	struct pt_known_file file = { .key = { makedev(map->major, map->minor),
					       map->inode, map->generation } };
	const struct pt_known_file *known =
		op_table_find(&side_band->files, &file.key);
	op_auto(fd) int fd = known ? -1 : open_mapped(map);

	if (!known && fd < 0)
		return NULL;
	file.id = known ? known->id : read_build_id(fd, map->path);
	if (file.id.size) {
		map->header.misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
		map->build_id_size = file.id.size;
		memcpy(map->build_id, file.id.bytes, sizeof(map->build_id));
	}
	return known || side_band->files.count >= MAX_KNOWN_FILES ?
		       NULL :
		       op_vector_push(&side_band->files, file);
}

static struct op_error *inspect(struct pt_side_band *side_band, void *record)
{
	const struct perf_event_header *header = record;
	const uint64_t *words = record;

	if (header->type == PERF_RECORD_MMAP2)
		return add_build_id(side_band, record);
	if (header->type == PERF_RECORD_LOST)
		side_band->lost_records += words[2];
	if (header->type == PERF_RECORD_AUX) {
		side_band->truncations +=
			!!(words[3] & PERF_AUX_FLAG_TRUNCATED);
		side_band->blind_spells += !!(words[3] & PERF_AUX_FLAG_PARTIAL);
	}
	return NULL;
}

struct op_error *pt_side_band_copy(struct pt_side_band *side_band,
				   struct op_ring *ring)
{
	struct op_buffer *out = &side_band->out->buffer;

	op_ring_begin(ring);
	for (size_t size; (size = op_ring_next_size(ring));) {
		OP_TRY(op_vector_reserve(out, size));
		op_ring_copy(ring, 0, out->items + out->count, size);
		op_ring_skip(ring, size);
		OP_TRY(inspect(side_band, out->items + out->count));
		out->count += size;
	}
	op_ring_end(ring);
	return NULL;
}

/* Its time of 0 puts it before all that the kernel writes. */
static void end_made_up(struct pt_side_band *side_band, size_t start,
			uint32_t pid, uint32_t tid)
{
	PT_PUT32(side_band->out, pid, tid);
	PT_PUT64(side_band->out, 0, 0, side_band->event_id);
	pt_end_record(side_band->out, start);
}

static void put_comm(struct pt_side_band *side_band, uint32_t pid, uint32_t tid)
{
	size_t start = pt_begin_record(side_band->out, PERF_RECORD_COMM, 0);
	char comm[OP_COMM_SIZE] = "";

	op_procfs_comm(pid, tid, comm);
	PT_PUT32(side_band->out, pid, tid);
	pt_put_text(side_band->out, comm);
	end_made_up(side_band, start, pid, tid);
}

static struct op_error *put_mapping(struct pt_side_band *side_band,
				    uint32_t pid, const struct op_mapping *map)
{
	const struct op_file_identity *file = &map->backing->identity;
	struct op_writer *out = side_band->out;

	if (strlen(map->backing->path) >= PATH_MAX)
		return NULL;
	size_t start =
		pt_begin_record(out, PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER);

	PT_PUT32(out, pid, pid);
	PT_PUT64(out, map->start, map->end - map->start, map->offset);
	PT_PUT32(out, major(file->device), minor(file->device));
	PT_PUT64(out, file->inode, 0);
	PT_PUT32(out, PROT_READ | PROT_EXEC, MAP_PRIVATE);
	pt_put_text(out, map->backing->path);
	end_made_up(side_band, start, pid, pid);
	return out->failed ? op_error_nomem() :
			     inspect(side_band, out->buffer.items + start);
}

static int open_in_proc(void *context, uint32_t tid, enum op_proc_file file)
{
	char path[32];

	(void)context;
	snprintf(path, sizeof(path), "/proc/%u/maps", tid);
	return file == OP_PROC_MAPS ? open(path, O_RDONLY | O_CLOEXEC) : -1;
}

static struct op_error *put_processes(struct pt_side_band *side_band,
				      const struct pt_events *events,
				      pid_t command)
{
	static const struct op_proc_opener opener = { open_in_proc, NULL };
	op_auto(tasks) struct op_tasks tasks = { .follow_all = true };

	if (events->plan->whole_cpus)
		OP_TRY(op_procfs_scan(&tasks, &opener));
	op_for_each (pid, &events->pids)
		OP_TRY(op_procfs_read(&tasks, *pid, &opener));
	if (events->plan->traces_command)
		put_comm(side_band, command, command);
	op_for_each (thread, &tasks.threads)
		put_comm(side_band, thread->pid, thread->key);
	op_for_each (process, &tasks.processes)
		op_for_each (map, &process->maps)
			OP_TRY(put_mapping(side_band, process->key, map));
	return NULL;
}

static void list_build_id(struct pt_side_band *side_band, uint16_t mode,
			  const char *path, const char *hex)
{
	struct op_writer *out = &side_band->build_ids;
	struct op_perf_build_id id = build_id_of(hex);

	if (!id.size)
		return;
	size_t start = pt_begin_record(out, 0, mode | HAS_BUILD_ID_SIZE);

	PT_PUT32(out, OP_NONE);
	op_write_bytes(out, id.bytes, sizeof(id.bytes));
	PT_PUT32(out, id.size);
	pt_put_text(out, path);
	pt_end_record(out, start);
}

static void put_kernel_mapping(struct pt_side_band *side_band,
			       struct op_mapping map, const char *name)
{
	size_t start = pt_begin_record(side_band->out, PERF_RECORD_MMAP,
				       PERF_RECORD_MISC_KERNEL);

	PT_PUT32(side_band->out, OP_NONE, 0);
	PT_PUT64(side_band->out, map.start, map.end - map.start, map.offset);
	pt_put_text(side_band->out, name);
	end_made_up(side_band, start, 0, 0);
}

static struct op_error *put_modules(struct pt_side_band *side_band)
{
	op_auto(file) FILE *list =
		op_stream_of(op_open_regular(AT_FDCWD, "/proc/modules"), "r");
	op_auto(modules) struct op_modules modules = {};
	char name[OP_MODULE_NAME_SIZE + 2];
	bool changed = false;

	if (list)
		OP_TRY(op_modules_update(&modules, list, "/sys/module", 0,
					 &changed));
	op_for_each (module, &modules) {
		snprintf(name, sizeof(name), "[%s]", module->name);
		put_kernel_mapping(side_band,
				   (struct op_mapping){ .start = module->text,
							.end = module->text +
							       module->size },
				   name);
		list_build_id(side_band, PERF_RECORD_MISC_KERNEL, name,
			      module->id);
	}
	return NULL;
}

/* Its name ends with a symbol, whose address stands for the offset. */
static struct op_error *put_kernel(struct pt_side_band *side_band,
				   const struct pt_kernel *kernel)
{
	op_auto(free) char *id = op_read_build_id_note("/sys/kernel/notes");

	put_kernel_mapping(side_band,
			   (struct op_mapping){ kernel->start, kernel->end,
						kernel->start, NULL },
			   OP_PERF_KERNEL_PATH "_stext");
	list_build_id(side_band, PERF_RECORD_MISC_KERNEL, OP_PERF_KERNEL_PATH,
		      id);
	return put_modules(side_band);
}

struct op_error *pt_side_band_describe(struct pt_side_band *side_band,
				       const struct pt_events *events,
				       pid_t command)
{
	op_auto(elf) struct op_elf *vdso = NULL;

	side_band->event_id = events->kinds[PT_SIDE_BAND].ids.items[0];
	if (op_vdso_is_like_ours(UINT64_MAX) &&
	    !op_failed(op_vdso_open_ours(&vdso)))
		list_build_id(side_band, PERF_RECORD_MISC_USER, OP_VDSO_PATH,
			      op_elf_build_id(vdso));
	if (events->plan->kernel.start)
		OP_TRY(put_kernel(side_band, &events->plan->kernel));
	if (side_band->build_ids.failed)
		return op_error_nomem();
	return put_processes(side_band, events, command);
}

void pt_side_band_clear(struct pt_side_band *side_band)
{
	op_vector_clear(&side_band->build_ids.buffer);
	op_table_clear(&side_band->files);
}

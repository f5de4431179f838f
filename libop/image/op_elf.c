#include "libop/image/op_elf.h"

#include <byteswap.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>

#include "libop/image/op_elf_parts.h"
#include "libop/image/op_note.h"
#include "libop/image/op_unpack.h"
#include "libutil/op_bytes.h"
#include "libutil/op_file.h"
#include "libutil/op_text.h"
#include "libutil/op_time.h"

/* File times advance by clock ticks: two writes this close may share one. */
#define FILE_TIME_STEP (20 * OP_MILLISECOND)

enum {
	MAX_NOTE_AREAS = 32,
	MAX_MODULE_MIB = 1024,
};

struct op_elf {
	unsigned int references;
	int fd;
	char *path;
	Elf *handle;
	GElf_Ehdr header;
	OP_VECTOR(struct op_elf_load) loads;

	struct stat status;
	bool recent; /* a further write might leave the file's times alone */
	bool changed;

	char *build_id; /* or NULL */
	const unsigned char *id_bytes; /* libelf's */
	uint64_t id_offset;
	size_t id_size;
	unsigned int note_areas; /* read so far */

	uint64_t hash;
	char hash_id[sizeof("xxh3:") + 16]; /* "" until hash is known */
};

static bool is_big_endian(const struct op_elf *elf)
{
	return elf->header.e_ident[EI_DATA] == ELFDATA2MSB;
}

static void look_for_build_id(struct op_elf *elf, uint64_t offset,
			      uint64_t size, uint64_t alignment)
{
	if (elf->id_bytes || size > OP_MAX_NOTES_SIZE ||
	    elf->note_areas++ >= MAX_NOTE_AREAS)
		return;
	Elf_Data *data = op_elf_chunk(elf, offset, size, ELF_T_BYTE);
	if (!data)
		return;
	struct op_notes notes = { data->d_buf, data->d_size, is_big_endian(elf),
				  alignment == 8 };

	elf->id_bytes = op_notes_build_id(&notes, &elf->id_size);
	if (elf->id_bytes)
		elf->id_offset = offset + (elf->id_bytes - notes.data);
}

static struct op_error *read_segments(struct op_elf *elf)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf->handle, i, &segment); i++) {
		struct op_elf_load load = { segment.p_offset, segment.p_filesz,
					    segment.p_vaddr,
					    segment.p_flags & PF_X };

		if (segment.p_type == PT_LOAD)
			OP_TRY(op_vector_push(&elf->loads, load));
		else if (segment.p_type == PT_NOTE)
			look_for_build_id(elf, segment.p_offset,
					  segment.p_filesz, segment.p_align);
	}
	return NULL;
}

/* Modules have no segments, and those of a debug file may point at nothing. */
static void read_note_sections(struct op_elf *elf)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL;
	     !elf->id_bytes && op_elf_next_section(elf, &section, &header);)
		if (header.sh_type == SHT_NOTE)
			look_for_build_id(elf, header.sh_offset, header.sh_size,
					  header.sh_addralign);
}

static bool is_recent(const struct stat *status)
{
	return llabs(op_now(CLOCK_REALTIME) - op_nanoseconds(status->st_ctim)) <
	       FILE_TIME_STEP;
}

static struct op_error *read_headers(struct op_elf *elf)
{
	if (fstat(elf->fd, &elf->status) < 0)
		return op_error_os(errno, "cannot read %s", elf->path);
	elf->recent = is_recent(&elf->status);
	elf_version(EV_CURRENT);
	elf->handle = elf_begin(elf->fd, ELF_C_READ, NULL);
	if (elf_kind(elf->handle) != ELF_K_ELF ||
	    !gelf_getehdr(elf->handle, &elf->header))
		return op_error_new(OP_ERROR_DATA, "%s is not an ELF file",
				    elf->path);
	OP_TRY(read_segments(elf));
	read_note_sections(elf);
	if (!elf->id_bytes)
		return NULL;
	elf->build_id = op_build_id_text(elf->id_bytes, elf->id_size);
	return elf->build_id ? NULL : op_error_nomem();
}

struct op_error *op_elf_open(int fd, const char *path, struct op_elf **ret)
{
	op_auto(elf) struct op_elf *elf = malloc(sizeof(*elf));

	if (!elf) {
		close(fd);
		return op_error_nomem();
	}
	*elf = (struct op_elf){ .references = 1,
				.fd = fd,
				.path = strdup(path) };
	if (!elf->path)
		return op_error_nomem();
	OP_TRY(read_headers(elf));
	*ret = op_take(&elf);
	return NULL;
}

static struct op_error *open_unpacked(int fd, const char *path,
				      struct op_elf **ret)
{
	enum op_packing packing = op_module_packing(path);

	if (packing == OP_NOT_PACKED)
		return op_elf_open(fd, path, ret);
	op_auto(fd) int packed = fd;
	struct stat status;

	if (fstat(packed, &status) < 0)
		return op_error_os(errno, "cannot read %s", path);
	struct op_error *err = op_unpack(
		&(struct op_packed){ packing, packed, 0, status.st_size },
		MAX_MODULE_MIB, &fd);

	if (err)
		return op_error_wrap(err, "%s", path);
	/* The copy is as old as the file, and to be trusted no more. */
	futimens(fd, (struct timespec[]){ status.st_atim, status.st_mtim });
	OP_TRY(op_elf_open(fd, path, ret));
	(*ret)->status.st_uid = status.st_uid;
	return NULL;
}

struct op_error *op_elf_open_result(int fd, const char *path,
				    struct op_elf **ret)
{
	if (fd < 0)
		return op_open_regular_error(path);
	return open_unpacked(fd, path, ret);
}

struct op_error *op_elf_open_path(const char *path, struct op_elf **ret)
{
	return op_elf_open_result(op_open_regular(AT_FDCWD, path), path, ret);
}

struct op_elf *op_elf_hold(struct op_elf *elf)
{
	elf->references++;
	return elf;
}

void op_elf_close(struct op_elf *elf)
{
	if (!elf || --elf->references)
		return;
	elf_end(elf->handle);
	close(elf->fd);
	op_vector_clear(&elf->loads);
	free(elf->build_id);
	free(elf->path);
	free(elf);
}

const char *op_elf_path(const struct op_elf *elf)
{
	return elf->path;
}

int op_elf_fd(const struct op_elf *elf)
{
	return elf->fd;
}

Elf *op_elf_handle(const struct op_elf *elf)
{
	return elf->handle;
}

const GElf_Ehdr *op_elf_header(const struct op_elf *elf)
{
	return &elf->header;
}

const struct stat *op_elf_status(const struct op_elf *elf)
{
	return &elf->status;
}

const char *op_elf_build_id(const struct op_elf *elf)
{
	return elf->build_id ? elf->build_id : "";
}

struct op_error *op_elf_id(struct op_elf *elf, const char **ret)
{
	if (!elf->build_id && !*elf->hash_id) {
		OP_TRY(op_elf_hash(elf, &elf->hash));
		snprintf(elf->hash_id, sizeof(elf->hash_id), "xxh3:%016" PRIx64,
			 elf->hash);
	}
	*ret = elf->build_id ? elf->build_id : elf->hash_id;
	return NULL;
}

const char *op_elf_debuglink(struct op_elf *elf, uint32_t *crc)
{
	GElf_Shdr header;

	if (!op_elf_find_section(elf, ".gnu_debuglink", &header) ||
	    header.sh_type == SHT_NOBITS || header.sh_size > PATH_MAX)
		return NULL;
	Elf_Data *data =
		op_elf_chunk(elf, header.sh_offset, header.sh_size, ELF_T_BYTE);
	if (!data)
		return NULL;
	struct op_reader reader = op_reader_of(data->d_buf, data->d_size);
	const char *name = op_read_string(&reader);

	if (!name || !*name)
		return NULL;
	op_read_bytes(&reader, -(strlen(name) + 1) % 4);
	uint32_t word = op_read_uint(&reader, 4);

	if (reader.failed)
		return NULL;
	*crc = is_big_endian(elf) ? bswap_32(word) : word;
	return name;
}

static bool still_has_its_id(const struct op_elf *elf)
{
	uint64_t hash;

	if (!elf->build_id)
		return *elf->hash_id && !op_failed(op_elf_hash(elf, &hash)) &&
		       hash == elf->hash;
	op_auto(free) unsigned char *id = malloc(elf->id_size);

	return id && op_read_at(elf->fd, id, elf->id_size, elf->id_offset) &&
	       !memcmp(id, elf->id_bytes, elf->id_size);
}

static bool same_time(struct timespec a, struct timespec b)
{
	return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

/*
 * A new ctime alone is usually an unlink, rename or chmod, but may be a write
 * whose mtime was put back. The file's id tells which.
 */
static bool is_unchanged(struct op_elf *elf)
{
	struct stat now;

	if (fstat(elf->fd, &now) < 0 || now.st_size != elf->status.st_size ||
	    !same_time(now.st_mtim, elf->status.st_mtim))
		return false;
	bool has_id = elf->build_id || *elf->hash_id;

	if (same_time(now.st_ctim, elf->status.st_ctim) &&
	    !(elf->recent && has_id))
		return true;
	elf->status.st_ctim = now.st_ctim;
	elf->recent = is_recent(&now);
	return still_has_its_id(elf);
}

bool op_elf_changed(struct op_elf *elf)
{
	elf->changed = elf->changed || !is_unchanged(elf);
	return elf->changed;
}

const struct op_elf_load *op_elf_loads(const struct op_elf *elf, size_t *count)
{
	*count = elf->loads.count;
	return elf->loads.items;
}

bool op_elf_address(const struct op_elf_load *loads, size_t count,
		    uint64_t offset, uint64_t *ret)
{
	const struct op_elf_load *found = NULL;

	/* Segments may share bytes of the file; code is in the one that runs.
	 */
	for (size_t i = 0; i < count; i++)
		if (offset >= loads[i].offset &&
		    offset - loads[i].offset < loads[i].size &&
		    (!found || (loads[i].executable && !found->executable)))
			found = &loads[i];
	if (found)
		*ret = found->address + (offset - found->offset);
	return found;
}

#include "tests/bench/month_stacks.h"

#include "libop/db/op_session.h"
#include "libutil/op_sort.h"

enum {
	SEEN_BITS = 1 << 28,
	ATTEMPTS = 100000,
};

void op_drop_pool(struct pool *pool)
{
	op_profile_clear(&pool->live);
	op_table_clear(&pool->real_tree);
	op_vector_clear(&pool->real);
	free(pool->seen);
}

/* Add the innermost @frames of @stack in @tree under @host; OP_NONE for all. */
static struct op_error *graft(struct pool *pool, const struct op_stack *tree,
			      uint32_t stack, uint32_t frames, uint32_t *host)
{
	if (stack == OP_NONE || !frames)
		return NULL;
	OP_TRY(graft(pool, tree, tree[stack].key.caller, frames - 1, host));
	const struct op_stack callee = { { *host, tree[stack].key.frame } };

	return op_table_intern(&pool->live.stacks, &callee, host);
}

/* Whether @stack, continued by so many @frames of the real @end, is a first. */
static bool claim(struct pool *pool, uint32_t stack, uint32_t end,
		  uint32_t frames)
{
	uint64_t hash = 0;

	for (; frames--; end = pool->real_tree.items[end].key.caller)
		hash = (hash + pool->real_tree.items[end].key.frame + 1) *
		       0x9e3779b97f4a7c15ULL;
	for (; stack != OP_NONE;
	     stack = pool->live.stacks.items[stack].key.caller)
		hash = (hash + pool->live.stacks.items[stack].key.frame + 1) *
		       0x9e3779b97f4a7c15ULL;
	uint32_t bit = op_hash_key(&hash, sizeof(hash)) % SEEN_BITS;
	bool is_new = !(pool->seen[bit / 8] & 1 << bit % 8);

	pool->seen[bit / 8] |= 1 << bit % 8;
	return is_new;
}

/* With one call site a function, stacks stay distinct when they are rolled up.
 */
static struct op_error *unify_call_sites(struct op_profile *profile)
{
	op_auto(free) uint32_t *sites =
		calloc(profile->functions.count + 1, sizeof(*sites));

	if (!sites)
		return op_error_nomem();
	op_for_each (stack, &profile->stacks) {
		if (stack->key.caller == OP_NONE)
			continue;
		uint32_t *frame =
			&profile->stacks.items[stack->key.caller].key.frame;
		uint32_t function = profile->frames.items[*frame].key.function;

		if (function == OP_NONE ||
		    !profile->functions.items[function].key.name)
			continue;
		if (!sites[function])
			sites[function] = *frame + 1;
		*frame = sites[function] - 1;
	}
	return NULL;
}

static struct op_error *add_segment(void *sum, struct op_profile *segment)
{
	return op_profile_merge(sum, segment,
				OP_DIMENSION_TIME | OP_DIMENSION_CPU |
					OP_DIMENSION_TID);
}

static struct op_error *read_recordings(char **paths, struct op_profile *ret)
{
	op_auto(profile) struct op_profile sum = {};
	const struct op_session_reader reader = { .visit = add_segment,
						  .context = &sum };
	struct op_session_summary summary;

	for (; *paths; paths++)
		OP_TRY(op_session_read(*paths, &reader, &summary));
	OP_TRY(op_profile_redeem(&sum));
	OP_TRY(unify_call_sites(&sum));
	return op_profile_merge(ret, &sum, 0);
}

static int compare_heat(const void *left, const void *right)
{
	const struct op_count *a = left, *b = right;

	return OP_COMPARE(b->samples, a->samples);
}

static struct op_error *adopt_real_stacks(struct pool *pool, size_t most)
{
	struct op_profile *live = &pool->live;
	size_t kept = 0;

	memcpy(&pool->real_tree, &live->stacks, sizeof(live->stacks));
	memset(&live->stacks, 0, sizeof(live->stacks));
	op_table_reindex(&live->counts);
	op_vector_sort(&live->counts, compare_heat);
	op_for_each (count, &live->counts) {
		struct real_stack real = { count->key.stack, count->key.task,
					   0 };
		size_t before = live->stacks.count;

		count->key.stack = OP_NONE;
		OP_TRY(graft(pool, pool->real_tree.items, real.stack, OP_NONE,
			     &count->key.stack));
		if (kept == most || !claim(pool, count->key.stack, 0, 0))
			continue;
		real.own_frames = OP_MAX(live->stacks.count - before, 1);
		OP_TRY(op_vector_push(&pool->real, real));
		live->counts.items[kept++] = *count;
	}
	live->counts.count = kept;
	return kept ? NULL :
		      op_error_new(OP_ERROR_MISSING,
				   "the recordings are empty");
}

/* A live stack whose frame is that of the real @joint, or OP_NONE. */
static uint32_t draw_host(struct pool *pool,
			  const struct op_sort_entry *by_frame, size_t hosts,
			  uint32_t joint)
{
	uint32_t frame = pool->real_tree.items[joint].key.frame;
	size_t begin = frame ? op_sorted_after(by_frame, hosts, frame - 1) : 0;
	size_t end = op_sorted_after(by_frame, hosts, frame);

	return begin < end ?
		       by_frame[begin + draw_below(pool, end - begin)].item :
		       OP_NONE;
}

static struct op_error *make_stack(struct pool *pool,
				   const struct op_sort_entry *by_frame,
				   size_t hosts, struct op_count *ret)
{
	for (int i = 0; i < ATTEMPTS; i++) {
		const struct real_stack *real =
			&pool->real.items[draw_below(pool, pool->real.count)];
		uint32_t joint = real->stack;

		for (uint32_t up = real->own_frames; up && joint != OP_NONE;
		     up--)
			joint = pool->real_tree.items[joint].key.caller;
		uint32_t host = joint == OP_NONE ?
					OP_NONE :
					draw_host(pool, by_frame, hosts, joint);

		if (host == OP_NONE ||
		    !claim(pool, host, real->stack, real->own_frames))
			continue;
		*ret = (struct op_count){ .key.task = real->task,
					  .key.stack = host };
		return graft(pool, pool->real_tree.items, real->stack,
			     real->own_frames, &ret->key.stack);
	}
	return op_error_new(OP_ERROR_MISSING,
			    "the recordings have too few stacks to make more");
}

static struct op_error *extend_stack(struct pool *pool, size_t rank)
{
	if (!pool->names.functions)
		return NULL;
	return names_extend(pool->names, &pool->live, rank,
			    pool->live.counts.count,
			    draw_below(pool, NAMES_ADDRESSES),
			    &pool->live.counts.items[rank].key.stack);
}

/* Puts new stacks at the end until there are @size, then at distinct ranks. */
static struct op_error *make_stacks(struct pool *pool, size_t count,
				    size_t size)
{
	struct op_profile *live = &pool->live;
	size_t hosts = live->stacks.count, stride = size / count;
	op_auto(free) struct op_sort_entry *by_frame =
		calloc(hosts, sizeof(*by_frame));

	if (!by_frame)
		return op_error_nomem();
	for (size_t i = 0; i < hosts; i++)
		by_frame[i] =
			(struct op_sort_entry){ live->stacks.items[i].key.frame,
						i };
	OP_TRY(op_sort(by_frame, hosts));
	OP_TRY(op_vector_reserve(&live->counts, size - live->counts.count));
	for (size_t i = 0; i < count; i++) {
		size_t rank = live->counts.count < size ?
				      live->counts.count++ :
				      i * stride + draw_below(pool, stride);

		OP_TRY(make_stack(pool, by_frame, hosts,
				  &live->counts.items[rank]));
		OP_TRY(extend_stack(pool, rank));
	}
	return NULL;
}

struct op_error *pool_fill(struct pool *pool, char **paths, size_t size)
{
	pool->seen = calloc(SEEN_BITS / 8, 1);
	if (!pool->seen)
		return op_error_nomem();
	OP_TRY(read_recordings(paths, &pool->live));
	OP_TRY(adopt_real_stacks(pool, size));
	for (size_t have; (have = pool->live.counts.count) < size;)
		OP_TRY(make_stacks(pool, OP_MIN(have, size - have), size));
	return NULL;
}

struct op_error *pool_add_names(struct pool *pool, const char *path)
{
	OP_TRY(names_read(&pool->names, path, &pool->live));
	for (size_t rank = 0; rank < pool->live.counts.count; rank++)
		OP_TRY(extend_stack(pool, rank));
	return NULL;
}

static struct op_error *drop_unused_stacks(struct op_profile *live)
{
	struct op_stack *stacks = live->stacks.items;
	/* Whether each is used, and then its new position. */
	op_auto(free) uint32_t *rows =
		calloc(live->stacks.count, sizeof(*rows));
	size_t kept = 0;

	if (!rows)
		return op_error_nomem();
	op_for_each (count, &live->counts)
		for (uint32_t at = count->key.stack; at != OP_NONE && !rows[at];
		     at = stacks[at].key.caller)
			rows[at] = true;
	for (size_t i = 0; i < live->stacks.count; i++) {
		if (!rows[i])
			continue;
		if (stacks[i].key.caller != OP_NONE)
			stacks[i].key.caller = rows[stacks[i].key.caller];
		stacks[kept] = stacks[i];
		rows[i] = kept++;
	}
	live->stacks.count = kept;
	op_table_reindex(&live->stacks);
	op_for_each (count, &live->counts)
		count->key.stack = rows[count->key.stack];
	return NULL;
}

struct op_error *pool_renew(struct pool *pool, size_t count)
{
	OP_TRY(make_stacks(pool, count, pool->live.counts.count));
	return drop_unused_stacks(&pool->live);
}

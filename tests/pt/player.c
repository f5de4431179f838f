/* player.c: runs the steps again, on made-up CPUs and by a made-up clock. */
#include "tests/pt/encoder.h"

enum {
	MAX_TRACES = 64
};

struct player {
	const struct options *options;
	struct recording *recording;
	FILE *truth;
	struct encoder encoders[MAX_TRACES], *current;
	size_t encoder_count;
	struct turn turn;
	uint64_t time;
	long played, left_to_lose;
	bool has_overflowed;
};

static struct encoder *encoder_of(struct player *player, uint32_t cpu,
				  uint32_t tid)
{
	struct encoder *encoder = player->encoders;

	for (; encoder < player->encoders + player->encoder_count; encoder++)
		if (encoder->trace.cpu == cpu && encoder->trace.tid == tid)
			return encoder;
	if (player->encoder_count++ == MAX_TRACES)
		errx(EXIT_FAILURE, "too many traces");
	encoder_init(encoder, player->options);
	encoder->trace.cpu = cpu;
	encoder->trace.tid = tid;
	return encoder;
}

static void end_loss(struct player *player)
{
	player->left_to_lose = 0;
	encoder_recover(player->current);
}

static void end_turn(struct player *player)
{
	if (player->left_to_lose)
		end_loss(player);
	if (player->current->is_enabled)
		encoder_interrupt(player->current, player->time);
	encoder_switch_out(player->current, player->time += KERNEL_NS);
	player->turn.end = player->time += KERNEL_NS;
	must(op_vector_push(&player->recording->turns, player->turn));
}

/* Threads wander: each CPU has three turns in a row. */
static void begin_turn(struct player *player, uint32_t tid)
{
	int cpus = player->options->cpus;
	uint32_t cpu = cpus ? player->recording->turns.count / 3 % cpus : 0;

	player->time += KERNEL_NS;
	player->turn = (struct turn){ player->time, 0, tid, cpu };
	player->current = cpus ? encoder_of(player, cpu, UINT32_MAX) :
				 encoder_of(player, UINT32_MAX, tid);
	encoder_switch_in(player->current, player->time += KERNEL_NS);
}

static void go_to(struct player *player, const struct step *step)
{
	bool is_same_turn = player->current && step->tid == player->turn.tid;

	if (player->current && !is_same_turn)
		end_turn(player);
	if (!is_same_turn)
		begin_turn(player, step->tid);
	struct encoder *encoder = player->current;

	if (encoder->is_enabled && encoder->address != step->address)
		encoder_interrupt(encoder, player->time);
	if (!encoder->is_enabled)
		encoder_enable(encoder, step->address,
			       player->time += KERNEL_NS);
}

/* It follows a packet, so that exactly what is lost cannot be known. */
static void plant_overflow(struct player *player, const struct step *step)
{
	long at = player->options->overflow_at;

	if (player->left_to_lose && !--player->left_to_lose)
		end_loss(player);
	if (!at || player->played < at || player->has_overflowed ||
	    step->kind != INDIRECT_CALL)
		return;
	encoder_overflow(player->current);
	player->has_overflowed = true;
	player->left_to_lose = OVERFLOW_INSTRUCTIONS;
}

static void play_step(struct player *player, const struct step *step)
{
	go_to(player, step);
	encoder_step(player->current, step, ++player->time);
	struct fact fact = { step->address, player->time,
			     step->tid,	    player->turn.cpu,
			     step->kind,    player->left_to_lose > 0 };

	if (player->truth)
		fwrite(&fact, sizeof(fact), 1, player->truth);
	player->played++;
	plant_overflow(player, step);
}

/* The last mark before @end that @tid ran, or with 0 that anyone did. */
static size_t mark_before(const struct run *run, size_t end, uint32_t tid)
{
	while (end--) {
		const struct step *step = &run->steps.items[end];

		if (tid && step->tid != tid)
			break;
		if (step->begins_round)
			return end;
	}
	errx(EXIT_FAILURE, "no thread ran a whole round alone");
}

static void repeat_round(struct player *player, const struct run *run,
			 size_t end)
{
	size_t start = mark_before(run, end, run->steps.items[end].tid);
	long wanted = player->options->instructions - (run->steps.count - end);

	while (player->played < wanted)
		for (size_t i = start; i < end; i++)
			play_step(player, &run->steps.items[i]);
}

static void time_mappings(struct player *player, const struct run *run,
			  size_t step)
{
	typeof(player->recording->mapping_times) *times =
		&player->recording->mapping_times;

	while (times->count < run->mappings.count &&
	       run->mappings.items[times->count].since <= step)
		must(op_vector_push(times, player->time + KERNEL_NS / 2));
}

void play(const struct run *run, const struct options *options, FILE *truth,
	  struct recording *ret)
{
	struct player player = { options, ret, truth, .time = START_NS };
	size_t last_round = options->instructions ?
				    mark_before(run, run->steps.count, 0) :
				    SIZE_MAX;

	for (size_t i = 0; i < run->steps.count; i++) {
		time_mappings(&player, run, i);
		if (i == last_round)
			repeat_round(&player, run, i);
		play_step(&player, &run->steps.items[i]);
	}
	if (!player.current)
		errx(EXIT_FAILURE, "nothing ran");
	end_turn(&player);
	ret->end = player.time + KERNEL_NS;
	for (size_t i = 0; i < player.encoder_count; i++) {
		struct trace *trace = &player.encoders[i].trace;
		struct cut last = { trace->bytes.count, ret->end };

		must(op_vector_push(&trace->cuts, last));
		must(op_vector_push(&ret->traces, *trace));
		pt_free_encoder(player.encoders[i].library);
	}
}

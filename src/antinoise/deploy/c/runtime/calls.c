/* ---- The calls. They only hand buffers over: each has one owner at a time, and a flag says which. ---- */

#ifdef __GNUC__
#define ACQUIRE(flag) __atomic_load_n(&(flag), __ATOMIC_ACQUIRE)
#define RELEASE(flag, value) __atomic_store_n(&(flag), (value), __ATOMIC_RELEASE)
#else
#ifndef ANTINOISE_FENCE
#define ANTINOISE_FENCE() barrier()
static void nothing(void) {}
static void (*volatile const barrier)(void) = nothing; /* no compiler may move a load or a store across it */
#endif
static unsigned fenced(unsigned value) { return ANTINOISE_FENCE(), value; }
#define ACQUIRE(flag) fenced(*(volatile unsigned *)&(flag))
#define RELEASE(flag, value) (*(volatile unsigned *)&(flag) = fenced(value))
#endif

enum { NO_COMMAND, AT_NEXT_SAMPLE, AT_END_OF_HOP };
{% include "runtime/memory.c" %}

void antinoise_attach(void *state, antinoise_report *queue, unsigned count)
{
    antinoise_state *s = state_at(state);
    s->queue = queue;
    s->queue_length = queue ? count : 0;
    s->published = s->taken = 0;
    s->filling = NULL;
}

/* The two counts run modulo twice the queue's length, so that full differs from empty. */
static void start_report(antinoise_state *s)
{
    const unsigned length = s->queue_length, waiting = s->published + 2 * length - ACQUIRE(s->taken);
    s->filling = length && waiting % (2 * length) < length ? &s->queue[s->published % length] : NULL;
}

static void finish_report(antinoise_state *s, antinoise_report *report)
{
    report->hop = s->hops;
    report->bad_samples = (unsigned long)loop_bad_samples(&s->loop);
    report->clipped_samples = (unsigned long)s->loop.clipped_samples;
    report->ducks = (unsigned long)s->loop_limiter.ducks;
    report->strikes = (unsigned long)s->loop_limiter.strikes;
    filter_copy_filter(&s->loop_filter, (float *)report->filter);
    RELEASE(s->published, (s->published + 1) % (2 * s->queue_length));
}

int antinoise_take_report(void *state, antinoise_report *report)
{
    antinoise_state *s = state_at(state);
    if (s->taken == ACQUIRE(s->published))
        return 0;
    memcpy(report, &s->queue[s->taken % s->queue_length], sizeof *report);
    RELEASE(s->taken, (s->taken + 1) % (2 * s->queue_length));
    return 1;
}

void antinoise_step(void *state, const float *x, const float *e, float *y)
{
    antinoise_state *s = state_at(state);
    antinoise_report *report = s->filling;
    stepping_set_inputs(&s->loop, (float *)x, (float *)e);
    const bool hop_is_full = stepping_hop_is_full(&s->loop);
    if (report && s->loop.logged > 0)
        loop_log_sample(&s->loop, (float *)report->reference, (float *)report->error, (float *)report->drive);
    if (hop_is_full) {
        const bool wanted = !ACQUIRE(s->hop_ready);
        if (report)
            finish_report(s, report);
        exchange_end_hop(&s->exchange, wanted);
        s->hops++;
        if (wanted)
            RELEASE(s->hop_ready, 1);
    }
    if (s->loop.logged == 0)
        start_report(s);
    const unsigned due = ACQUIRE(s->command_due);
    if (due == AT_NEXT_SAMPLE || (due == AT_END_OF_HOP && hop_is_full)) {
        exchange_commit_command(&s->exchange);
        RELEASE(s->command_due, NO_COMMAND);
    }
    stepping_drive_one(&s->loop);
    stepping_get_drives(&s->loop, y);
}

int antinoise_work(void *state)
{
{% if work %}
    antinoise_state *s = state_at(state);
    if (s->answered) {
        if (ACQUIRE(s->command_due))
            return 0;
        exchange_stage_command(&s->exchange, s->frame.command);
        RELEASE(s->command_due, AT_END_OF_HOP);
        s->answered = false;
        return 1;
    }
    if (s->frame.stage == 0) {
        if (!ACQUIRE(s->hop_ready))
            return 0;
        exchange_read_report(&s->exchange, s->frame.report);
        RELEASE(s->hop_ready, 0);
    }
    s->answered = !{{ work }}(&s->frame);
    return 1;
{% else %}
    (void)state;
    return 0;
{% endif %}
}

static bool all_numbers(const float *values, int count)
{
    for (int i = 0; values && i < count; i++)
        if (!within(values[i], THE_LARGEST_VALUE))
            return false;
    return values != NULL;
}

#define IS_SET(name) (c->set & ANTINOISE_SET_##name)
#define AMOUNT(name, value) (IS_SET(name) ? (value) : THE_UNCHANGED)
#define IS_AMOUNT(name, value) (!IS_SET(name) || (within(value, THE_LARGEST_VALUE * THE_LARGEST_VALUE) && (value) >= 0))

int antinoise_send_command(void *state, const antinoise_command *c)
{
    enum { FILTERS = ANTINOISE_SPEAKERS * ANTINOISE_FILTER_INPUTS, PATHS = ANTINOISE_EARS * ANTINOISE_SPEAKERS };
    antinoise_state *s = state_at(state);
    if (!c || c->fade < 0 || c->fade > 0x7FFFFFFEL || (IS_SET(INDEX) && (c->index < 0 || c->index >= ANTINOISE_FILTERS))
        || (IS_SET(FILTER) && !all_numbers(c->filter, FILTERS * ANTINOISE_TAPS))
        || (IS_SET(SECONDARY) && !all_numbers(c->secondary, PATHS * ANTINOISE_SECONDARY_TAPS))
        || !IS_AMOUNT(GAIN, c->gain) || !IS_AMOUNT(STEP_SIZE, c->step_size) || !IS_AMOUNT(OFF_GAIN, c->off_gain)
        || !IS_AMOUNT(BYSTANDER_POWER, c->bystander_power) || (IS_SET(STEP_SIZE) && c->step_size > 0 && !LOOP_ADAPTIVE))
        return ANTINOISE_REFUSED;
    if (ACQUIRE(s->command_due))
        return ANTINOISE_BUSY;
    Command command = {
        .index = IS_SET(INDEX) ? (int)c->index : THE_UNCHANGED,
        .new_filter = IS_SET(FILTER) && !IS_SET(INDEX),
        .filter = {(float *)c->filter, FILTERS, ANTINOISE_TAPS},
        .new_secondary = IS_SET(SECONDARY),
        .secondary = {(float *)c->secondary, PATHS, ANTINOISE_SECONDARY_TAPS},
        .fade = (int)c->fade,
        .gain = AMOUNT(GAIN, c->gain), .branch_gain = THE_UNCHANGED,
        .step_size = AMOUNT(STEP_SIZE, c->step_size),
        .off_gain = AMOUNT(OFF_GAIN, c->off_gain),
        .bystander_power = AMOUNT(BYSTANDER_POWER, c->bystander_power),
        .clear_strikes = IS_SET(BYSTANDER_POWER),
    };
    exchange_stage_command(&s->exchange, &command);
    RELEASE(s->command_due, AT_NEXT_SAMPLE);
    return ANTINOISE_SENT;
}

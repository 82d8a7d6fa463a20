/* ---- The two messages ----
 *
 * Each buffer has one owner at a time, and one store of an `unsigned` hands it over. The side that can
 * be interrupted touches the buffer through volatile pointers, which C99 keeps in order with that store.
 */

#ifndef ANTINOISE_FENCE
#ifdef __GNUC__
#define ANTINOISE_FENCE() __sync_synchronize()
#else
#define ANTINOISE_FENCE() ((void)0)
#endif
#endif

static void copy_in_order(volatile void *to, const volatile void *from, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++)
        ((volatile unsigned char *)to)[i] = ((const volatile unsigned char *)from)[i];
}

/* Choose where the coming hop is logged: nowhere, if the queue is full. */
static void start_report(State *s)
{
    const unsigned length = s->queue_length, published = s->published, taken = s->taken;
    const int room = length && (published + 2 * length - taken) % (2 * length) < length;
    ANTINOISE_FENCE();
    s->filling = room ? &s->queue[published % length] : NULL;
}

static void finish_report(State *s)
{
    antinoise_report *report = s->filling;
    if (report) {
        report->hop = s->hop;
        report->bad_samples = s->bad_samples;
        report->clipped_samples = s->clipped_samples;
        report->ducks = (unsigned long)s->guard.ducks;
        report->strikes = (unsigned long)s->guard.strikes;
        for (size_t k = 0; k < K; k++)
            for (size_t j = 0; j < J; j++)
                copy(report->filter[k][j], s->weights + (k * J + j) * L, L);
        ANTINOISE_FENCE();
        s->published = (s->published + 1) % (2 * s->queue_length);
    }
    s->hop++;
    s->logged = 0;
}

void antinoise_attach(void *state, antinoise_report *queue, unsigned count)
{
    State *s = aligned(state);
    s->queue = queue;
    s->queue_length = queue ? count : 0;
    s->published = s->taken = 0;
    s->filling = NULL;
}

int antinoise_take_report(void *state, antinoise_report *report)
{
    State *s = aligned(state);
    const unsigned taken = s->taken;
    if (taken == s->published)
        return 0;
    ANTINOISE_FENCE();
    copy_in_order(report, &s->queue[taken % s->queue_length], sizeof *report);
    ANTINOISE_FENCE();
    s->taken = (taken + 1) % (2 * s->queue_length);
    return 1;
}

static int all_numbers(const float *values, size_t count)
{
    for (size_t i = 0; values && i < count; i++)
        if (!within(values[i], (float)LARGEST_VALUE))
            return 0;
    return values != NULL;
}

static int is_amount(float value)
{
    return within(value, (float)(LARGEST_VALUE * LARGEST_VALUE)) && value >= 0;
}

static int is_sound(const antinoise_command *c)
{
    return c && c->fade >= 0
        && (!(c->set & ANTINOISE_SET_INDEX) || (c->index >= 0 && c->index < ANTINOISE_FILTERS))
        && (!(c->set & ANTINOISE_SET_FILTER) || all_numbers(c->filter, WEIGHTS))
        && (!(c->set & ANTINOISE_SET_SECONDARY) || all_numbers(c->secondary, MODEL))
        && (!(c->set & ANTINOISE_SET_GAIN) || is_amount(c->gain))
        && (!(c->set & ANTINOISE_SET_STEP_SIZE) || is_amount(c->step_size))
        && (!(c->set & ANTINOISE_SET_OFF_GAIN) || is_amount(c->off_gain))
        && (!(c->set & ANTINOISE_SET_BYSTANDER_POWER) || is_amount(c->bystander_power));
}

int antinoise_send_command(void *state, const antinoise_command *command)
{
    State *s = aligned(state);
    if (!is_sound(command))
        return ANTINOISE_REFUSED;
    if (s->waiting)
        return ANTINOISE_BUSY;
    ANTINOISE_FENCE();
    copy_in_order(&s->command, command, sizeof *command);
    if (command->set & ANTINOISE_SET_INDEX)
        copy_in_order(s->next_filter, BANK + (size_t)command->index * WEIGHTS, sizeof s->next_filter);
    else if (command->set & ANTINOISE_SET_FILTER)
        copy_in_order(s->next_filter, command->filter, sizeof s->next_filter);
    if (command->set & ANTINOISE_SET_SECONDARY) {
        double scale = 0;
        for (size_t i = 0; i < MODEL; i++)
            scale += REGULARISER * L * (double)command->secondary[i] * (double)command->secondary[i];
        copy_in_order(s->next_secondary, command->secondary, sizeof s->next_secondary);
        copy_in_order(&s->next_regulariser_scale, &scale, sizeof scale);
    }
    ANTINOISE_FENCE();
    s->waiting = 1;
    return ANTINOISE_SENT;
}

/* The fade starts from what sounds now, even in the middle of another. */
static void start_fade(State *s, const antinoise_command *c)
{
    const float leaving = (float)s->fade_left * s->fade_slope;
    for (size_t i = 0; i < WEIGHTS; i++)
        s->fading[i] *= leaving;
    if (c->set & (ANTINOISE_SET_INDEX | ANTINOISE_SET_FILTER)) {
        for (size_t i = 0; i < WEIGHTS; i++) {
            s->fading[i] += s->weights[i] - s->next_filter[i];
            s->weights[i] = s->next_filter[i];
        }
        s->shrinking = 0;
    }
    const float sounding = s->gain - leaving * s->gain_change;
    if (c->set & ANTINOISE_SET_GAIN)
        s->gain = c->gain;
    s->gain_change = s->gain - sounding;
    s->fade_left = c->fade;
    s->fade_slope = 1 / (float)LARGER(c->fade, 1);
}

/* Carry out the command that waits, between two samples. The delay lines are kept. */
static void obey(State *s)
{
    ANTINOISE_FENCE();
    const antinoise_command *c = &s->command;
    if (c->set & (ANTINOISE_SET_INDEX | ANTINOISE_SET_FILTER | ANTINOISE_SET_GAIN))
        start_fade(s, c);
    if (c->set & ANTINOISE_SET_STEP_SIZE)
        s->step_size = (double)c->step_size;
    if (c->set & ANTINOISE_SET_OFF_GAIN)
        s->guard.off_gain = (double)c->off_gain;
    if (c->set & ANTINOISE_SET_BYSTANDER_POWER) {
        s->guard.heard_off = LARGER(s->guard.heard_off, (double)c->bystander_power);
        s->guard.strikes = s->guard.hold_left = s->guard.probation_left = 0;
        s->guard.recovery = RECOVERY * s->guard.fast;
    }
    if (c->set & ANTINOISE_SET_SECONDARY) {
        copy(s->secondary, s->next_secondary, MODEL);
        s->regulariser_scale = s->next_regulariser_scale;
    }
    ANTINOISE_FENCE();
    s->waiting = 0;
}

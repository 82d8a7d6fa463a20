/* ---- The state: J references, K speakers, M microphones, L taps ---- */

#define WEIGHTS ((size_t)K * J * L)
#define MODEL_TAPS ANTINOISE_SECONDARY_TAPS
#define MODEL ((size_t)M * K * MODEL_TAPS)
#define HISTORY (L + (MODEL_TAPS > L ? MODEL_TAPS - L : 0))
#define CACHE_LINE 64

typedef struct {
    float weights[WEIGHTS]; /* w, [K][J][L] */
    float fading[WEIGHTS]; /* the filter that is leaving, minus w */
    float next_filter[WEIGHTS]; /* of the command that waits */
    float secondary[MODEL]; /* the model of the secondary path, [M][K][MODEL_TAPS] */
    float next_secondary[MODEL];

    /* Delay lines of x, of r and of y. */
    float references[J][2 * HISTORY];
    float filtered[K * J][M * 2 * L];
    float drives[K][2 * LARGER(FEEDBACK_TAPS, 1)];
    size_t reference_cursor, filtered_cursor, drive_cursor;

    Guard guard;
    double drive_power; /* of the last sample */
    double offsets[J + M]; /* each sensor's DC offset */
    float bass[K]; /* each drive's slowest part, which a duck lets down gently */
    int listening; /* a drive has gone out, and its error has not come back */
    int shrinking; /* the guard has asked for a smaller filter */
    unsigned long bad_samples, clipped_samples;

    /* The update's step and denominator. */
    double step_size, loudness, power, fresh_power, regulariser, regulariser_scale;

    /* A change of filter and of output gain under way. */
    long fade_left;
    float fade_slope, gain, gain_change;

    /* Up. The two counts run modulo twice the queue's length, so that full differs from empty. */
    antinoise_report *queue, *filling;
    unsigned queue_length;
    volatile unsigned published, taken;
    size_t logged;
    unsigned long hop;

    /* Down. The sender owns the command while `waiting` is 0, and the sample loop while it is 1. */
    antinoise_command command;
    double next_regulariser_scale;
    volatile unsigned waiting;
} State;

typedef char state_fits_its_stated_size[sizeof(State) + CACHE_LINE <= ANTINOISE_STATE_BYTES ? 1 : -1];

static State *aligned(void *memory)
{
    return (void *)((char *)memory + (CACHE_LINE - (uintptr_t)memory % CACHE_LINE) % CACHE_LINE);
}

size_t antinoise_size(void)
{
    return sizeof(State) + CACHE_LINE;
}

void antinoise_init(void *state)
{
    State *s = aligned(state);
    for (size_t i = 0; i < sizeof *s; i++)
        ((char *)s)[i] = 0;
    copy(s->weights, START, WEIGHTS);
    copy(s->secondary, SECONDARY, MODEL);
    s->guard = GUARD_AT_START;
    s->step_size = STEP_SIZE;
    s->regulariser_scale = REGULARISER_SCALE;
    s->gain = 1;
    s->queue = s->filling = NULL;
}

/* ---- The control law: y = w . x, and w += mu e r / (beta + r . r), where r is x through the model ---- */

/* Zero in place of a sample that is no number; otherwise the sample less its sensor's offset. */
static float clean(State *s, size_t sensor, float sample, double offset_rate)
{
    if (!within(sample, (float)LARGEST_VALUE)) {
        s->bad_samples++;
        return 0;
    }
    const double centred = (double)sample - s->offsets[sensor];
    s->offsets[sensor] += offset_rate * centred;
    return (float)centred;
}

/* Store the references, less what the speakers leak into them. */
static void take_references(State *s, const float *x)
{
    s->reference_cursor = advance(s->reference_cursor, HISTORY);
    s->loudness = 0;
    for (size_t j = 0; j < J; j++) {
        float sample = x[j];
#if FEEDBACK_TAPS
        for (size_t k = 0; k < K; k++)
            sample += dot(FEEDBACK + (j * K + k) * FEEDBACK_TAPS, s->drives[k] + s->drive_cursor, FEEDBACK_TAPS);
#endif
        sample = clean(s, j, sample, s->guard.reference_offset_rate);
        push(s->references[j], s->reference_cursor, HISTORY, sample);
        s->loudness += (double)sample * (double)sample;
        if (s->filling)
            s->filling->reference[j][s->logged] = sample;
    }
    next_offset_rate(&s->guard, &s->guard.reference_offset_rate, &s->guard.reference_level, s->loudness);
}

/* Store r, and keep r . r. */
static void filter_references(State *s)
{
    const size_t now = s->filtered_cursor = advance(s->filtered_cursor, L);
    double arriving = 0, leaving = 0;
    for (size_t k = 0; k < K; k++)
        for (size_t j = 0; j < J; j++)
            for (size_t m = 0; m < M; m++) {
                const float *path = s->secondary + (m * K + k) * MODEL_TAPS;
                const float r = dot(path, s->references[j] + s->reference_cursor, MODEL_TAPS);
                float *line = s->filtered[k * J + j] + m * 2 * L;
                arriving += (double)r * (double)r;
                leaving += (double)line[now] * (double)line[now];
                push(line, now, L, r);
            }
    s->power += arriving - leaving;
    s->fresh_power += arriving;
    if (now == 0) { /* summed afresh every L samples, so that a loud past leaves no rounding error */
        s->power = s->fresh_power;
        s->fresh_power = 0;
    }
}

static void speak(State *s, float *y)
{
    const float leaving = s->fade_left > 0 ? (float)--s->fade_left * s->fade_slope : 0;
    const float duck = (float)s->guard.duck, gain = (s->gain - leaving * s->gain_change) * duck;
    s->drive_cursor = advance(s->drive_cursor, LARGER(FEEDBACK_TAPS, 1));
    s->drive_power = 0;
    for (size_t k = 0; k < K; k++) {
        float drive = 0;
        for (size_t j = 0; j < J; j++) {
            const float *x = s->references[j] + s->reference_cursor;
            drive += dot(s->weights + (k * J + j) * L, x, L);
            if (s->fade_left > 0)
                drive += leaving * dot(s->fading + (k * J + j) * L, x, L);
        }
        drive *= gain;
        if (within(drive, (float)LARGEST_VALUE)) {
            /* A drive can be huge where the speaker is all but mute, and cutting that off would thump. */
            s->bass[k] += (float)s->guard.bass_rate * (drive - s->bass[k]);
            drive += (1 - duck) * s->bass[k];
        }
        if (!within(drive, (float)DRIVE_LIMIT)) {
            s->clipped_samples++;
            drive = within(drive, (float)LARGEST_VALUE) ? (float)(drive > 0 ? DRIVE_LIMIT : -DRIVE_LIMIT) : 0;
        }
        push(s->drives[k], s->drive_cursor, LARGER(FEEDBACK_TAPS, 1), drive);
        if (s->filling)
            s->filling->drive[k][s->logged] = drive;
        s->drive_power += (double)drive * (double)drive;
        y[k] = drive;
    }
}

/* Take the errors that followed the last drive. */
static void hear(State *s, const float *e)
{
    /* Beta follows the reference's recent peak, so that the level drops out of the result. */
    s->regulariser = LARGER(s->regulariser * REGULARISER_DECAY, s->regulariser_scale * s->loudness);
    double step = s->guard.duck == 1 ? s->step_size : 0, error_power = 0;
#if NORMALISED
    step /= LARGER(s->power, 0.0) + s->regulariser + LEAST_POWER;
#endif
    float gains[M];
    for (size_t m = 0; m < M; m++) {
        const float error = clean(s, J + m, e[m], s->guard.error_offset_rate);
        error_power += (double)error * (double)error;
        gains[m] = (float)step * error;
        if (s->filling)
            s->filling->error[m][s->logged] = error;
    }
    if (step > 0)
        for (size_t kj = 0; kj < K * J; kj++)
            add_rows(s->weights + kj * L, s->filtered[kj] + s->filtered_cursor, gains);
    next_offset_rate(&s->guard, &s->guard.error_offset_rate, &s->guard.error_level, error_power);
    if (watch(&s->guard, s->loudness, error_power, s->drive_power)) {
        s->step_size *= STEP_CUT;
        s->shrinking = 1;
    }
    if (s->shrinking && s->guard.duck == 0) { /* after a strike, once it cannot click */
        s->shrinking = 0;
        for (size_t i = 0; i < WEIGHTS; i++)
            s->weights[i] *= (float)FILTER_CUT;
    }
}

void antinoise_step(void *state, const float *x, const float *e, float *y)
{
    State *s = aligned(state);
    if (s->listening) {
        hear(s, e);
        if (++s->logged == ANTINOISE_HOP)
            finish_report(s);
    }
    if (s->logged == 0)
        start_report(s);
    if (s->waiting)
        obey(s);
    take_references(s, x);
    speak(s, y);
    filter_references(s);
    s->listening = 1;
}

/* ---- The guard: duck the drive within a millisecond or two when the error runs away ----
 *
 * It holds the error against what the reference says it would be with control off, and against what
 * it really heard while the drive was down. A further duck soon after is a strike.
 */

/* An offset is a running mean in which each sample counts inversely to the level at the time. So it is
 * found soon, as 1 / n, and a loud passage leaves nothing behind in the quiet that follows. */
static void next_offset_rate(const Guard *g, double *rate, double *level, double power)
{
    const double new_level = LARGER(*level * g->level_release, power);
    const double share = *rate * (*level > 0 ? *level : new_level);
    const double next = new_level > 0 ? share / (share + (1 - g->usual_offset_rate) * new_level) : *rate;
    *rate = SMALLER(LARGER(next, LEAST_OFFSET_SHARE * g->usual_offset_rate), g->most_offset_rate);
    *level = new_level;
}

static void follow_reference(Guard *g, double power, int unheard)
{
    g->reference_fast += g->fast * (power - g->reference_fast);
    g->reference_slow += g->slow * (power - g->reference_slow);
    if (g->hold_left > 0)
        return;
    g->reference_peak *= g->peak_release;
    const int ordinary = g->error_fast < LARGER(g->off_gain * g->reference_peak, g->heard_off);
    if (unheard || g->error_fast <= QUIET * g->heard_off || (g->duck < 0.5 && g->ducks == 0))
        g->reference_peak = LARGER(g->reference_peak, g->reference_fast);
    else if (ordinary && g->reference_fast > g->reference_peak) /* a howl must not excuse itself */
        g->reference_peak *= g->peak_growth;
}

/* One sample of a duck: first wait for our own sound to die down, then listen. */
static void hold(Guard *g)
{
    g->hold_left--;
    g->duck = LARGER(g->duck - g->descent, 0.0);
    if (g->hold_left < g->hold_listening)
        g->heard_ducked = LARGER(g->heard_ducked, g->error_fast);
    else
        g->heard_on = LARGER(g->heard_on, g->error_fast);
    if (g->hold_left == g->hold_listening) /* forget the smoothing's memory of our own sound */
        g->error_fast = g->error_slow = g->reference_fast = 0;
    if (g->hold_left == 0) {
        g->heard_off = LARGER(g->heard_off, g->heard_ducked);
        g->reference_peak = SMALLER(g->reference_peak, CREST * g->reference_fast);
        if (g->strikes >= FAULT_STRIKES && g->reference_fast > 0) /* a long listen outweighs belief */
            g->off_gain = SMALLER(g->off_gain, g->heard_ducked / (2 * g->reference_fast));
        if (g->heard_ducked < QUIET * g->heard_on)
            g->recovery /= 2; /* it may well have been our doing */
        else
            g->heard_off = LARGER(g->heard_off, g->heard_on / 2);
    }
}

static int trip(Guard *g)
{
    if (g->probation_left > 0)
        g->strikes = SMALLER(g->strikes + (g->heard_ducked < QUIET * g->heard_on ? 2 : 1), MOST_STRIKES);
    const int faulty = g->strikes >= FAULT_STRIKES;
    const long patience = faulty ? 1L << (g->strikes - 1) : 1;
    if (faulty)
        g->heard_off = 0; /* short ducks may have heard our own echo */
    g->ducks++;
    g->heard_on = g->error_fast;
    g->heard_ducked = 0;
    /* If the reference has risen too it may be a howl, which picks a resonance and so rings on. */
    const long settling = g->settling * (g->reference_fast > 2 * g->reference_peak ? HOWL_SETTLING : 1);
    g->hold_left = patience * (settling + g->listening);
    g->hold_listening = LARGER(g->listening, g->hold_left - 3 * settling);
    g->recovery = RECOVERY * g->fast / (double)patience;
    g->probation_left = patience * g->probation;
    return faulty;
}

/* Take one sample's powers, summed over channels, and set `duck`. True if the filter must shrink. */
static int watch(Guard *g, double reference_power, double error_power, double drive_power)
{
    g->error_fast += g->fast * (error_power - g->error_fast);
    g->error_slow += g->slow * (error_power - g->error_slow);
    g->drive_peak = LARGER(g->drive_peak * (1 - g->slow), drive_power);
    const int unheard = MOST_MISMATCH * g->speaker_gain * g->drive_peak < LARGER(g->error_fast, error_power)
        || (g->duck < FAINT && g->ducks == 0);
    if (unheard)
        g->heard_off = LARGER(g->heard_off, g->error_fast);
    follow_reference(g, reference_power, unheard);
    if (g->hold_left > 0) {
        hold(g);
        return 0;
    }

    if (g->heard_off > CREST * g->error_slow)
        g->heard_off *= g->heard_release;
    const double expected = PEAK_SHORTFALL * g->off_gain * g->reference_peak;
    const int spike =
        error_power > SAMPLE_MARGIN * LARGER(expected, CREST * g->heard_off) && g->error_fast > expected;
    const int surge = g->error_fast > FAST_MARGIN * LARGER(expected, g->heard_off);
    const double usual = g->off_gain * SMALLER(g->reference_slow, g->reference_peak);
    const int swell = g->error_slow > SLOW_MARGIN * LARGER(usual, g->heard_off / CREST);
    if ((spike || surge || swell) && !unheard) {
        /* A sharp edge on the drive is a click, so only an emergency gets one. */
        g->descent = g->fast * (spike || g->probation_left > 0 ? 4 : 0.7);
        return trip(g);
    }
    g->duck = SMALLER(g->duck + g->recovery, 1.0);
    if (g->duck == 1 && g->probation_left > 0 && --g->probation_left == 0)
        g->strikes = 0;
    return 0;
}

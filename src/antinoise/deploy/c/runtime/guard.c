/* ---- The guard: duck the drive within a millisecond or two when the error runs away ----
 *
 * It holds the error against what the reference says it would be with control off, and against what
 * it really heard the last time it ducked. A further duck soon after is a strike.
 */

/* The next sample's rate. It falls as 1 / n, so that an offset is found soon and then left alone. */
static double slower(const Guard *g, double offset_rate)
{
    return LARGER(offset_rate - offset_rate * offset_rate, g->least_offset_rate);
}

/* Take one sample's powers, summed over channels, and set `duck`. True if the filter must shrink. */
static int watch(Guard *g, double reference_power, double error_power)
{
    g->error_fast += g->fast * (error_power - g->error_fast);
    g->error_slow += g->slow * (error_power - g->error_slow);
    g->reference_fast += g->fast * (reference_power - g->reference_fast);
    g->reference_slow += g->slow * (reference_power - g->reference_slow);
    const int undriven = (g->hold_left > 0 && g->hold_left <= g->listening) || (g->duck < 0.5 && g->ducks == 0);
    if (undriven || g->error_fast <= LARGER(CANCELLING * g->off_gain * g->reference_fast, g->heard_off)) {
        /* A sudden onset has a click in it, which off_gain does not allow for. */
        const int onset = g->duck == 1 && g->probation_left == 0 && g->reference_fast > ONSET * g->reference_slow;
        g->reference_peak = LARGER(g->reference_peak * g->peak_release, g->reference_fast * (onset ? CREST : 1));
    } else if (g->reference_fast > g->reference_peak) {
        /* In a howl the reference grows with the error, and must not be allowed to excuse it. */
        g->reference_peak *= g->peak_growth;
    }

    if (g->hold_left > 0) {
        g->hold_left--;
        g->duck = LARGER(g->duck - 4 * g->fast, 0.0);
        if (g->hold_left < g->listening)
            g->heard_off = LARGER(g->heard_off, g->error_fast);
        else
            g->heard_on = LARGER(g->heard_on, g->error_fast);
        if (g->hold_left == g->listening) /* what is heard now must not be the smoothing's memory */
            g->error_fast = g->reference_fast = 0;
        if (g->hold_left == 0 && g->heard_off < QUIET * g->heard_on) /* it may well have been our doing */
            g->recovery /= 4;
        return 0;
    }

    if (g->heard_off > CREST * g->error_slow)
        g->heard_off *= g->heard_release;
    const double expected = LARGER(g->off_gain * g->reference_peak, g->heard_off);
    const int spike = g->error_fast > FAST_MARGIN * expected || error_power > SAMPLE_MARGIN * expected;
    const int swell = g->error_slow > SLOW_MARGIN * LARGER(g->off_gain * g->reference_slow, g->heard_off);
    if (!(spike || swell)) {
        g->duck = SMALLER(g->duck + g->recovery, 1.0);
        if (g->duck == 1 && g->probation_left > 0 && --g->probation_left == 0)
            g->strikes = 0;
        return 0;
    }

    if (g->probation_left > 0)
        g->strikes = SMALLER(g->strikes + (g->heard_off < QUIET * g->heard_on ? 2 : 1), MOST_STRIKES);
    const int faulty = g->strikes >= FAULT_STRIKES;
    const long patience = faulty ? 1L << (g->strikes - 1) : 1;
    g->ducks++;
    g->heard_on = g->error_fast;
    g->heard_off = g->error_slow = 0;
    g->hold_left = patience * (g->settling + g->listening);
    g->recovery = 1 / (double)(patience * g->listening);
    g->probation_left = patience * g->probation;
    return faulty;
}

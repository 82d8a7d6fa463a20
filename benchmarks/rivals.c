/* C to race against: a plain closed-loop FxNLMS, and a driver for the exported controller. */
#include <stdlib.h>
#include "antinoise.h"

static float filter(const float *restrict reversed, int taps, const float *restrict newest) {
    float out = 0;
    for (int i = 0; i < taps; i++) out += reversed[i] * newest[i + 1 - taps];
    return out;
}

/* x, r and y point at sample 0, with zeros before it. The sizes are compile-time constants. */
void plain_loop(int count, const float *x, const float *primary, const float *secondary, float *r, float *y,
                float *e) {
    _Alignas(64) float w[TAPS] = {0};
    double energy = 1e-6;
    for (int n = 0; n < count; n++) {
        y[n] = filter(w, TAPS, x + n);
        e[n] = filter(primary, PRIMARY_TAPS, x + n) - filter(secondary, SECONDARY_TAPS, y + n);
        r[n] = filter(secondary, SECONDARY_TAPS, x + n);
        energy += (double)r[n] * r[n] - (double)r[n - TAPS] * r[n - TAPS];
        const float step = 0.002 * e[n] / energy, *oldest = r + n + 1 - TAPS;
        for (int i = 0; i < TAPS; i++) w[i] += step * oldest[i];
    }
}

void exported(int count, const float *x, const float *e, float *y) {
    void *state = malloc(antinoise_size());
    antinoise_init(state);
    for (int n = 0; n < count; n++) antinoise_step(state, x + n, e + n, y + n);
    free(state);
}

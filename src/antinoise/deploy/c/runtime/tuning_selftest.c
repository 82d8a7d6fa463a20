/* Runs the bare filters on stored inputs, and compares each drive with Python's. Exits with 0 if they agree.
 *
 *     cc -std=c99 -O2 antinoise.c selftest/antinoise_selftest.c -lm -o check && ./check
 */
#include <stdio.h>

#include "../antinoise.h"
#include "antinoise_vectors.h"

int main(void)
{
    static antinoise_state state;
    static float y[SAMPLES];
    int wrong = 0;

    antinoise_init(&state);
    antinoise_bypass_limiter(&state);
    antinoise_process(&state, REFERENCE, ERROR, MUSIC, y, SAMPLES);
    for (int n = 0; n < SAMPLES; n++)
        wrong += !(DRIVE[n] - (float)TOLERANCE <= y[n] && y[n] <= DRIVE[n] + (float)TOLERANCE);
    printf("%s: %d of %d drives differ from Python's.\n", wrong ? "FAILED" : "Passed", wrong, SAMPLES);
    return wrong != 0;
}

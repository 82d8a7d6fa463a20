/* One thread steps a closed loop, while the other works, sends commands and takes reports. */
#define _XOPEN_SOURCE 700
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

#include "antinoise.h"

static antinoise_state state;
static antinoise_report queue[2], report;
static int over;

static void *audio(void *unused)
{
    float x = 0, e = 0, y = 0;
    while (!__atomic_load_n(&over, __ATOMIC_RELAXED)) {
        e = 0.5f * x - y;
        x = (float)(rand() % 2001 - 1000) / 1e4f;
        antinoise_step(&state, &x, &e, &y);
        sched_yield();
    }
    return unused;
}

int main(void)
{
    const antinoise_command command = {.set = ANTINOISE_SET_GAIN, .gain = 1};
    long slices = 0, commands = 0, reports = 0;
    pthread_t thread;
    antinoise_init(&state);
    antinoise_attach(&state, queue, 2);
    pthread_create(&thread, NULL, audio, NULL);
    while (slices < 300 || commands < 10 || reports < 30) {
        slices += antinoise_work(&state);
        if (antinoise_take_report(&state, &report)) {
            reports++;
            commands += antinoise_send_command(&state, &command) == ANTINOISE_SENT;
        }
    }
    __atomic_store_n(&over, 1, __ATOMIC_RELAXED);
    pthread_join(thread, NULL);
    return printf("%ld %ld %ld\n", slices, commands, reports) < 0;
}

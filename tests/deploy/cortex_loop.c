/* A closed loop on QEMU's Cortex-M7 board. It prints the error's power over the noise's in millionths, the
 * instructions of the longest step, of the longest slice of work and of the busiest hop, and the stack's depth. */
#include <stdint.h>
#include <stdio.h>

#include "antinoise.h"
#include "paths.h"

#define WORD(address) (*(volatile uint32_t *)(address))
#define STACK_TOP 0x20010000u
#define PAINT 0xA5A5A5A5u
enum { HOPS = 40, SAMPLES = HOPS * ANTINOISE_HOP, INSTRUCTIONS_A_TICK = 40 };

static antinoise_state state;
static float noise[PATH_TAPS + SAMPLES], drive[PATH_TAPS + SAMPLES];

static void semihost(uint32_t operation, const void *block)
{
    __asm__ volatile("mov r0, %0\n mov r1, %1\n bkpt 0xAB" : : "r"(operation), "r"(block) : "r0", "r1", "memory");
}

/* Since the last call. The timer counts down, in 24 bits. */
static unsigned long instructions(void)
{
    static uint32_t last;
    const uint32_t before = last;
    last = WORD(0xE000E018);
    return INSTRUCTIONS_A_TICK * ((before - last) & 0xFFFFFF);
}

static void keep_most(unsigned long *most, unsigned long value) { *most = value > *most ? value : *most; }

static __attribute__((noinline)) void close_the_loop(void)
{
    static char text[96];
    unsigned long step = 0, slice = 0, hop = 0, depth = 8192;
    uint32_t seed = 1;
    float e = 0, on = 0, off = 0;
    antinoise_init(&state);
    for (uint32_t at = STACK_TOP - depth; at < STACK_TOP - 256; at += 4)
        WORD(at) = PAINT;
    for (int n = PATH_TAPS; n < PATH_TAPS + SAMPLES; n++) {
        unsigned long work = 0;
        float d = 0, sound = 0;
        seed = 1664525 * seed + 1013904223;
        noise[n] = 0.8f * noise[n - 1] + (float)(int32_t)seed / 2e10f;
        instructions();
        antinoise_step(&state, &noise[n], &e, &drive[n]);
        keep_most(&step, instructions());
        while (antinoise_work(&state)) {
            const unsigned long spent = instructions();
            keep_most(&slice, spent);
            keep_most(&hop, work += spent);
        }
        for (int i = 0; i < PATH_TAPS; i++) {
            d += PRIMARY[i] * noise[n - i];
            sound += SECONDARY[i] * drive[n - i];
        }
        e = d - sound;
        if (n > 3 * SAMPLES / 4)
            on += e * e, off += d * d;
    }
    while (WORD(STACK_TOP - depth) == PAINT)
        depth -= 4;
    sniprintf(text, sizeof text, "%lu %lu %lu %lu %lu\n", (unsigned long)(1e6f * on / off), step, slice, hop, depth);
    semihost(4, text);
}

void start(void)
{
    WORD(0xE000ED88) = 0xF00000; /* switch the floating-point unit on */
    WORD(0xE000E014) = 0xFFFFFF; /* and the timer */
    WORD(0xE000E010) = 5;
    close_the_loop();
    semihost(0x18, (const void *)0x20026);
}

__attribute__((section(".start"), used)) static const struct {
    uint32_t stack;
    void (*reset)(void);
} vectors = {STACK_TOP, start};

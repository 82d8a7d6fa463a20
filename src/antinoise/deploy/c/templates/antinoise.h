/* The sample-rate half of an active noise controller, exported by antinoise. See antinoise.md. */
#ifndef ANTINOISE_H
#define ANTINOISE_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

{% for name, value in sizes.items() %}
#define ANTINOISE_{{ name }} {{ value }}
{% endfor %}

/* Bytes of state, at most ANTINOISE_STATE_BYTES. Any alignment will do. */
size_t antinoise_size(void);

/* Start, or start again. The state must then stay at its address. */
void antinoise_init(void *state);

/* One sample: the references x now, the errors e one sample ago, and the drives y.
 * Air adds, so SEND -y TO THE SPEAKERS. */
void antinoise_step(void *state, const float *x, const float *e, float *y);

/* ---- The two co-processor messages. A controller that has no co-processor needs none of this. ----
 *
 * antinoise_take_report and antinoise_send_command never wait, and antinoise_step may interrupt
 * them anywhere, so interrupts need not be masked. That assumes:
 *
 *   1. Each of the three is called from one context only.
 *   2. A load or a store of an `unsigned` cannot be split.
 *   3. Either all run on one core, and the other two never interrupt antinoise_step; or memory is
 *      coherent and ANTINOISE_FENCE() is a full memory barrier. Under GCC and Clang it is one;
 *      elsewhere it is empty until you define it.
 *
 * antinoise_init and antinoise_attach must not overlap any other call.
 */

/* Up, each hop. The columns of the three signals are simultaneous. */
typedef struct {
    unsigned long hop; /* from 0; a jump means that reports were lost */
    unsigned long bad_samples; /* inputs that were no number, and were ignored */
    unsigned long clipped_samples; /* drives held at the limit */
    unsigned long ducks; /* times that the guard turned the drive down */
    unsigned long strikes; /* for running away again soon after a duck; 0 once all is well */
    float reference[ANTINOISE_REFERENCES][ANTINOISE_HOP]; /* with any known feedback taken out */
    float error[ANTINOISE_MICROPHONES][ANTINOISE_HOP];
    float drive[ANTINOISE_SPEAKERS][ANTINOISE_HOP];
    float filter[ANTINOISE_SPEAKERS][ANTINOISE_REFERENCES][ANTINOISE_TAPS];
} antinoise_report;

/* Lend memory in which `count` reports can wait. With two, each must be taken within a hop. */
void antinoise_attach(void *state, antinoise_report *queue, unsigned count);

/* Copy the oldest waiting report and return 1, or return 0 if there is none. */
int antinoise_take_report(void *state, antinoise_report *report);

enum {
    ANTINOISE_SET_INDEX = 1,
    ANTINOISE_SET_FILTER = 2,
    ANTINOISE_SET_GAIN = 4,
    ANTINOISE_SET_STEP_SIZE = 8,
    ANTINOISE_SET_SECONDARY = 16,
    ANTINOISE_SET_OFF_GAIN = 32,
    ANTINOISE_SET_BYSTANDER_POWER = 64
};

/* Down, when there is news. What `set` does not name stays as it is. */
typedef struct {
    unsigned set; /* ANTINOISE_SET_ flags */
    long index; /* load this bank filter, from 0 ... */
    const float *filter; /* ... or this one, [SPEAKERS][REFERENCES][TAPS] */
    long fade; /* samples over which the filter and the gain change */
    float gain;
    float step_size;
    const float *secondary; /* a new model, [MICROPHONES][SPEAKERS][SECONDARY_TAPS] */
    float off_gain; /* for the guard: error power over reference power with control off */
    float bystander_power; /* for the guard: error peaks up to this are not our doing; ends a duck */
} antinoise_command;

enum {
    ANTINOISE_SENT = 0, /* copied whole; the next antinoise_step carries it out */
    ANTINOISE_BUSY = 1, /* the last command still waits; send this one again after a sample */
    ANTINOISE_REFUSED = 2 /* a value is out of range or no number; nothing changes */
};

int antinoise_send_command(void *state, const antinoise_command *command);

#ifdef __cplusplus
}
#endif

#endif

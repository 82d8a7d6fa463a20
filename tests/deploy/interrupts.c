/* Steps the controller from a timer's signal while the main line sends commands and takes reports.
 * Every filter sent has equal taps, so a torn message shows. */
#define _XOPEN_SOURCE 700
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>

#include "antinoise.h"

static unsigned char state[ANTINOISE_STATE_BYTES];
static antinoise_report queue[2], report;
static float filter[ANTINOISE_TAPS];
static volatile sig_atomic_t in_a_call, interrupted;

static void interrupt(int number)
{
    static float x = 1;
    float e = 0, y;
    (void)number;
    interrupted += in_a_call;
    for (int n = 0; n < ANTINOISE_HOP; n++, x = -x)
        antinoise_step(state, &x, &e, &y);
}

int main(void)
{
    struct sigaction action = {0};
    const struct itimerval timer = {{0, 200}, {0, 200}};
    antinoise_command command = {0};
    long reports = 0, changes = 0, sent = 0;
    float last = 0;
    unsigned long next_hop = 0;

    antinoise_init(state);
    antinoise_attach(state, queue, 2);
    action.sa_handler = interrupt;
    sigaction(SIGALRM, &action, NULL);
    setitimer(ITIMER_REAL, &timer, NULL);
    command.set = ANTINOISE_SET_FILTER;
    command.filter = filter;
    while (reports < 500 || interrupted < 500) {
        for (int i = 0; i < ANTINOISE_TAPS; i++)
            filter[i] = (float)(sent + 1);
        in_a_call = 1;
        sent += antinoise_send_command(state, &command) == ANTINOISE_SENT;
        const int taken = antinoise_take_report(state, &report);
        in_a_call = 0;
        if (!taken)
            continue;
        const float *taps = report.filter[0][0];
        for (int i = 0; i < ANTINOISE_TAPS; i++)
            if (taps[i] != taps[0] || taps[0] < last || report.hop < next_hop)
                return puts("a message was torn, or out of order"), 1;
        changes += taps[0] > last;
        last = taps[0];
        next_hop = report.hop + 1;
        reports++;
    }
    printf("%ld\n", changes);
    return 0;
}

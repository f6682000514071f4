/* Runs each shipped event detector on standard input, from a 96x64 sensor, and prints the flags. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "arcstar.h"
#include "evfast.h"
#include "evharris.h"
#include "silc.h"
#include "steady_events.h"

enum { COUNT = 30000 };

static char input[COUNT * sizeof(evfast_event)];

#define RUN(name, threshold) \
    { \
        static name##_event events[COUNT]; \
        static uint8_t flags[COUNT]; \
        void *state = malloc(name##_state_size(96, 64)); \
        memcpy(events, input, sizeof input); \
        if (!name##_reset(state, 96, 64, -1) || name##_reset(state, 96, 64, threshold) \
            || name##_process(state, events, COUNT, flags) != COUNT) \
            return 1; \
        fwrite(flags, 1, COUNT, stdout); \
        free(state); \
    }

int main(void)
{
    if (!fread(input, sizeof input, 1, stdin))
        return 1;
    RUN(arcstar, ARCSTAR_THRESHOLD)
    RUN(evfast, EVFAST_THRESHOLD)
    RUN(evharris, EVHARRIS_THRESHOLD)
    RUN(silc, SILC_THRESHOLD)
    RUN(steady_events, STEADY_EVENTS_THRESHOLD)
    return 0;
}

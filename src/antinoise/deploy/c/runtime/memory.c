typedef char state_fits[sizeof(antinoise_state) + 8 <= ANTINOISE_STATE_BYTES && INT_MAX >= 0x7FFFFFFF ? 1 : -1];

static antinoise_state *state_at(void *memory) { return (void *)((char *)memory + (0 - (uintptr_t)memory) % sizeof(void *)); }

size_t antinoise_size(void) { return sizeof(antinoise_state) + 8; }

void antinoise_init(void *state)
{
    antinoise_state *s = state_at(state);
    memset(s, 0, sizeof *s);
    set_up(s);
}

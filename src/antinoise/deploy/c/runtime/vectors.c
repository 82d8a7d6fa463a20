/* ---- Vector loops ---- */

/* Floats that the processor takes at once. Any other compiler or processor gets plain C99. */
#if defined(__GNUC__) && defined(__AVX512F__)
#define LANES 16
#elif defined(__GNUC__) && defined(__AVX__)
#define LANES 8
#elif defined(__GNUC__) && (defined(__SSE2__) || defined(__ARM_NEON))
#define LANES 4
#else
#define LANES 1
#endif

#if LANES > 1
typedef float Lanes __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
#else
typedef float Lanes;
#endif

#if defined(__GNUC__) && __GNUC__ >= 8
#define UNROLLED _Pragma("GCC unroll 8")
#else
#define UNROLLED
#endif

#define LOAD(at) (*(const Lanes *)(at))
#define LARGER(a, b) ((a) > (b) ? (a) : (b))
#define SMALLER(a, b) ((a) < (b) ? (a) : (b))

/* Four sums, so that no addition waits for the one before it. */
static inline float dot(const float *a, const float *b, size_t count)
{
    const size_t fours = count - count % (4 * LANES), whole = count - count % LANES;
    Lanes s0 = {0}, s1 = {0}, s2 = {0}, s3 = {0};
    for (size_t i = 0; i < fours; i += 4 * LANES) {
        s0 += LOAD(a + i) * LOAD(b + i);
        s1 += LOAD(a + i + LANES) * LOAD(b + i + LANES);
        s2 += LOAD(a + i + 2 * LANES) * LOAD(b + i + 2 * LANES);
        s3 += LOAD(a + i + 3 * LANES) * LOAD(b + i + 3 * LANES);
    }
    for (size_t i = fours; i < whole; i += LANES)
        s0 += LOAD(a + i) * LOAD(b + i);
    const union {
        Lanes all;
        float each[LANES];
    } sums = {(s0 + s1) + (s2 + s3)};
    float total = 0;
    for (size_t lane = 0; lane < LANES; lane++)
        total += sums.each[lane];
    for (size_t i = whole; i < count; i++)
        total += a[i] * b[i];
    return total;
}

/* w += gains[m] rows[m], over M rows that start 2 L apart, in one pass over w. */
static inline void add_rows(float *restrict w, const float *restrict rows, const float *restrict gains)
{
    UNROLLED
    for (size_t i = 0; i + LANES <= L; i += LANES) {
        Lanes sum = LOAD(w + i);
        UNROLLED
        for (size_t m = 0; m < M; m++)
            sum += gains[m] * LOAD(rows + m * 2 * L + i);
        *(Lanes *)(w + i) = sum;
    }
    for (size_t i = L - L % LANES; i < L; i++)
        for (size_t m = 0; m < M; m++)
            w[i] += gains[m] * rows[m * 2 * L + i];
}

static inline void copy(float *restrict to, const float *restrict from, size_t count)
{
    for (size_t i = 0; i < count; i++)
        to[i] = from[i];
}

/* A delay line holds each sample twice, so that its history always lies in one piece, newest first,
 * from its cursor on. */
static inline size_t advance(size_t cursor, size_t length)
{
    return (cursor ? cursor : length) - 1;
}

static inline void push(float *line, size_t cursor, size_t length, float sample)
{
    line[cursor] = line[cursor + length] = sample;
}

/* Whether |value| <= most. It reads the bits, so that -ffast-math cannot assume NaN away. */
static inline int within(float value, float most)
{
    const union {
        float number;
        uint32_t bits;
    } a = {value}, b = {most};
    return (a.bits & 0x7FFFFFFFu) <= b.bits;
}

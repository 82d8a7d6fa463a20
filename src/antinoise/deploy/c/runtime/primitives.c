/* A matrix: `count` rows of `length` floats, one after another. */
static inline float *row_of(Rows rows, int row) { return rows.values + row * rows.length; }

static inline Rows rows_of(Rows rows, int start, int stop)
{
    return (Rows){rows.values + start * rows.length, (stop < rows.count ? stop : rows.count) - start, rows.length};
}

static inline int min_int(int a, int b) { return b < a ? b : a; }

static inline int max_int(int a, int b) { return b > a ? b : a; }

static inline float min_float(float a, float b) { return b < a ? b : a; }

static inline float max_float(float a, float b) { return b > a ? b : a; }

static inline float squared(float a) { return a * a; }

/* Python's division and remainder, which round down. */
static inline int modulo(int a, int b) { return a % b != 0 && (a < 0) != (b < 0) ? a % b + b : a % b; }

static inline int floor_divide(int a, int b) { return a / b - (a % b != 0 && (a < 0) != (b < 0)); }

/* Whether |value| <= most. It reads the bits, so that -ffast-math cannot assume NaN away. */
static inline bool within(float value, float most)
{
    const union {
        float number;
        uint32_t bits;
    } a = {value}, b = {most};
    return (a.bits & 0x7FFFFFFFu) <= b.bits;
}

/* Most of the time goes into the loops that follow. To use a library's, such as CMSIS-DSP's, define
 * ANTINOISE_DOT(a, b, count) or ANTINOISE_ADD_SCALED(out, scale, values, count). */
#if defined(__GNUC__) && defined(__AVX__)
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
#define LANE(values, i) (*(Lanes *)((values) + (i) * LANES))
/* A Cortex-M loads eight floats in one instruction, which compilers never ask of it. */
#if defined(__GNUC__) && defined(__arm__) && defined(__ARM_FEATURE_FMA) && defined(__ARM_FP) && LANES == 1
#define LOAD_EIGHT_AND_EIGHT(step) "vldmia %[a]" step ", {s0-s7}\n vldmia %[b]!, {s8-s15}\n"
#define SIXTEEN_REGISTERS "s0", "s1", "s2", "s3", "s4", "s5", "s6", "s7", "s8", "s9", "s10", "s11", "s12", "s13", "s14", "s15"
#endif

static inline float dot(float *a, float *b, int count)
{
#ifdef ANTINOISE_DOT
    return ANTINOISE_DOT(a, b, count);
#else
    Lanes s0 = {0}, s1 = {0}, s2 = {0}, s3 = {0}; /* four sums, so that no addition waits for the last */
#ifdef SIXTEEN_REGISTERS
    _Pragma("GCC unroll 8") for (; count >= 8; count -= 8)
        __asm__(LOAD_EIGHT_AND_EIGHT("!")
                "vfma.f32 %0, s0, s8\n vfma.f32 %1, s1, s9\n vfma.f32 %2, s2, s10\n vfma.f32 %3, s3, s11\n"
                "vfma.f32 %0, s4, s12\n vfma.f32 %1, s5, s13\n vfma.f32 %2, s6, s14\n vfma.f32 %3, s7, s15"
                : "+t"(s0), "+t"(s1), "+t"(s2), "+t"(s3), [a] "+r"(a), [b] "+r"(b) : : SIXTEEN_REGISTERS, "memory");
#endif
    for (; count >= 4 * LANES; count -= 4 * LANES, a += 4 * LANES, b += 4 * LANES) {
        s0 += LANE(a, 0) * LANE(b, 0);
        s1 += LANE(a, 1) * LANE(b, 1);
        s2 += LANE(a, 2) * LANE(b, 2);
        s3 += LANE(a, 3) * LANE(b, 3);
    }
    const union {
        Lanes all;
        float each[LANES];
    } sums = {(s0 + s1) + (s2 + s3)};
    float total = 0;
    for (int i = 0; i < LANES; i++)
        total += sums.each[i];
    for (int i = 0; i < count; i++)
        total += a[i] * b[i];
    return total;
#endif
}

/* For each value: out `sign` scale * value. On a Cortex-M, `instruction` does the same. */
#ifdef SIXTEEN_REGISTERS
#define EIGHT_AT_A_TIME(instruction) \
    _Pragma("GCC unroll 8") for (; count >= 8; count -= 8) \
        __asm__ volatile(LOAD_EIGHT_AND_EIGHT("") instruction " s0, s8, %2\n" instruction " s1, s9, %2\n" \
            instruction " s2, s10, %2\n" instruction " s3, s11, %2\n" instruction " s4, s12, %2\n" \
            instruction " s5, s13, %2\n" instruction " s6, s14, %2\n" instruction " s7, s15, %2\n" \
            "vstmia %[a]!, {s0-s7}" : [a] "+r"(out), [b] "+r"(values) : "t"(scale) : SIXTEEN_REGISTERS, "memory");
#else
#define EIGHT_AT_A_TIME(instruction)
#endif
#define SCALED(sign, instruction) \
    EIGHT_AT_A_TIME(instruction) \
    for (; count >= LANES; count -= LANES, out += LANES, values += LANES) \
        LANE(out, 0) sign scale * LANE(values, 0); \
    for (int i = 0; i < count; i++) \
        out[i] sign scale * values[i]
#ifndef ANTINOISE_ADD_SCALED
#define ANTINOISE_ADD_SCALED(out, scale, values, count) SCALED(+=, "vfma.f32")
#endif

static inline void add_scaled(float *out, float scale, float *values, int count) { ANTINOISE_ADD_SCALED(out, scale, values, count); }

static inline void set_scaled(float *out, float scale, float *values, int count) { SCALED(=, "vmul.f32"); }

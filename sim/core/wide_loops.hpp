#pragma once

// Marks a function to be compiled for AVX2 as well, and chosen by the CPU when the program starts.
// Its results must not depend on the width, so it may not sum over a loop.
#if defined(__x86_64__) && !defined(__clang__)
#define EPSIM_WIDE_LOOPS [[gnu::target_clones("avx2", "default")]]
#else
#define EPSIM_WIDE_LOOPS
#endif

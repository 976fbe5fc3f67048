// Chooses each slice's sampling probability so that counter reads stay within a CPU's budget. The
// BPF program and the unit tests both compile this file, so it is C as well as C++.
//
// Each read adds its cost / budget to the CPU's debt, which elapsed time pays off. While the debt
// grows so does the refill period, until the reads fit the budget. A slice takes p tokens from its
// key's bucket whether it is sampled or not, so p does not depend on earlier draws.
#pragma once

#include <linux/types.h>

enum {
  WEIGHT_ONE = 1 << 8,  // Fixed-point unit of weights and of the inverse budget.
  TOKEN_ONE = 1 << 20,  // Fixed-point unit of tokens and probabilities.
  MAX_TOKENS = 256,
  FULL_RATE_TOKENS = 16,  // With fewer, a slice is sampled with probability (tokens / 16)^4.
  BURST_ALLOWANCE_NS = 200 * 1000 * 1000,
  REFILL_PERIOD_DIVISOR = 64,
  // This many consecutive slices share one random number, so they tend to be sampled together.
  // Adjacent slices share a counter read, and all reads but the first have warm caches.
  SLICES_PER_DRAW = 8,
};

// One for each CPU. Each key on that CPU has a token bucket, which gains one token per period_ns.
struct overhead_limiter {
  __u64 debt_until_ns;  // The debt is this minus the present time.
  __u64 period_ns;      // 0 while the debt is under BURST_ALLOWANCE_NS.
  __u64 refill_rate;    // TOKEN_ONE * 2^32 / period_ns, which avoids a division at each switch.
  __u32 slice_count;
  __u32 random;
};

// `inverse_budget` is WEIGHT_ONE / the budget's fraction of a CPU, or 0 for no limit.
static inline void add_read_cost(struct overhead_limiter* limiter, __u64 now_ns, __u64 cost_ns,
                                 __u64 inverse_budget) {
  if (limiter->debt_until_ns < now_ns) limiter->debt_until_ns = now_ns;
  limiter->debt_until_ns += cost_ns * inverse_budget / WEIGHT_ONE;
  const __u64 debt_ns = limiter->debt_until_ns - now_ns;
  limiter->period_ns =
      debt_ns > BURST_ALLOWANCE_NS ? (debt_ns - BURST_ALLOWANCE_NS) / REFILL_PERIOD_DIVISOR : 0;
  if (limiter->period_ns) limiter->refill_rate = ((__u64)TOKEN_ONE << 32) / limiter->period_ns;
}

// Refills `tokens` for the `elapsed_ns` since the key's previous slice began, and draws from them.
// Returns WEIGHT_ONE / p if the slice is to be sampled, else 0. `random` is uniform in 32 bits.
static inline __u32 draw_sample(struct overhead_limiter* limiter, __u32* tokens, __u64 elapsed_ns,
                                __u32 random) {
  if (limiter->slice_count++ % SLICES_PER_DRAW == 0) limiter->random = random;
  __u64 available = (__u64)MAX_TOKENS * TOKEN_ONE;
  if (elapsed_ns < limiter->period_ns * MAX_TOKENS) {
    const __u64 refilled = *tokens + (elapsed_ns * limiter->refill_rate >> 32);
    if (refilled < available) available = refilled;
  }
  __u64 probability = available / FULL_RATE_TOKENS;
  if (probability > TOKEN_ONE) probability = TOKEN_ONE;
  // With the first power, p would follow the gaps between the last 16 slices. The weights would
  // then vary tenfold, and favour slices that follow a gap and run with cold caches.
  probability = probability * probability / TOKEN_ONE;
  probability = probability * probability / TOKEN_ONE;
  *tokens = available - probability;
  if (probability == TOKEN_ONE) return WEIGHT_ONE;
  if (limiter->random / ((1ULL << 32) / TOKEN_ONE) >= probability) return 0;
  return (__u64)WEIGHT_ONE * TOKEN_ONE / probability;
}

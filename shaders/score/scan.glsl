// Running sums over a workgroup.
shared u64vec2 scanned[kScoreThreads];

// The sum over this invocation and those before it. Afterwards scanned[] holds everyone's, until the next call.
u64vec2 running_sum(u64vec2 own) {
  barrier();  // reads after an earlier call, before these writes
  scanned[THREAD] = own;
  for (u32 reach = 1u; reach < kScoreThreads; reach *= 2u) {
    barrier();  // the last step's writes, before this step's reads
    if (THREAD >= reach) own += scanned[THREAD - reach];
    barrier();  // this step's reads, before its writes
    scanned[THREAD] = own;
  }
  barrier();  // the last writes, before the caller's reads
  return own;
}

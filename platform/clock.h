#pragma once

// Seconds on the monotonic clock that every timing shares.
double clock_now(void);
void clock_sleep(double seconds);

//! instances: two instances of `grind` use 150 ms and 50 ms of CPU time.
use std::os::raw::{c_int, c_long};

const CLOCK_THREAD_CPUTIME_ID: c_int = 3;

extern "C" {
    fn clock_gettime(clock: c_int, now: &mut [c_long; 2]) -> c_int;
}

fn cpu_milliseconds() -> c_long {
    let mut now = [0; 2];
    unsafe { clock_gettime(CLOCK_THREAD_CPUTIME_ID, &mut now) };
    now[0] * 1000 + now[1] / 1_000_000
}

#[inline(never)]
fn grind<const MILLISECONDS: c_long>(mut value: u64) -> u64 {
    let end = cpu_milliseconds() + MILLISECONDS;
    while cpu_milliseconds() < end {
        for turn in 0..50_000 + value % 100_000 {
            value = (value ^ turn).wrapping_mul(6364136223846793005);
        }
    }
    value
}

fn main() {
    let seed = u64::from(std::process::id());
    println!("value {}", grind::<150>(seed) ^ grind::<50>(seed));
}

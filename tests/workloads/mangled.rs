//! mangled: spends nearly all of its time in `mangled::mill::Stone::grind`.
mod mill {
    pub struct Stone(pub u64);

    impl Stone {
        #[inline(never)]
        pub fn grind(&mut self, turns: u64) {
            for turn in 0..turns {
                self.0 = (self.0 ^ turn).wrapping_mul(6364136223846793005);
            }
        }
    }
}

fn main() {
    let mut stone = mill::Stone(u64::from(std::process::id()));
    stone.grind(200_000_000);
    println!("value {}", stone.0);
}

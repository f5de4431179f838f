// Much of the standard library, inlined: for comparing source lines.
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::mpsc;
use std::{env, thread};

fn main() {
    let (sender, receiver) = mpsc::channel();
    let worker = thread::spawn(move || {
        for word in env::args().flat_map(|a| a.to_lowercase().into_bytes()) {
            sender.send(format!("{:?}", f64::from(word).sqrt())).unwrap();
        }
    });
    let mut counts = HashMap::new();
    for word in receiver {
        *counts.entry(word).or_insert(0u32) += 1;
    }
    worker.join().unwrap();
    let ordered: BTreeMap<_, _> = counts.into_iter().collect();
    let mut rows: VecDeque<_> = ordered.iter().map(|(w, n)| (n, w)).collect();
    rows.make_contiguous().sort();
    println!("{:#?}", rows);
}

// A thread waits for a Mutex of Rust's, whose holder waits for a channel.
use std::sync::{mpsc, Barrier, Mutex};
use std::{thread, time::Duration};

#[inline(never)]
fn request(ledger: &Mutex<u32>) {
    *ledger.lock().unwrap() += 1;
}

#[inline(never)]
fn audit(ledger: &Mutex<u32>, is_locked: &Barrier, figures: mpsc::Receiver<u32>) {
    let mut balance = ledger.lock().unwrap();
    is_locked.wait();
    *balance += figures.recv().unwrap();
}

#[inline(never)]
fn fetch(is_locked: &Barrier, figures: mpsc::Sender<u32>) {
    is_locked.wait();
    thread::sleep(Duration::from_millis(500));
    figures.send(1).unwrap();
}

fn main() {
    let ledger: &Mutex<u32> = Box::leak(Box::new(Mutex::new(0)));
    let is_locked: &Barrier = Box::leak(Box::new(Barrier::new(3)));
    let (sender, receiver) = mpsc::channel();
    let auditor = thread::spawn(move || audit(ledger, is_locked, receiver));
    let fetcher = thread::spawn(move || fetch(is_locked, sender));

    is_locked.wait();
    request(ledger);
    auditor.join().unwrap();
    fetcher.join().unwrap();
}

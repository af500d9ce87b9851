//! Shares one log between threads.
//!
//! Each thread takes a block, parses it, and then waits its turn to decode it. So a block stays
//! in one core's cache from the read to the sink, and the sink sees what one thread would show it.

use crate::error::ErrorKind;
use crate::frame::{Block, Framer};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Reading and decoding take turns, so more threads than this would only wait.
const MAX_THREADS: usize = 4;

/// Gives `decode` the rest of a log's blocks in order, for as long as it returns `true`.
pub fn run(
    framer: &mut Framer<'_>,
    threads: usize,
    decode: impl FnMut(&Block) -> Result<bool, ErrorKind> + Send,
) -> Result<(), ErrorKind> {
    let rules = framer.rules.clone();
    let (source, decode) = (Mutex::new((framer, 0)), Mutex::new((decode, Ok(()))));
    let (turn, is_over) = (AtomicU64::new(0), AtomicBool::new(false));
    let work = || {
        let _stop_on_panic = StopOnPanic(&is_over);
        let mut block = Block::default();
        while !is_over.load(Ordering::Relaxed) {
            let ticket = {
                let (framer, taken) = &mut *lock(&source);
                if !framer.fill(&mut block) {
                    return;
                }
                std::mem::replace(taken, *taken + 1)
            };
            rules.parse(&mut block);
            // A turn lasts microseconds, which is less than it takes to wake a thread.
            let mut waits = 0;
            while turn.load(Ordering::Acquire) != ticket {
                if is_over.load(Ordering::Relaxed) {
                    return;
                }
                wait(&mut waits);
            }
            let (decode, outcome) = &mut *lock(&decode);
            match decode(&block) {
                Ok(true) => turn.store(ticket + 1, Ordering::Release),
                stop => {
                    *outcome = stop.map(drop);
                    is_over.store(true, Ordering::Relaxed);
                }
            }
        }
    };
    std::thread::scope(|scope| {
        for _ in 1..threads.min(MAX_THREADS) {
            scope.spawn(work);
        }
        work();
    });
    decode.into_inner().unwrap_or_else(PoisonError::into_inner).1
}

/// Yields at first, and sleeps once the other thread is plainly blocked on a pipe.
fn wait(waits: &mut u32) {
    *waits = waits.saturating_add(1);
    if *waits < 2000 {
        std::thread::yield_now()
    } else {
        std::thread::sleep(std::time::Duration::from_micros(500))
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    for _ in 0..200 {
        if let Ok(guard) = mutex.try_lock() {
            return guard;
        }
        std::thread::yield_now();
    }
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Keeps the others from waiting for a turn that a panicking thread will never pass on.
struct StopOnPanic<'a>(&'a AtomicBool);

impl Drop for StopOnPanic<'_> {
    fn drop(&mut self) {
        self.0.fetch_or(std::thread::panicking(), Ordering::Relaxed);
    }
}

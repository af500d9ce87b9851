//! Shares one log between threads.
//!
//! Each thread takes a block and parses it, and decodes it when its turn comes. So a block stays
//! in one core's cache from the read to the sink, and the sink sees what one thread would show it.

use crate::error::ErrorKind;
use crate::frame::{Block, Framer};
use crate::source::Stream;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Reading and decoding take turns, so more threads than this would only wait.
const MAX_THREADS: usize = 4;
/// Blocks differ widely in what they cost to decode, so a thread takes more while it waits.
const HELD_BYTES: usize = 8 * Stream::READ_LEN;

/// Gives `decode` the rest of a log's blocks in order, for as long as it returns `true`.
pub fn run(
    framer: &mut Framer<'_>,
    threads: usize,
    decode: impl FnMut(&Block) -> Result<bool, ErrorKind> + Send,
) -> Result<(), ErrorKind> {
    let rules = framer.rules.clone();
    // A block must not be held up by a read that waits.
    let room = if framer.stream.may_wait { 0 } else { HELD_BYTES };
    let (source, decode) = (Mutex::new((framer, 0)), Mutex::new((decode, Ok(()))));
    let (turn, is_over) = (AtomicU64::new(0), AtomicBool::new(false));
    let work = || {
        let _stop_on_panic = StopOnPanic(&is_over);
        let (mut held, mut spare) = (VecDeque::<(u64, Block)>::new(), Vec::new());
        let (mut has_more, mut waits) = (true, 0);
        while (has_more || !held.is_empty()) && !is_over.load(Ordering::Relaxed) {
            if held.front().is_some_and(|(ticket, _)| *ticket == turn.load(Ordering::Acquire))
                && let Some((ticket, block)) = held.pop_front()
            {
                let (decode, outcome) = &mut *lock(&decode);
                match decode(&block) {
                    Ok(true) => turn.store(ticket + 1, Ordering::Release),
                    stop => {
                        *outcome = stop.map(drop);
                        is_over.store(true, Ordering::Relaxed);
                    }
                }
                // Of the blocks that a long record has grown, one is enough to keep.
                spare.retain(|spare: &Block| spare.document.buffer.len() <= HELD_BYTES);
                spare.push(block);
                waits = 0;
            } else if has_more && held.iter().map(|(_, block)| block.document.buffer.len().max(1)).sum::<usize>() <= room {
                let mut block = spare.pop().unwrap_or_default();
                let ticket = {
                    let (framer, taken) = &mut *lock(&source);
                    framer.fill(&mut block).then(|| std::mem::replace(taken, *taken + 1))
                };
                has_more = ticket.is_some();
                if let Some(ticket) = ticket {
                    rules.parse(&mut block);
                    held.push_back((ticket, block));
                }
            } else {
                wait(&mut waits);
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

/// A turn lasts microseconds, which is less than it takes to wake a thread. So this yields at first,
/// and sleeps once the other thread is plainly blocked on a pipe.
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

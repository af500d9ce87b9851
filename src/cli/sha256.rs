//! Hashes an output as it is written.

use sha2::{Digest, Sha256};
use std::io::{self, Write};
use std::sync::mpsc;

/// How many writes may wait to be hashed.
const BACKLOG: usize = 16;

/// Gives `work` a writer to `out`, and returns the hash of all that went through it.
///
/// Threads that share a log take turns to write, so with several the hashing is done apart.
pub fn of_writes<R>(
    out: impl Write + Send,
    threads: usize,
    work: impl FnOnce(&mut (dyn Write + Send)) -> R,
) -> (R, String) {
    let mut hasher = Sha256::new();
    let result = if threads == 1 {
        work(&mut Tee { out, copy: |bytes: &[u8]| hasher.update(bytes) })
    } else {
        let (sender, writes) = mpsc::sync_channel::<Vec<u8>>(BACKLOG);
        std::thread::scope(|scope| {
            scope.spawn(|| writes.into_iter().for_each(|bytes| hasher.update(bytes)));
            work(&mut Tee { out, copy: move |bytes: &[u8]| _ = sender.send(bytes.to_vec()) })
        })
    };
    (result, hex::encode(hasher.finalize()))
}

struct Tee<W, F> {
    out: W,
    copy: F,
}

impl<W: Write, F: FnMut(&[u8])> Write for Tee<W, F> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.out.write(bytes).inspect(|&count| (self.copy)(&bytes[..count]))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

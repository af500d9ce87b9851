//! Tells containers by their magic bytes, and inflates them within limits.

use super::Bytes;
use crate::error::ErrorKind;
use flate2::bufread::GzDecoder;
use std::io::{self, BufRead, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// The most containers that can lie within each other.
const MAX_LAYERS: u8 = 6;
/// An input may inflate to this much whatever its own size.
const FREE_BYTES: u64 = 2 << 30;
/// Past that, to this many times its size. Real logs stay under 50.
const MAX_RATIO: u64 = 200;
/// As large as `zstd --long` makes a window. Only as much of it is touched as a frame has content.
const MAX_ZSTD_WINDOW_LOG: u32 = if cfg!(target_pointer_width = "64") { 31 } else { 30 };

#[derive(Clone, Copy)]
pub(super) enum Container {
    Compressed(Codec),
    Zip,
}

#[derive(Clone, Copy)]
pub(super) enum Codec {
    Gzip,
    Zstd,
}

impl Container {
    pub const MAGIC_LEN: usize = 4;

    pub fn of(magic: &[u8]) -> Option<Self> {
        match magic {
            [0x1f, 0x8b, ..] => Some(Self::Compressed(Codec::Gzip)),
            // A zstd file can open with a skippable frame.
            [0x28, 0xb5, 0x2f, 0xfd] | [0x50..=0x5f, 0x2a, 0x4d, 0x18] => Some(Self::Compressed(Codec::Zstd)),
            // A member, an empty zip, and the mark of one that was to be split but had no need.
            b"PK\x03\x04" | b"PK\x05\x06" | b"PK\x07\x08" => Some(Self::Zip),
            _ => None,
        }
    }
}

/// What one input has inflated to, over all its members and layers.
#[derive(Clone, Default)]
pub(crate) struct Budget {
    layers: u8,
    stored: Arc<AtomicU64>,
    inflated: Arc<AtomicU64>,
}

impl Budget {
    /// Goes one container deeper. Only the outermost one's size counts as stored.
    pub(super) fn enter(&mut self, stored_len: u64) -> Result<(), ErrorKind> {
        if self.layers == MAX_LAYERS {
            return Err(ErrorKind::Limit(format!("archives are nested more than {MAX_LAYERS} deep")));
        }
        if self.layers == 0 {
            self.stored.store(stored_len, Relaxed);
        }
        self.layers += 1;
        Ok(())
    }

    pub(super) fn inflate<'a>(&mut self, codec: Codec, mut bytes: Bytes<'a>) -> Result<Bytes<'a>, ErrorKind> {
        if self.layers == 0 {
            bytes = Box::new(Stored { bytes, count: self.stored.clone() });
        }
        self.enter(0)?;
        let bytes = io::BufReader::with_capacity(64 << 10, bytes);
        Ok(match codec {
            Codec::Gzip => self.meter("gzip stream", GzipMembers(Some(GzDecoder::new(bytes)))),
            Codec::Zstd => {
                let mut decoder = zstd::Decoder::with_buffer(bytes)?;
                decoder.window_log_max(MAX_ZSTD_WINDOW_LOG)?;
                self.meter("zstd stream", decoder)
            }
        })
    }

    /// Charges what `bytes` gives to this budget, and names `what` in its errors.
    pub(super) fn meter<'a>(&self, what: &'static str, bytes: impl Read + Send + 'a) -> Bytes<'a> {
        Box::new(Inflated { what, bytes, budget: self.clone() })
    }
}

/// Reads member after member. Like `gzip`, it passes over the zeros that pad a file to whole blocks.
struct GzipMembers<R>(Option<GzDecoder<R>>);

impl<R: BufRead> Read for GzipMembers<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.0 {
            let count = member.read(buffer)?;
            if count > 0 || buffer.is_empty() {
                return Ok(count);
            }
            let rest = member.get_mut().fill_buf()?;
            match rest.iter().take_while(|&&byte| byte == 0).count() {
                _ if rest.is_empty() => self.0 = None,
                0 => self.0 = self.0.take().map(|member| GzDecoder::new(member.into_inner())),
                zeros => member.get_mut().consume(zeros),
            }
        }
        Ok(0)
    }
}

struct Stored<'a> {
    bytes: Bytes<'a>,
    count: Arc<AtomicU64>,
}

impl Read for Stored<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.bytes.read(buffer).inspect(|&count| _ = self.count.fetch_add(count as u64, Relaxed))
    }
}

struct Inflated<R> {
    what: &'static str,
    bytes: R,
    budget: Budget,
}

impl<R: Read> Read for Inflated<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.bytes.read(buffer).map_err(|error| match error.kind() {
            io::ErrorKind::Interrupted => error,
            io::ErrorKind::UnexpectedEof => {
                io::Error::new(error.kind(), format!("the {} is cut off", self.what))
            }
            kind => io::Error::new(kind, format!("cannot read the {}: {error}", self.what)),
        })?;
        let inflated = self.budget.inflated.fetch_add(count as u64, Relaxed);
        if inflated > FREE_BYTES && inflated / MAX_RATIO > self.budget.stored.load(Relaxed) {
            let limit =
                format!("inflates past the limit of {} GiB and {MAX_RATIO} times its size", FREE_BYTES >> 30);
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, limit));
        }
        Ok(count)
    }
}
